"""What a skeleton model knows of walking without having been shown any."""

import pytest

from actrec_ros.api import recognize
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.io.in_memory import make_labelled_track
from actrec_ros.runtime.registry import create_features
from actrec_ros.simulation.everyday import perform_walk_to
from actrec_ros.training.train import fit_model
from test.skeleton.bodies import add_jitter, hide_joints, project_front_view, simulate_action

VIEWS = {3: lambda motion: motion, 2: project_front_view}


def train_on_motions(motions, dimensions=3, transform=lambda motion: motion):
    """Train each action on five cut clips."""
    tracks = []
    for seed in range(5):
        for action, script in motions.items():
            motion = transform(VIEWS[dimensions](simulate_action(script, seed=seed).motion))
            tracks.append(
                make_labelled_track(
                    motion, [LabelInterval(action, 1.5, motion.times[-1] - 1.5)], str(seed)
                )
            )
    return fit_model(tracks, "trisarea", dimensions)


def perform_room_crossing(actor):
    perform_walk_to(actor, (2.0, 3.0))


@pytest.mark.parametrize("dimensions", VIEWS)
def test_walking_is_not_the_jogging_that_was_taught(dimensions):
    model = train_on_motions({"jog": "jogging", "kick": "kick"}, dimensions)
    for seed in range(100, 108):
        walking = VIEWS[dimensions](add_jitter(simulate_action("walking", seed=seed).motion, 0.01))
        assert recognize(walking, model) == []
    assert (
        recognize(VIEWS[dimensions](simulate_action("jogging", seed=100).motion), model)[0].action
        == "jog"
    )


@pytest.mark.parametrize("dimensions", VIEWS)
def test_walking_itself_can_be_taught(dimensions):
    model = train_on_motions({"walk": perform_room_crossing, "kick": "kick"}, dimensions)
    for seed in range(100, 104):
        walking = VIEWS[dimensions](simulate_action(perform_room_crossing, seed=seed).motion)
        assert recognize(walking, model)[0].action == "walk"


def test_walkers_bring_no_legs_into_an_upper_body_model():
    model = train_on_motions(
        {"wave": "wave_hands"},
        transform=lambda motion: hide_joints(motion, "knee", "ankle", "foot"),
    )
    assert [classifier.size for classifier in model.classifiers] == [
        *create_features(model).partial_sizes
    ]
