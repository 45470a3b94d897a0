import pytest

from actrec_ros.core.scoring import LabelInterval, Prediction, match_predictions


@pytest.mark.parametrize(
    ("prediction", "is_hit"),
    [
        (Prediction(2.0, "wave"), True),
        (Prediction(4.0, "wave"), True),
        (Prediction(1.99, "wave"), False),
        (Prediction(4.01, "wave"), False),
        (Prediction(2.5, "kick"), False),
    ],
)
def test_a_hit_has_the_right_action_and_comes_within_a_second(prediction, is_hit):
    interval = LabelInterval("wave", 2.0, 3.0)
    assert match_predictions([prediction], [interval]) == [interval if is_hit else None]


def test_an_interval_takes_one_hit_from_its_person_and_ignore_absorbs_any():
    wave = LabelInterval("wave", 0, 3, "a")
    ignored = LabelInterval("ignore", 5, 6)
    predictions = [
        Prediction(time, "wave", person)
        for time, person in ((1, "b"), (2, "a"), (3, "a"), (5.5, "a"))
    ]
    assert match_predictions(predictions, [ignored, wave]) == [None, wave, None, ignored]
