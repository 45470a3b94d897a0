import signal
import subprocess
import sys
import threading
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
from filelock import FileLock

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import Event
from actrec_ros.io.evidence.clips import PackedMask
from actrec_ros.io.evidence.entries import VERDICTS_FILE, list_evidence
from actrec_ros.io.evidence.writer import EvidenceWriter
from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.volume.people.finder import PeopleFinder
from test.io.video.clips import read_index


@cache
def get_sample_frame():
    return next(DemoScene().generate_skeleton_frames())


def make_frame(time):
    """Return a frame whose people are `time` metres above the sample's."""
    sample = get_sample_frame()
    points = sample.points + np.array([0, 0, time])
    return replace(sample, time=time, stamp_ns=round((100 + time) * 1e9), points=points)


def add_frames(writer, start_s, end_s, event_times=()):
    """Add frames at 5 Hz, and an event of one second, whose id is its time, at each given time."""
    for index in range(5 * start_s, 5 * end_s + 1):
        frame = make_frame(index / 5)
        writer.add_skeletons(frame)
        if frame.time in event_times:
            time = frame.time
            writer.save(Event(time, frame.people[1], "wave", 0.9, time - 1, time, int(time)), frame)


def save_events(directory, event_times, max_bytes=10**9):
    writer = EvidenceWriter(directory, max_bytes)
    add_frames(writer, max(0, event_times[0] - 7), event_times[-1] + 3, event_times)
    writer.close()
    return writer


def list_event_ids(directory):
    return [entry.event_id for entry in list_evidence(directory)]


def measure_size(directory):
    return sum(path.stat().st_blocks * 512 for path in directory.rglob("*") if path.is_file())


def test_an_entry_is_a_private_recording_with_its_label(tmp_path):
    directory = tmp_path / "evidence"
    assert save_events(directory, [30]).saved_count == 1
    (entry,) = list_evidence(directory)
    person = get_sample_frame().people[1]
    assert (entry.action, entry.person, entry.kind, entry.video) == ("wave", person, "event", None)
    assert (entry.start, entry.end, entry.time) == (5, 6, 6)
    frames = list(open_recording(entry.recording).frames())
    assert (frames[0].time, frames[-1].time, len(frames)) == (0, 8, 41)
    assert np.allclose(frames[30].points, make_frame(30).points, atol=1e-5)
    (label,) = read_labels(entry.directory / "labels.csv")
    assert (label.recording, label.start, label.end, label.person) == (
        entry.recording,
        5,
        6,
        person,
    )
    assert not any(path.stat().st_mode & 0o077 for path in [directory, *directory.rglob("*")])


def test_images_become_a_video_on_the_recordings_time_axis(tmp_path):
    writer = EvidenceWriter(tmp_path)
    for second in range(6):
        decoded = threading.Event()

        def decode(second=second, decoded=decoded):
            decoded.set()
            return np.full((48, 64, 3), 10 + 8 * second, np.uint8)

        writer.add_image(make_frame(second).stamp_ns, decode)
        assert decoded.wait(60)
    add_frames(writer, 1, 4, [3])
    writer.close()
    images = list(VideoReader(list_evidence(tmp_path)[0].video).read_images())
    assert [read_index(image) for image in images[::15]] == [1, 2, 3, 4]


def test_masks_are_saved_with_the_id_that_their_recording_gives(tmp_path):
    scene = DemoScene()
    finder = PeopleFinder(scene.rig)
    writer = EvidenceWriter(tmp_path)
    for frame in islice(scene.generate_camera_frames(5), 6):
        bodies = finder.update(frame)
        writer.add_masks(frame, scene.rig)
    position = (bodies[1].x, bodies[1].y, 1.0)
    writer.save(Event(frame.time, "17", "fallen", 1, 0.4, 1, position=position), frame, "incident")
    writer.close()
    (entry,) = list_evidence(tmp_path)
    assert (entry.kind, entry.source, entry.person) == ("incident", "volume", bodies[1].person)
    *_, last_frame = open_recording(entry.recording).frames()
    assert last_frame.time == pytest.approx(frame.time)
    assert np.array_equal(last_frame.images["cam1"] > 0, frame.images["cam1"] > 0)


def test_packing_keeps_any_mask():
    rng = np.random.default_rng(0)
    for density in (0, 0.002, 0.5, 1):
        mask = (255 * (rng.random((37, 53)) < density)).astype(np.uint8)
        assert np.array_equal(PackedMask.from_mask(mask).unpack(), mask)


def test_the_oldest_entries_go_first_and_reviewed_ones_last(tmp_path):
    save_events(tmp_path, [10, 11])
    max_bytes = round(1.6 * measure_size(tmp_path))
    (tmp_path / VERDICTS_FILE).write_text(f"{list_evidence(tmp_path)[0].name}/skeletons.csv")
    (tmp_path / "holiday").mkdir()
    save_events(tmp_path, [12, 13, 14], max_bytes)
    assert list_event_ids(tmp_path) == [10, 13, 14]
    assert measure_size(tmp_path) <= max_bytes and (tmp_path / "holiday").exists()
    assert save_events(tmp_path, [15], 1000).error.code is ErrorCode.LIMIT_EXCEEDED
    assert list_event_ids(tmp_path) == [10, 13, 14]


def test_a_blocked_disk_blocks_no_frame(tmp_path):
    with FileLock(tmp_path / ".evidence.lock"):
        writer = EvidenceWriter(tmp_path)
        add_frames(writer, 0, 12, [3, 8])
        assert not list_evidence(tmp_path)
    writer.close()
    assert list_event_ids(tmp_path) == [3, 8]


def test_a_failed_write_is_reported_and_loses_no_older_entry(tmp_path, caplog):
    resource = pytest.importorskip("resource")
    save_events(tmp_path, [2])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))  # fails as a full disk does
    try:
        writer = save_events(tmp_path, [3, 4])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (writer.error.code, writer.dropped_count) == (ErrorCode.WRITE_FAILED, 2)
    assert caplog.text.count("Evidence is not saved") == 1 and str(tmp_path) in caplog.text
    assert list_event_ids(tmp_path) == [2] and len(list(tmp_path.iterdir())) == 2


def test_a_kill_while_writing_leaves_no_entry_and_no_lock(tmp_path):
    script = """
import os, pathlib, signal, sys
from actrec_ros.io.evidence.store import EvidenceStore
store = EvidenceStore(pathlib.Path(sys.argv[1]), 10**6)
with store.add_entry("20270101T000000_000000Z_abcdef") as directory:
    (directory / "skeletons.csv").write_text("time")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    assert len(list(tmp_path.iterdir())) == 2 and not list_evidence(tmp_path)
    save_events(tmp_path, [2])
    assert len(list(tmp_path.iterdir())) == 2 and list_event_ids(tmp_path) == [2]


def test_time_that_restarts_ends_a_clip(tmp_path):
    writer = EvidenceWriter(tmp_path)
    add_frames(writer, 0, 4, [4])
    add_frames(writer, 0, 5, [2])
    writer.close()
    durations = [
        list(open_recording(entry.recording).frames())[-1].time for entry in list_evidence(tmp_path)
    ]
    assert durations == [4, 4]


def test_recent_events_can_be_exported_without_a_directory(tmp_path):
    writer = EvidenceWriter()
    add_frames(writer, 0, 60, [10, 60])
    for event_id in (10, 60):
        label = writer.export_event(event_id, tmp_path / str(event_id))
        assert (label.action, label.start, label.end) == ("wave", 5, 6)
        frame = list(open_recording(label.recording).frames())[30]
        assert np.allclose(frame.points, make_frame(event_id).points, atol=1e-5)
    with pytest.raises(InputError, match="event 11") as raised:
        writer.export_event(11, tmp_path)
    assert raised.value.code is ErrorCode.UNKNOWN_EVENT


@pytest.mark.parametrize("content", ["", "[]", '{"kind": "event"}'])
def test_a_damaged_entry_is_skipped_with_a_warning(tmp_path, caplog, content):
    save_events(tmp_path, [1, 2])
    damaged = list_evidence(tmp_path)[0]
    (damaged.directory / "event.json").write_text(content)
    assert list_event_ids(tmp_path) == [2] and damaged.name in caplog.text
