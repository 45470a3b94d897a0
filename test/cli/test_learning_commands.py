import json
from dataclasses import replace

import pytest

from actrec_ros.api import Label, Model, extend, forget, read_labels, recognize
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.tables.labels import write_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from test.skeleton.bodies import make_frames, project_front_view, simulate_action, simulate_standing

ACTIONS = ("crouch", "raise_hand", "wave_hands")


def write_motion(motion, path):
    write_skeleton_csv(MotionRecording(motion).frames(), path)
    return path


def write_labelled_recordings(directory, name, seeds, script=ACTIONS):
    labels = []
    for seed in seeds:
        motion, intervals = simulate_action(*script, seed=seed, fps=15)
        path = write_motion(motion, directory / f"{name}{seed}.csv")
        labels += [Label(path, *interval[:3], subject=str(seed)) for interval in intervals]
    write_labels(labels, directory / f"{name}.csv")
    return directory / f"{name}.csv"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    from actrec_ros.api import train

    directory = tmp_path_factory.mktemp("learning")
    write_labelled_recordings(directory, "test", range(20, 24))
    train(read_labels(write_labelled_recordings(directory, "train", range(8)))).save(
        directory / "model"
    )
    return directory


def run_with_json(actrec, *arguments):
    status, output, _ = actrec(*arguments, "--json")
    assert status == 0
    return json.loads(output)


def test_clips_of_unseen_people(actrec, directory):
    summary = run_with_json(actrec, "evaluate", directory / "model", directory / "test.csv")
    assert (summary["clips"], sorted(summary["recall"])) == (12, list(ACTIONS))
    assert summary["accuracy"] >= 0.9


def test_streams_of_unseen_people_and_gates_for_ci(actrec, directory):
    command = ("evaluate", directory / "model", directory / "test.csv", "--stream")
    summary = run_with_json(actrec, *command)
    assert summary["f1"] >= 0.75
    assert summary["median_delay"] <= 0 < summary["median_delay_from_onset"]
    assert summary["false_per_minute"] == summary["false"] / summary["minutes"]
    delay_s = summary["p90_delay"]
    assert actrec(*command, "--min-f1", 0.5, "--max-delay-s", delay_s + 0.01)[0] == 0
    status, _, message = actrec(*command, "--max-delay-s", delay_s - 0.01)
    assert (status, "--max-delay-s" in message) == (1, True)
    wrong = [replace(label, action="crouch") for label in read_labels(directory / "test.csv")]
    write_labels(wrong, directory / "wrong.csv")
    assert actrec(*command[:2], directory / "wrong.csv", "--stream", "--min-f1", 0.9)[0] == 1


def test_recognize_prints_a_line_an_event(actrec, directory):
    _, output, _ = actrec(
        "recognize", directory / "train0.csv", "--model", directory / "model", "--json"
    )
    events = [json.loads(line) for line in output.splitlines()]
    assert [event["action"] for event in events] == list(ACTIONS)
    for event in events:
        assert event["start"] < event["end"] <= event["time"]
        assert (event["person"], 0 < event["confidence"] <= 1) == ("1", True)


def test_info_tells_the_origin_and_the_estimate(actrec, directory):
    origin = run_with_json(actrec, "info", directory / "model")["trained_on"]
    assert (origin["subjects"], origin["examples"]) == (8, dict.fromkeys(ACTIONS, 8))
    assert "Cross-validated by subject" in actrec("info", directory / "model")[1]
    assert "Source: CMU" in actrec("info", "default")[1]


@pytest.mark.parametrize("method", ["trisarea-bayes", "trisarea-centroid"])
def test_the_published_methods(actrec, directory, method):
    assert (
        actrec("train", directory / "train.csv", "-o", directory / method, "--method", method)[0]
        == 0
    )
    assert (
        run_with_json(actrec, "evaluate", directory / method, directory / "test.csv")["accuracy"]
        > 0.5
    )
    assert run_with_json(
        actrec, "evaluate", directory / method, directory / "test.csv", "--stream"
    )["hits"]


def test_a_directory_of_cut_clips_with_one_example_each_and_the_same_seed(actrec, tmp_path):
    for action in ("kick", "wave_hands"):
        motion, (interval, *_) = simulate_action(action)
        inside = (interval.start <= motion.times) & (motion.times <= interval.end)
        clip = replace(motion, times=motion.times[inside], points=motion.points[inside])
        write_motion(clip, tmp_path / "clips" / action.title() / "1.csv")
    for name in ("first", "second"):
        status, output, _ = actrec("train", tmp_path / "clips", "-o", tmp_path / name)
        assert (status, "Record next: more of kick, wave_hands" in output) == (0, True)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    scene = simulate_action("kick", "walking", "touching_face", "crouch", "shifting_weight").motion
    assert [event.action for event in recognize(scene, tmp_path / "first")] == ["kick"]


def test_a_label_without_a_person_is_about_whoever_moves(actrec, directory, tmp_path):
    motion, (interval, *_) = simulate_action("crouch", seed=1)
    write_skeleton_csv(make_frames(simulate_standing(20), motion), tmp_path / "two.csv")
    write_labels([Label(tmp_path / "two.csv", *interval[:3])], tmp_path / "labels.csv")
    assert (
        run_with_json(actrec, "evaluate", directory / "model", tmp_path / "labels.csv")["accuracy"]
        == 1
    )


def test_an_action_is_added_and_forgotten_without_the_old_recordings(directory, tmp_path):
    more = read_labels(write_labelled_recordings(tmp_path, "more", range(3), ("jump",)))
    extend(Model.load(directory / "model"), more).save(tmp_path / "taught")
    taught = Model.load(tmp_path / "taught")
    scene = simulate_action("jump", "crouch", seed=1).motion
    assert [event.action for event in recognize(scene, taught)] == ["jump", "crouch"]
    assert [event.action for event in recognize(scene, forget(taught, "crouch"))] == ["jump"]


@pytest.mark.parametrize(
    ("command", "expected_text"),
    [
        ("train {f}/absent.csv -o {t}/m", "absent.csv"),
        ("train {f}/train0.csv -o {t}/m", "recording"),
        ("train {f}/train.csv -o {f}/train.csv", "overwrite"),
        ("train {f}/train.csv -o {f}/train3.csv", "overwrite"),
        ("train {f}/train.csv -o {t}/m --method lstm", "no method 'lstm'"),
        ("train {t}/idle.csv -o {t}/m", "nothing to learn"),
        ("train {t}/stranger.csv -o {t}/m", "no person 'zoe'"),
        ("train {t}/late.csv -o {t}/m", "outside"),
        ("evaluate {f}/model {t}/idle.csv", "no label names an action"),
        ("evaluate {f}/train.csv {f}/train.csv", "not an actrec model"),
        ("evaluate {f}/model {f}/test.csv --min-f1 0.5", "--stream"),
        ("evaluate {f}/model {f}/test.csv --max-delay-s 1", "--stream"),
        ("recognize {f}/train.csv", "no joint columns"),
        ("recognize {t}/flat.csv --model {f}/model", "2D skeletons"),
        ("recognize {f}/train0.csv --model {t}/absent", "cannot read the model"),
    ],
)
def test_bad_input_gets_one_message(actrec, directory, tmp_path, command, expected_text):
    write_motion(project_front_view(simulate_standing(0)), tmp_path / "flat.csv")
    recording = directory / "train0.csv"
    write_labels([Label(recording, "idle")], tmp_path / "idle.csv")
    write_labels([Label(recording, "wave", person="zoe")], tmp_path / "stranger.csv")
    write_labels([Label(recording, "wave", 1500, 2500)], tmp_path / "late.csv")
    status, output, message = actrec(
        *(word.format(f=directory, t=tmp_path) for word in command.split())
    )
    assert (status, output, message.count("\n")) == (2, "", 1)
    assert expected_text in message


@pytest.mark.parametrize(
    ("name", "method", "min_accuracy"),
    [
        ("precog", "trisarea", 0.95),
        ("utkinect", "trisarea", 0.95),
        ("precog", "trisarea-bayes", 0.4),
    ],
)
def test_real_recordings(actrec, data, tmp_path, name, method, min_accuracy):
    source = data / "skeletons" / name
    assert actrec("train", source / "train.csv", "-o", tmp_path / "m", "--method", method)[0] == 0
    assert (
        run_with_json(actrec, "evaluate", tmp_path / "m", source / "test.csv")["accuracy"]
        >= min_accuracy
    )
