"""`actrec review` in Chromium, on evidence as a node saves it."""

import json
import shutil
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from actrec_ros.core.events import Event
from actrec_ros.io.evidence.entries import list_evidence
from actrec_ros.io.evidence.writer import EvidenceWriter
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import skeleton_recognizer
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.visualization.drawing import decode_jpeg
from actrec_ros.visualization.review.page import ReviewPage
from test.visualization.conftest import MARKUP, make_frames, serve_page
from test.visualization.label_page import hash_image, open_page, press_keys, wait_for_message

SCRIPT = ["kick", "jump", "kick", "crouch"]


@pytest.fixture(scope="module")
def saved_evidence(tmp_path_factory):
    """The shipped model's events for `SCRIPT`, and then an incident."""
    directory = tmp_path_factory.mktemp("review") / "evidence"
    writer = EvidenceWriter(directory)
    recognizer = skeleton_recognizer(load_model("default", "skeleton"))
    for frame in make_frames(perform(SCRIPT).motion):
        writer.add_skeletons(frame)
        for event in recognizer.update(frame):
            writer.save(event, frame)
    incident = Event(frame.time, "1", "found_down", 1.0, frame.time - 1, frame.time, 1)
    writer.save(incident, frame, "incident")
    writer.close()
    return directory


@pytest.fixture
def evidence(saved_evidence, tmp_path):
    return shutil.copytree(saved_evidence, tmp_path / "evidence")


def read_counts(page):
    return [text.split() for text in page.locator("#counts tr").all_inner_texts()]


def wait_for_verdict_count(page, count):
    page.wait_for_selector(f"#status:has-text('; {count} verdict')")
    page.wait_for_selector("body[data-ready]")


def read_verdicts(directory):
    labels = read_labels(directory / "verdicts.csv")
    return [(dict(label.extra)["predicted"], label.action) for label in labels]


@pytest.mark.usefixtures("quick_teaching")
def test_one_key_gives_each_verdict_and_they_gate_and_train_a_model(
    actrec, page, start_page_command, evidence, tmp_path
):
    open_page(page, start_page_command("review", evidence))
    assert read_counts(page)[0] == ["kick", "2", "–", "–", "2"]  # noqa: RUF001
    first_image = hash_image(page)
    for count, key in enumerate("rwr", 1):
        press_keys(page, key)
        wait_for_verdict_count(page, count)
    assert page.inner_text("#event-action") == "crouch"
    assert hash_image(page) != first_image
    press_keys(page, "r")
    page.wait_for_selector("#status:has-text('0 to review')")
    assert read_counts(page)[-1][:4] == ["all", "5", "3", "1"]
    assert read_verdicts(evidence) == [
        ("kick", "kick"),
        ("jump", "idle"),
        ("kick", "kick"),
        ("crouch", "crouch"),
    ]

    verdicts = evidence / "verdicts.csv"
    assert verdicts.stat().st_mode & 0o777 == 0o600
    gate = (verdicts, "--stream", "--json", "--min-f1", 1)
    status, output, _ = actrec("evaluate", "default", *gate)
    assert (status, json.loads(output)["hits"], json.loads(output)["false"]) == (1, 3, 1)
    assert actrec("train", verdicts, "--base", "default", "-o", tmp_path / "model")[0] == 0
    assert actrec("evaluate", tmp_path / "model", *gate)[0] == 0


def test_a_verdict_can_be_another_name_and_be_changed_cleared_and_undone(page, evidence):
    with serve_page(ReviewPage(evidence)) as server:
        open_page(page, server.url)
        first_name = page.evaluate("actions.children[0].childNodes[1].textContent")
        page.dblclick("#wrong")
        wait_for_verdict_count(page, 1)
        press_keys(page, "Enter")
        page.keyboard.type("Star  Jump\n")
        wait_for_verdict_count(page, 2)
        assert read_verdicts(evidence) == [("kick", "idle"), ("jump", "star jump")]

        open_page(page, server.url)
        assert page.locator("#events .wrong span:last-child").all_inner_texts() == [
            "wrong",
            "is star jump",
        ]
        press_keys(page, "ArrowUp", "Delete")
        wait_for_verdict_count(page, 1)
        press_keys(page, "Control+z")
        wait_for_verdict_count(page, 2)
        press_keys(page, "1")
        page.wait_for_selector("#event-action:has-text('kick')")
    assert read_verdicts(evidence) == [("kick", "idle"), ("jump", first_name)]


def test_an_action_filters_the_events_and_an_incident_takes_no_verdict(page, evidence):
    with serve_page(ReviewPage(evidence)) as server:
        open_page(page, server.url)
        page.click("#counts tr:has-text('kick')")
        assert page.locator("#events li:visible").count() == 2
        page.click("#counts tr:has-text('found_down')")
        press_keys(page, "w")
        page.wait_for_selector("body[data-ready]")
        assert page.is_disabled("#wrong")
    assert not (evidence / "verdicts.csv").exists()


def test_deleted_evidence_is_reported_and_leaves_the_verdicts_usable(page, evidence):
    first, second, *_ = list_evidence(evidence)
    with serve_page(ReviewPage(evidence)) as server:
        open_page(page, server.url)
        shutil.rmtree(second.directory)
        press_keys(page, "r")
        wait_for_message(page, "has been deleted")
        shutil.rmtree(first.directory)
        ReviewPage(evidence)
        assert read_verdicts(evidence) == []
        press_keys(page, "ArrowDown")
        page.wait_for_selector("body[data-ready]")
        press_keys(page, "w")
        wait_for_verdict_count(page, 2)
    assert read_verdicts(evidence) == [("kick", "idle")]


def test_an_event_that_is_still_loading_takes_no_verdict(page, evidence):
    with serve_page(ReviewPage(evidence)) as server:
        page.route("**/reading?*", lambda route: None)  # The request stays pending.
        page.goto(server.url)
        page.wait_for_selector("#events .selected")
        press_keys(page, "r")
        wait_for_message(page, "still loading")
        page.unroute_all(behavior="ignoreErrors")
    assert not (evidence / "verdicts.csv").exists()


def test_saved_images_and_masks_are_shown_and_names_stay_text(page, tmp_path):
    writer = EvidenceWriter(tmp_path)
    motion = perform(["standing"]).motion
    for frame in make_frames(motion, lambda points: points[..., 1:] * (80, -80) + (100, 220))[:20]:
        frame = replace(frame, stamp_ns=10**9 + round(frame.time * 1e9))
        writer.add_image(frame.stamp_ns, lambda: np.full((240, 320, 3), (0, 160, 0), np.uint8))
        writer.add_skeletons(frame)
    writer.save(Event(frame.time, "1", MARKUP, 0.9, 0.1, frame.time, 1), frame)
    writer.close()
    writer = EvidenceWriter(tmp_path)
    scene = DemoScene()
    for frame in islice(scene.generate_camera_frames(), 4):
        writer.add_masks(frame, scene.rig)
    writer.save(Event(frame.time, "1", "jump", 0.9, 0.1, frame.time, 1), frame)
    writer.close()

    with serve_page(ReviewPage(tmp_path)) as server:
        open_page(page, server.url)
        assert (page.inner_text("#event-action"), page.locator("img").count()) == (MARKUP, 1)
        hash_image(page)
        image = decode_jpeg(
            page.request.get(server.url + page.get_attribute("#image", "src")).body()
        )
        assert np.median(image, axis=(0, 1)) == pytest.approx((0, 160, 0), abs=8)
        assert (image[..., 0] > 150).any()
        press_keys(page, "ArrowDown")
        page.wait_for_selector("body[data-ready] #stage.mosaic")


def test_a_rig_s_saved_video_is_shown(tmp_path):
    writer = EvidenceWriter(tmp_path)
    scene = DemoScene()
    for frame in islice(scene.generate_camera_frames(), 4):
        frame = replace(frame, stamp_ns=10**9 + round(frame.time * 1e9))
        writer.add_image(frame.stamp_ns, lambda: np.full((240, 320, 3), (0, 160, 0), np.uint8))
        writer.add_masks(frame, scene.rig)
    writer.save(Event(frame.time, "1", "jump", 0.9, 0.1, frame.time, 1), frame)
    writer.close()
    (entry,) = list_evidence(tmp_path)
    query = {"frame": "0", "width": "320", "height": "240", "yaw": "0"}
    image = decode_jpeg(ReviewPage(tmp_path).handle_get(f"events/{entry.name}/image", query).body)
    assert np.median(image, axis=(0, 1)) == pytest.approx((0, 160, 0), abs=8)


def test_a_directory_without_events_gives_one_message(actrec, tmp_path):
    for directory, message in (
        (tmp_path, "no saved events"),
        (tmp_path / "absent", "No such file"),
    ):
        status, _, errors = actrec("review", directory, "--no-browser")
        assert (status, message in errors) == (2, True)
