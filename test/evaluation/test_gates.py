import json
from dataclasses import replace
from pathlib import Path

import pytest

from actrec_ros.api import Event, Label, evaluate_stream, forget, open_model, read_labels, train
from actrec_ros.core.scoring import LabelInterval, Prediction, match_predictions
from actrec_ros.evaluation.comparison import evaluate_models
from actrec_ros.evaluation.gates import Gates
from actrec_ros.evaluation.streams import StreamResult, StreamScores
from actrec_ros.io.tables.labels import write_labels
from actrec_ros.teaching.corrections import make_correction
from test.cli.test_learning_commands import write_motion
from test.skeleton.bodies import simulate_action, simulate_standing


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("gates")
    motion, intervals = simulate_action("crouch", "wave_hands", "kick", seed=3, fps=15)
    recording = write_motion(motion, directory / "acts.csv")
    labels = [Label(recording, *interval[:3]) for interval in intervals]
    write_labels(labels, directory / "labels.csv")
    write_labels(labels[:2], directory / "kick_unlabelled.csv")
    still = write_motion(simulate_standing(0), directory / "still.csv")
    write_labels([Label(still, "idle")], directory / "idle.csv")
    write_labels([Label(still, "ignore")], directory / "ignored.csv")
    forget(open_model("default"), "kick").save(directory / "no_kick")
    return directory


@pytest.mark.parametrize(
    ("arguments", "expected_status", "expected_message"),
    [
        ("default {d}/labels.csv --stream --min-f1 0.95 --min-recall 1 --max-delay-s 1", 0, ""),
        ("default {d}/labels.csv --stream --max-delay-s -5", 1, "percentile of delay"),
        ("{d}/no_kick {d}/labels.csv --stream --actions kick --max-delay-s 1", 1, "was found"),
        ("{d}/no_kick {d}/labels.csv --stream --min-f1 0.95", 1, "does not know kick"),
        ("{d}/no_kick {d}/labels.csv --stream --min-f1 0.95 --actions Crouch,wave_hands", 0, ""),
        ("{d}/no_kick {d}/labels.csv --stream --min-recall 0.5", 1, "kick: recall 0.000"),
        ("{d}/no_kick {d}/labels.csv --min-recall 0.5", 1, "kick: recall 0.000"),
        ("{d}/no_kick {d}/labels.csv --stream --baseline default", 1, "baseline's 1.000"),
        ("{d}/no_kick {d}/labels.csv --baseline default", 1, "baseline's 1.000"),
        ("default {d}/labels.csv --stream --baseline {d}/no_kick", 0, ""),
        ("default {d}/labels.csv --actions kick --baseline {d}/no_kick", 0, ""),
        ("default {d}/kick_unlabelled.csv --stream --baseline {d}/no_kick", 1, "from the base"),
        ("default {d}/kick_unlabelled.csv --stream --max-false-per-hour 10", 1, "an hour is above"),
        ("default {d}/idle.csv --stream --min-f1 1 --max-false-per-hour 0 --max-delay-s 0", 0, ""),
        ("default {d}/ignored.csv --stream --max-false-per-hour 0", 2, "nothing to judge"),
        ("default {d}/labels.csv --stream --actions crouhc", 2, "crouhc"),
        ("default {d}/labels.csv --max-false-per-hour 1", 2, "add --stream"),
    ],
)
def test_gates(actrec, caplog, directory, arguments, expected_status, expected_message):
    words = [word.format(d=directory) for word in arguments.split()]
    status, _, message = actrec("evaluate", *words)
    message += caplog.text
    assert status == expected_status
    assert expected_message in message if expected_message else not message


def test_an_action_that_the_model_lacks_is_counted(actrec, directory):
    arguments = (directory / "no_kick", directory / "labels.csv", "--stream", "--json")
    summary = json.loads(actrec("evaluate", *arguments)[1])
    assert summary["actions"]["kick"] == {"occurrences": 1, "hits": 0, "false": 0, "recall": 0}


@pytest.mark.parametrize("stream", [False, True])
def test_a_baseline_may_spell_its_actions_differently(directory, stream):
    labels = read_labels(directory / "labels.csv")
    model = train(labels, "trisarea-centroid")
    respelt = replace(model, classes=tuple(name.replace("_", " ") for name in model.classes))
    for models in ([model, respelt], [respelt, model]):
        evaluation, baseline = evaluate_models(models, labels, stream=stream)
        assert evaluation.summary() == baseline.summary()
        assert Gates().list_failures(evaluation, baseline) == []


def test_a_verdict_is_on_its_own_event_alone(directory):
    kick = next(row for row in read_labels(directory / "labels.csv") if row.action == "kick")
    kick = replace(kick, start=0.0)  # The interval then holds the other events too.
    for action, expected in (("kick", (1, 0)), ("idle", (0, 1))):
        summary = evaluate_stream(open_model("default"), [make_correction(kick, action)]).summary()
        assert (summary["hits"], summary["false"]) == expected


@pytest.mark.parametrize(
    ("ignored", "presence", "scored_s"),
    [
        ([None], {"ann": (0, 60), "bo": (0, 60)}, 40),
        (["ann"], {"ann": (0, 60), "bo": (0, 60)}, 60),
        (["ann"], {"ann": (0, 60), "bo": (25, 60)}, 45),
        (["ann"], {"ann": (0, 60)}, 40),
        (["ann", "bo"], {"ann": (0, 60), "bo": (0, 60)}, 40),
    ],
)
def test_time_is_ignored_only_while_everyone_is(ignored, presence, scored_s):
    intervals = [LabelInterval("ignore", 10, 30, person) for person in ignored]
    assert StreamResult(Path("take"), 0, 60, intervals, [], [], presence).scored_s == scored_s


def test_an_event_counts_from_when_its_confidence_is_high_enough():
    interval = LabelInterval("wave", 0, 2)
    event = Event(1, "ann", "wave", 0.5, 0, 1, event_id=1)
    updates = [replace(event, time=2, confidence=0.7), replace(event, time=3.5, confidence=0.9)]
    stream = StreamResult(Path("take"), 0, 9, [interval], [event], [interval], {}, updates)
    scores = StreamScores(("wave",), [stream])
    summaries = [scores.filter_by_confidence(level).summary() for level in (0.4, 0.6, 0.8, 0.95)]
    counts = [(summary["hits"], summary["false"]) for summary in summaries]
    assert counts == [(1, 0), (1, 0), (0, 1), (0, 0)]


def test_a_fall_may_be_reported_a_second_later_than_other_actions():
    intervals = [LabelInterval("fall", 0, 1), LabelInterval("kick", 0, 1)]
    predictions = [Prediction(2.5, "fall"), Prediction(2.5, "kick")]
    assert match_predictions(predictions, intervals) == [intervals[0], None]
