"""The labelling page while the server is still reading a long recording."""

import threading

import pytest

from actrec_ros.runtime.playback import FrameSource
from actrec_ros.visualization.web import frame_store
from test.visualization.conftest import serve_labelling_page, write_visits
from test.visualization.label_page import (
    drag_in_lane,
    open_page,
    save_labels,
    wait_for_draft,
)


@pytest.fixture
def can_read(monkeypatch):
    """An event without which recordings are read only up to 4 s."""
    event = threading.Event()
    read_frames = FrameSource.frames

    def read_slowly(source):
        return (frame for frame in read_frames(source) if frame.time < 4 or event.wait())

    monkeypatch.setattr(FrameSource, "frames", read_slowly)
    monkeypatch.setattr(frame_store, "_JOIN_TIMEOUT_S", 0)
    yield event
    event.set()


def open_while_reading(page, url):
    page.goto(url)
    page.wait_for_selector("#clock:has-text('/ 3.90')")


def test_a_label_has_its_person_if_another_comes_into_view(page, can_read, tmp_path):
    recording = write_visits(tmp_path / "take.csv", {"7": (0, 8), "2": (5, 8)})
    with serve_labelling_page(recording) as server:
        open_while_reading(page, server.url)
        drag_in_lane(page, 1, 2)
        page.keyboard.type("bo")
        can_read.set()
        page.wait_for_selector("body[data-ready]")
        page.keyboard.type("w\n")
        (label,) = save_labels(page, tmp_path)
    assert (label.action, label.person) == ("bow", "7")


def test_the_labels_of_one_person_add_no_column(page, can_read, tmp_path):
    header = "recording,action,start,end"
    (tmp_path / "labels.csv").write_text(f"{header}\n")
    with serve_labelling_page(write_visits(tmp_path / "take.csv", {"7": (0, 8)})) as server:
        open_while_reading(page, server.url)
        drag_in_lane(page, 0.5, 1)
        page.keyboard.type("bow\n")
        save_labels(page, tmp_path)
        drag_in_lane(page, 2, 3)
        page.keyboard.type("nod\n")
        can_read.set()
        page.wait_for_selector("body[data-ready]")
        assert len(save_labels(page, tmp_path)) == 2
    assert (tmp_path / "labels.csv").read_text().splitlines()[0] == header


def test_restored_edits_beyond_the_part_that_is_read_are_saved(page, can_read, tmp_path):
    recording = write_visits(tmp_path / "take.csv", {"7": (0, 8), "2": (5, 8)})
    can_read.set()
    with serve_labelling_page(recording) as server:
        open_page(page, server.url)
        drag_in_lane(page, 6, 7, lane=1)
        page.keyboard.type("bow\n")
        wait_for_draft(page, "bow")
    can_read.clear()
    page.on("dialog", lambda dialog: dialog.accept())
    with serve_labelling_page(recording) as server:
        open_while_reading(page, server.url)
        (label,) = save_labels(page, tmp_path)
    assert (label.action, label.person) == ("bow", "2")
