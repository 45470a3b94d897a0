"""`actrec simulate`, and the other commands on what it writes."""

import json
from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.geometry.rig_file import read_rig, write_rig
from actrec_ros.io.tables.labels import Label, read_labels, write_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.simulation.rooms import generate_random_rig
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import FULL_BODY
from test.volume.scenes import make_walker

RIG = replace(generate_random_rig(7, 4), frame_rate=10.0)


def write_people(path, first_s=0.0, axes=slice(None), **people):
    times = next(iter(people.values())).times
    points = np.stack([motion.points[..., axes] for motion in people.values()], axis=1)
    frames = zip(times + first_s, points, strict=True)
    write_skeleton_csv(
        (SkeletonFrame(time, tuple(people), FULL_BODY, bodies) for time, bodies in frames), path
    )
    return path


@pytest.fixture
def simulate(actrec, tmp_path):
    def run(labels, name="rendered", *options):
        write_rig(RIG, tmp_path / "rig.yaml")
        write_labels(labels, tmp_path / "labels.csv")
        arguments = ("-o", tmp_path / name, "--rig", tmp_path / "rig.yaml", *options)
        status, _, errors = actrec("simulate", tmp_path / "labels.csv", *arguments)
        return status, errors

    return run


def test_what_is_simulated_trains_either_method_for_other_people(actrec, simulate, tmp_path):
    for name, seeds in (("train", range(8)), ("test", range(8, 11))):
        labels = []
        for seed in seeds:
            motion, intervals = perform(["jump", "wave_hands"][:: (-1) ** seed], seed, fps=10)
            path = write_people(tmp_path / f"{seed}.csv", ann=motion)
            labels += [Label(path, *interval[:3]) for interval in intervals]
        assert simulate(labels, name) == (0, "")
    training_labels, test_labels = (tmp_path / name / "labels.csv" for name in ("train", "test"))
    for method in ("mhv", "mhv-bayes"):
        model = tmp_path / method
        assert actrec("train", training_labels, "-o", model, "--method", method)[0] == 0
        assert json.loads(actrec("evaluate", model, test_labels, "--json")[1])["accuracy"] > 0.8
        assert (
            json.loads(actrec("evaluate", model, test_labels, "--stream", "--json")[1])["f1"] > 0.6
        )


def test_labels_move_to_the_cameras_clock_and_ids(actrec, simulate, tmp_path):
    croucher = make_walker([(0, 0, 0)], ("crouch",), seconds=2)
    other = make_walker([(0, 0, 1.2)], seconds=2)
    path = write_people(tmp_path / "two.csv", 100.0, bob=other, ann=croucher)
    assert simulate([Label(path, "crouch", 100.5, 101.9, "ann")]) == (0, "")
    (label,) = read_labels(tmp_path / "rendered" / "labels.csv")
    assert (label.action, label.start, label.end) == pytest.approx(("crouch", 0.5, 1.9))
    assert read_rig(label.recording / "rig.yaml").names == RIG.names
    states = map(json.loads, actrec("people", label.recording, "--json")[1].splitlines())
    assert min(states, key=lambda state: state["height"])["person"] == label.person


def test_the_seed_alone_decides_the_footage(simulate, tmp_path):
    labels = [
        Label(write_people(tmp_path / "a.csv", ann=make_walker([(0, 0, 0)], seconds=0.3)), "wave")
    ]
    footage = []
    for name, seed in (("one", 1), ("again", 1), ("other", 2)):
        simulate(labels, name, "--seed", seed)
        footage.append([file.read_bytes() for file in sorted((tmp_path / name).rglob("*.png"))])
    assert footage[0] == footage[1] != footage[2]


@pytest.mark.parametrize(
    ("change", "axes", "cause"),
    [
        ({}, slice(2), "3D skeletons"),
        ({"person": "bob"}, slice(3), "no person 'bob'"),
        ({"start": 7.0, "end": 9.0}, slice(3), "labels.csv"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_nothing(simulate, tmp_path, change, axes, cause):
    path = write_people(tmp_path / "a.csv", 0.0, axes, ann=make_walker([(0, 0, 0)], seconds=0.3))
    status, errors = simulate([Label(path, "wave", **change)])
    assert (status, len(errors.splitlines()), cause in errors) == (2, 1, True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.csv", "labels.csv", "rig.yaml"]


def test_a_directory_in_use_is_not_written_to(simulate, tmp_path):
    path = write_people(tmp_path / "a.csv", ann=make_walker([(0, 0, 0)], seconds=0.3))
    status, errors = simulate([Label(path, "wave")], ".")
    assert (status, "exists already" in errors) == (2, True)
