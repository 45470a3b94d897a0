"""The commands give the same on bags as on the CSV files that the bags were made from."""

import json
from dataclasses import replace

import pytest

from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.labels import read_labels, write_labels
from test.io.messages import wire

AZURE = wire.SENDERS["azure_kinect"]


def run_with_json(actrec, *arguments):
    status, output, errors = actrec(*arguments, "--json")
    assert status == 0, errors
    return output.splitlines()


def test_training_and_evaluating_on_bags(actrec, data, tmp_path):
    labels = read_labels(data / "skeletons/precog/train.csv")[:20]
    bags = {}
    for recording in {label.recording for label in labels}:
        messages = AZURE.serialize(open_recording(recording).frames())
        bags[recording] = wire.write_bag(tmp_path / recording.stem, messages, "humble")
    write_labels(labels, tmp_path / "files.csv")
    write_labels(
        [replace(label, recording=bags[label.recording]) for label in labels], tmp_path / "bags.csv"
    )
    assert actrec("train", tmp_path / "bags.csv", "-o", tmp_path / "model")[0] == 0
    on_bags, on_files = (
        json.loads(
            "".join(
                run_with_json(actrec, "evaluate", tmp_path / "model", tmp_path / name, "--stream")
            )
        )
        for name in ("bags.csv", "files.csv")
    )
    assert on_bags["f1"] == on_files["f1"] > 0.7
    gate = ("evaluate", tmp_path / "model", tmp_path / "bags.csv", "--stream", "--min-f1")
    assert actrec(*gate, on_bags["f1"] - 0.01)[0] == 0
    write_labels([replace(labels[0], action="unknown"), *labels[3:]], tmp_path / "bags.csv")
    assert actrec(*gate, 0.99)[0] == 1


def test_each_lap_gives_the_same_events_and_a_late_message_changes_none(actrec, data, tmp_path):
    recording = data / "skeletons/precog/recordings/0001.csv"
    lap = wire.SENDERS["pose_array"].serialize(open_recording(recording).frames())
    played = [*lap, *lap[:90], lap[20], *lap[90:]]
    messages = [message._replace(arrival_ns=index) for index, message in enumerate(played)]
    bag = wire.write_bag(tmp_path / "bag", messages)
    events = [
        json.loads(line) for line in run_with_json(actrec, "recognize", bag, "--layout", "coco")
    ]
    first = events[: len(events) // 2]
    second = events[len(events) // 2 :]
    assert len(first) >= 2
    assert second == [pytest.approx(event) for event in first]
