import numpy as np

from actrec_ros.core.tracks import Track
from actrec_ros.runtime.decoders.base import TICK_S
from actrec_ros.runtime.decoders.window_decoder import WINDOWS_S, WindowDecoder

OLD_TRACK = Track(np.arange(-9.0, -5), np.zeros(4))


def step(decoder, time, scores, is_moving=True):
    return decoder.step(time, scores[: len(decoder.select_windows(OLD_TRACK, time, is_moving))])


def decode(*class_scores):
    """Return each event's (tick, class index), given each class's scores, alike in all windows."""
    decoder = WindowDecoder(0.5)
    return [
        (tick, decoder.occurrence.class_index)
        for tick, scores in enumerate(zip(*class_scores, strict=True))
        if step(decoder, tick * TICK_S, np.tile(scores, (len(WINDOWS_S), 1)))
    ]


def test_one_high_score_alone_is_no_event():
    assert decode([0, 0, 0.9, 0, 0]) == []


def test_a_lasting_score_is_one_event_at_once():
    assert decode([0, 0] + [0.8] * 100) == [(3, 0)]


def test_a_short_dip_does_not_split_an_occurrence_but_a_rest_does():
    assert len(decode([0.8] * 10 + [0.1] + [0.8] * 10)) == 1
    assert len(decode([0.8] * 10 + [0.1] * 10 + [0.8] * 10)) == 2


def test_a_still_body_starts_no_occurrence_but_continues_one():
    decoder = WindowDecoder(0.5)
    scores = np.full((len(WINDOWS_S), 1), 0.9)
    motion = [False] * 10 + [True] * 5 + [False] * 30 + [True] * 10
    onsets = [step(decoder, tick / 10, scores, is_moving) for tick, is_moving in enumerate(motion)]
    assert np.flatnonzero(onsets).tolist() == [11]


def test_score_and_agreement_rise_as_more_windows_agree_and_never_fall():
    decoder = WindowDecoder(0.5)
    history = []
    for tick, window_count in enumerate([1, 1, 1, 3, 5, 2]):
        scores = np.zeros((len(WINDOWS_S), 2))
        scores[:window_count, 0] = 0.5 + 0.1 * window_count
        step(decoder, tick * TICK_S, scores)
        if decoder.occurrence:
            history.append((decoder.occurrence.scores[0], decoder.occurrence.window_agreement))
    np.testing.assert_allclose(history, [(0.6, 0.12), (0.6, 0.12), (0.8, 0.48), (1, 1), (1, 1)])


def test_a_weaker_class_for_the_same_motion_is_no_second_event():
    assert decode([0.9] * 30, [0.6] * 30) == [(1, 0)]


def test_it_waits_while_another_score_is_rising():
    rising = [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.9, 0.9, 0.9]
    assert [class_index for _, class_index in decode([0.6] * 4 + [0.1] * 6, rising)] == [1]


def test_an_action_that_follows_without_rest_is_found():
    events = decode([0.9] * 10 + [0] * 10, [0] * 10 + [0.9] * 10)
    assert [class_index for _, class_index in events] == [0, 1]
