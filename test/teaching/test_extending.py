import json

import numpy as np
import pytest

from actrec_ros.api import Label, Model, extend, forget
from actrec_ros.io.tables.labels import write_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from test.teaching.robot import (
    NEW_MOTION,
    ONE_HANDED_MOTION,
    generate_frames,
    load_shipped,
    mirror_frames,
    recognize_frames,
    recognize_motion,
)

pytestmark = pytest.mark.usefixtures("quick_teaching")


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    directory = tmp_path_factory.mktemp("gestures")
    for name in (NEW_MOTION, ONE_HANDED_MOTION):
        write_skeleton_csv(generate_frames(name), directory / f"{name}.csv")
    return [Label(directory / f"{name}.csv", name) for name in (NEW_MOTION, ONE_HANDED_MOTION)]


def recognize_left_hand(model):
    return recognize_frames(model, mirror_frames(generate_frames(ONE_HANDED_MOTION)))


def test_adding_one_at_a_time_through_files_gives_what_adding_together_does(labels, tmp_path):
    extend(load_shipped(), labels[1:]).save(tmp_path / "first")
    chained = extend(Model.load(tmp_path / "first"), labels[:1])
    together = extend(load_shipped(), labels)
    probes = together.classifiers[0].get_prototypes()
    assert chained.actions == together.actions
    np.testing.assert_allclose(
        chained.compute_scores(probes), together.compute_scores(probes), atol=1e-4
    )
    reduced = forget(forget(chained, "kick"), ONE_HANDED_MOTION)
    assert recognize_motion(reduced, NEW_MOTION) == [NEW_MOTION]
    assert recognize_motion(reduced, ONE_HANDED_MOTION) == []
    forget(reduced, NEW_MOTION).save(tmp_path / "none")
    assert recognize_motion(Model.load(tmp_path / "none"), "clap") == ["clap"]


def test_train_adds_to_a_base_model(labels, actrec, tmp_path):
    write_labels(labels[1:], tmp_path / "labels.csv")
    command = ("train", tmp_path / "labels.csv", "-o", tmp_path / "model", "--base", "default")
    status, output, _ = actrec(*command, "--either-hand", "--json")
    assert status == 0
    assert set(json.loads(output)["actions"]) == {*load_shipped().actions, ONE_HANDED_MOTION}
    assert recognize_left_hand(Model.load(tmp_path / "model")) == [ONE_HANDED_MOTION]
    status, _, error = actrec(*command, "--method", "mhv")
    assert status == 2 and "leave out --method" in error


def test_a_new_model_can_learn_either_hand(labels, actrec, tmp_path):
    write_labels(labels, tmp_path / "labels.csv")
    command = ("train", tmp_path / "labels.csv", "-o", tmp_path / "model", "--either-hand")
    assert actrec(*command)[0] == 0
    model = Model.load(tmp_path / "model")
    assert recognize_left_hand(model) == [ONE_HANDED_MOTION]
    assert model.trained_on["examples"][ONE_HANDED_MOTION] == 1
