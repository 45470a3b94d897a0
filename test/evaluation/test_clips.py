from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.api import InputError, Label, evaluate_clips, forget, open_model, perform
from actrec_ros.core.labelled_tracks import extract_clips
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.states import Detection, Measurement
from actrec_ros.evaluation.clips import LABEL_TOO_SHORT, NOBODY_IN_VIEW, score_clip, score_clips
from actrec_ros.evaluation.dataset import read_labelled_tracks
from actrec_ros.evaluation.insight import compute_explained_variance
from actrec_ros.io.in_memory import MotionRecording, make_labelled_track, make_track
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.runtime.registry import METHODS
from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.motion_generator import ACTIONS
from actrec_ros.skeleton.joints import SIDES
from actrec_ros.teaching.extending import extend_with_tracks
from actrec_ros.training.train import fit_model
from test.skeleton.bodies import make_frames, simulate_action, simulate_standing


def generate_clip(motion_name, action, seed, side):
    actor = Actor(np.random.default_rng(seed))
    ACTIONS[motion_name](actor, side)
    motion = actor.build_performance().motion
    interval = LabelInterval(action, 0, motion.times[-1])
    return make_labelled_track(motion, [interval], f"{action} {seed}")


def generate_clips(seeds, kicking_side):
    hands = [generate_clip("raise_hand", side, seed, side) for seed in seeds for side in SIDES]
    return hands + [generate_clip("kick", "kick", seed, kicking_side) for seed in seeds]


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "a.csv"
    performance = perform(["kick", "jump"], 1)
    write_skeleton_csv(MotionRecording(performance.motion).frames(), path)
    return [Label(path, *interval[:3]) for interval in performance.intervals]


@pytest.fixture(scope="module")
def trained_model():
    return fit_model(generate_clips(range(4), "right"), "trisarea")


def test_an_action_that_the_model_lacks_is_missed_unless_others_are_selected(labels):
    model = forget(open_model("default"), "jump")
    summary = evaluate_clips(model, labels).summary()
    assert (summary["accuracy"], summary["recall"]) == (0.5, {"jump": 0, "kick": 1})
    assert evaluate_clips(model, labels, actions=["kick"]).summary()["recall"] == {"kick": 1}
    with pytest.raises(InputError, match="no label names"):
        evaluate_clips(model, labels, actions=["jump"])


@pytest.mark.parametrize(("start_s", "expected"), [(0.5, 0.9), (1.0, 0.0)])
def test_a_detection_counts_if_it_began_within_the_clip(
    start_s, expected, trained_model, monkeypatch
):
    class LateMonitor:
        def update(self, track, cues):
            detection = Detection("fall", start_s, 0.9)
            return Measurement(detection=detection if track.times[-1] > 2 else None)

    method = replace(METHODS["trisarea"], monitor=lambda _: LateMonitor())
    monkeypatch.setitem(METHODS, "trisarea", method)
    model = replace(trained_model, detectors=("fall",))
    scores = score_clip(model, make_track(perform(["kick"], 1).motion).slice_time(0, 1))
    assert np.shape(scores) == (len(model.actions),) and scores[-1] == expected


def test_a_mirror_image_is_the_other_side_s_action_if_there_is_one(trained_model):
    scores = score_clips(trained_model, generate_clips(range(4, 10), "left"))
    assert scores.summary()["accuracy"] == 1


def test_extending_a_model_keeps_its_clip_scores_and_its_variance_data(trained_model):
    extended = extend_with_tracks(trained_model, [generate_clip("jump", "jump", 0, "left")])
    clips = generate_clips([5], "left")
    before = score_clips(trained_model, clips).clips
    after = score_clips(extended, clips).clips
    for old, new in zip(before, after, strict=True):
        assert new.prediction == old.prediction
        assert new.scores.max() == pytest.approx(old.scores.max(), abs=0.02)
    fractions, count = compute_explained_variance(extended, after)
    assert len(fractions) == count and 0 < fractions.sum() <= 1


def test_a_clip_without_two_frames_says_why(trained_model, tmp_path):
    frames = list(make_frames(simulate_standing(6)))
    frames = [frame for frame in frames if not 2 < frame.time < 4]
    write_skeleton_csv(frames, path := tmp_path / "gap.csv")
    labels = [
        Label(path, "kick", 0, 1),
        Label(path, "kick", 1.01, 1.02),
        Label(path, "kick", 2.5, 3.5),
    ]
    clips = evaluate_clips(trained_model, labels).clips
    reasons = {clip.label: clip.missing_reason for clip in clips}
    assert [reasons[label] for label in labels] == ["", LABEL_TOO_SHORT, NOBODY_IN_VIEW]


@pytest.mark.parametrize("swapped_count", [1, 3])
@pytest.mark.parametrize("is_in_view", [True, False])
def test_a_brief_id_swap_does_not_move_a_label_to_someone_else(swapped_count, is_in_view, tmp_path):
    waving = simulate_action("wave_hands").motion
    standing = simulate_standing(waving.times[-1] + 1)
    frames = list(make_frames(waving, standing, ids=lambda _: ("bo", "ann")))[: len(waving.times)]
    middle = len(frames) // 2
    for index in range(middle, middle + swapped_count):
        frames[index] = replace(frames[index], people=("ann", "bo"))
    if not is_in_view:
        frames[10:] = [
            replace(frame, people=frame.people[:1], points=frame.points[:1])
            for frame in frames[10:]
        ]
    write_skeleton_csv(frames, path := tmp_path / "swap.csv")
    label = Label(path, "stand", 1.5, frames[-1].time, "ann")
    clips = extract_clips(read_labelled_tracks([label], "trisarea", 3), ["stand"])[0]
    assert len(clips) == is_in_view
    assert all(np.ptp(clip.rows["body"], axis=0).max() < 0.2 for clip in clips)
