import json
import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from actrec_ros.api import forget
from actrec_ros.core.events import Event
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.evaluation.clips import ClipScores, evaluate_clips
from actrec_ros.evaluation.comparison import Evaluation
from actrec_ros.evaluation.streams import StreamResult, StreamScores
from actrec_ros.io.tables.labels import Label, read_labels, write_labels
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import METHODS
from actrec_ros.visualization.reporting import hulls
from actrec_ros.visualization.reporting.report import write_report
from actrec_ros.visualization.reporting.timelines import make_timelines
from actrec_ros.volume.frames import Body
from test.visualization.conftest import MARKUP, write_performance


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    directory = tmp_path_factory.mktemp("takes")
    rows = [
        Label(path, MARKUP if item.action == "kick" else item.action, item.start, item.end)
        for seed in range(2)
        for path in [directory / f"<b>{seed}.csv"]
        for item in write_performance(path, ["kick", "jump"], seed)
    ]
    write_labels(rows, directory / "labels.csv")
    return directory / "labels.csv"


def show_report(page, directory, *evaluations):
    write_report(directory / "report.html", directory / "labels.csv", evaluations)
    page.goto((directory / "report.html").as_uri())


def read_table_rows(page, table):
    return [text.split("\t") for text in page.locator(f"{table} tbody tr").all_inner_texts()]


def make_stream_result(recording, intervals, predictions):
    """Return half an hour with events at (time, action, confidence)."""
    events = [
        Event(time, "1", action, confidence, time, time, number)
        for number, (time, action, confidence) in enumerate(predictions, 1)
    ]
    return StreamResult(recording, 0, 1800, intervals, events, []).filter_by_confidence(0)


@pytest.mark.parametrize("method", [name for name in METHODS if not METHODS[name].network])
def test_each_method_gets_a_whole_page(actrec, page, labels, tmp_path, method):
    model = tmp_path / "model"
    report = tmp_path / "report.html"
    assert actrec("train", labels, "-o", model, "--method", method)[0] == 0
    summary = json.loads(actrec("evaluate", model, labels, "--report", report, "--json")[1])
    page.goto(report.as_uri())
    counts = [int(text) for text in page.locator("#confusion td.right").all_inner_texts()]
    assert sum(counts) == round(summary["accuracy"] * 4)
    for table in ("#scores", "#confusion", "#distances"):
        assert page.locator(f"{table} th[scope=row]").all_inner_texts() == [MARKUP, "jump"]
    assert page.locator("#distances .nearest:not(.wrong)").count() == 2
    assert page.locator("#timelines .found, #timelines .missed").count() == 4
    assert "<b>0.csv" in page.inner_text("#timelines")
    assert bool(page.locator("#triangles polygon").count()) == method.startswith("trisarea")
    images = [page.locator(part).count() for part in ("#worst img", "#typical img", "#variance")]
    assert images == [4, 2 if method.startswith("trisarea") else 4, 1]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert f"{model} ({method}) on the labels in {labels}" in page.inner_text("#names")


def test_the_worst_clip_comes_first_even_without_a_track(page, labels, tmp_path):
    model = load_model("default", "skeleton")
    jump, other = [label for label in read_labels(labels) if label.action == "jump"]
    rows = [jump, replace(other, action="punch"), replace(jump, start=0.01, end=0.02)]
    estimate = {"held_out": "subject", "accuracy": 0.5, "clips": 8, "recall": {}}
    estimate["confusions"] = [{"action": "kick", "taken_for": "crouch", "clips": 4}]
    model = replace(model, trained_on={"estimate": estimate})
    show_report(page, tmp_path, ("default", Evaluation(model, evaluate_clips(model, rows), None)))
    assert re.findall("Confused: .*", page.inner_text("body")) == [
        "Confused: jump was taken for idle in 1 of 2 clips.",
        "Confused: punch was taken for jump in 1 of 1 clips.",
    ]
    verdicts = page.locator("#worst figcaption span").all_inner_texts()
    assert verdicts == [
        "taken for jump",
        "is a miss: the label is shorter than two frames",
        "is right",
    ]
    assert page.locator("#timelines").count() == 0


@pytest.mark.usefixtures("quick_teaching")
def test_a_taught_model_s_report_has_its_variance(actrec, page, labels, tmp_path):
    model = tmp_path / "model"
    status, output, _ = actrec("train", labels, "-o", model, "--base", "default")
    assert (status, "(?)" in output, "Source:" in output) == (0, False, False)
    assert actrec("evaluate", model, labels, "--report", tmp_path / "report.html")[0] == 0
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#variance").count() == 1
    assert "(?)" not in page.inner_text(".about")


def test_a_report_survives_an_ignorant_baseline_and_counts_excluded_labels(
    actrec, page, labels, tmp_path
):
    baseline = forget(load_model("default", "skeleton"), "jump")
    baseline.save(tmp_path / "baseline")
    arguments = ("--baseline", tmp_path / "baseline", "--report", tmp_path / "report.html")
    assert actrec("evaluate", "default", labels, "--actions", "jump", *arguments)[0] == 0
    page.goto((tmp_path / "report.html").as_uri())
    assert "left out 2 of the labels" in page.inner_text("#excluded")
    assert read_table_rows(page, "#baseline")[0][:3] == ["jump", "100.0%", "0.0%"]


def test_a_stream_without_clips_has_a_report(actrec, page, labels, tmp_path):
    idle = [Label(read_labels(labels)[0].recording, "idle")]
    write_labels(idle, tmp_path / "idle.csv")
    arguments = ("--stream", "--json", "--report", tmp_path / "report.html")
    summary = json.loads(actrec("evaluate", "default", tmp_path / "idle.csv", *arguments)[1])
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#timelines .false").count() == summary["false"] > 0
    assert page.locator("#confusion").count() == 0


def test_a_long_timeline_wraps_and_parts_its_people():
    intervals = [
        LabelInterval("wave", 55, 65, "a"),
        LabelInterval("wave", 100, 102, "b"),
        LabelInterval("walk", 0, 9, "a"),
    ]
    events = [Event(time, "a", "wave", 0.9, time - 1, time) for time in (62, 180)]
    stream = StreamResult(Path("long.csv"), 0, 180, intervals, events, [intervals[0], None])
    (timeline,) = make_timelines(StreamScores(("wave",), [stream], evaluated_actions=["wave"]))
    assert (timeline.missed_count, timeline.false_count) == (1, 1)
    assert [
        (line.start, line.person, [outcome for _, outcome in (*line.intervals, *line.events)])
        for line in timeline.lines
    ] == [
        (0, "a", ["found", "other"]),
        (60, "a", ["found", "hit"]),
        (60, "b", ["missed"]),
        (120, "a", ["false"]),
    ]
    assert np.allclose([timeline.lines[1].to_percent(time) for time in (55, 75)], [0, 25])


def test_confidence_trades_misses_for_false_events_beside_a_baseline(page, tmp_path):
    model = load_model("default", "skeleton")
    intervals = [LabelInterval("kick", 1, 2), LabelInterval("jump", 5, 6)]
    new = [(1.5, "kick", 0.85), (5.5, "jump", 0.55), (9, "jump", 0.65)]
    names = [tmp_path / day / "takes" / "1.csv" for day in ("monday", "friday")]
    streams = [make_stream_result(names[0], intervals, new), make_stream_result(names[1], [], [])]
    old = [make_stream_result(names[0], intervals, new[:1]), streams[1]]
    show_report(
        page,
        tmp_path,
        ("new.actrec", Evaluation(model, None, StreamScores(model.actions, streams))),
        ("old.actrec", Evaluation(model, None, StreamScores(model.actions, old))),
    )
    tradeoff = {
        min_confidence: (missed, false)
        for min_confidence, missed, _, false, _ in read_table_rows(page, "#tradeoff")
    }
    assert [tradeoff[min_confidence] for min_confidence in ("0.5", "0.6", "0.7", "0.9")] == [
        ("0", "1.0"),
        ("1", "1.0"),
        ("1", "0.0"),
        ("2", "0.0"),
    ]
    assert read_table_rows(page, "#baseline")[0] == ["jump", "100.0%", "0.0%", "1", "0"]
    assert page.locator("#baseline .worse").all_inner_texts() == ["1"]
    assert "old.actrec" in page.inner_text("#names")
    file_names = page.locator(".recording b").all_inner_texts()
    assert file_names == ["monday/takes/1.csv", "friday/takes/1.csv"]


def test_long_names_are_whole_upright_and_clear_of_each_other(page, labels, tmp_path):
    names = [f"lift the left arm slowly to the height of the {part}" for part in ("hip", "head")]
    names.append("両手を頭の上で大きく振る")
    model = load_model("default", "skeleton")
    (clip,) = evaluate_clips(
        model, [item for item in read_labels(labels) if item.action == "jump"][:1]
    ).clips
    clips = ClipScores(model.actions, [replace(clip, action=name) for name in names])
    times = list(zip([1, 2, 3, 57, 58, 59], names * 2, strict=True))
    intervals = [LabelInterval(name, time, time + 0.5) for time, name in times]
    stream = make_stream_result(
        tmp_path / "a.csv", intervals, [(time, name, 0.9) for time, name in times]
    )
    show_report(
        page, tmp_path, ("m", Evaluation(model, clips, StreamScores(model.actions, [stream])))
    )
    texts = page.eval_on_selector_all(
        "#confusion th[scope], #timelines :is(span, i)[title]",
        """all => all.map(one => {
            const text = new Range();
            text.selectNodeContents(one.querySelector("span") ?? one);
            return [text.getBoundingClientRect(), one.getBoundingClientRect()];
        })""",
    )
    assert len(texts) == 7 + 12
    edges = ("left", "top", "right", "bottom")
    boxes = np.array([[[box[edge] for edge in edges] for box in pair] for pair in texts])
    assert ((boxes[:, 0] - boxes[:, 1]) * (1, 1, -1, -1) >= -2).all()
    for first, second in combinations(boxes[:, 1], 2):
        assert (np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])).min() < 1
    count_rotated = "all => all.filter(one => getComputedStyle(one).rotate != 'none').length"
    assert page.eval_on_selector_all("#confusion thead *", count_rotated) == 0


@pytest.mark.parametrize("heading", [(1, 0), (0, 1)])
def test_a_hull_stands_on_the_floor_line_and_shows_its_reach(heading):
    trunk = np.argwhere(np.ones((6, 6, 34))) - (3, 3, 0)
    arm = np.argwhere(np.ones((2, 2, 2)))[:, None] + np.outer(range(15), (*heading, 0)) + (0, 0, 28)
    bodies = [
        Body("1", np.vstack(parts).astype(np.int16), 0.05, 0, 0, 1.7)
        for parts in ([trunk], [trunk, *arm])
    ]
    (pose,) = hulls.draw_poses(bodies, [1], (220, 250))  # a pixel is a centimetre
    rows, columns = np.nonzero(np.ptp(pose, axis=2) > 30)
    assert (np.ptp(rows), np.ptp(columns)) == pytest.approx((170, 95), abs=6)
    assert pose[:, 0].sum(axis=1).argmax() == pytest.approx(rows.max(), abs=3)
    history = hulls.draw_volumes(np.arange(2.0), bodies, (220, 250))[3]
    rows, _ = np.nonzero(history[..., 2] > 200)
    assert (rows.min(), rows.max()) == pytest.approx((85, 95), abs=4)
