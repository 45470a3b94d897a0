import json
from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.skeleton.frames import SkeletonFrame
from test.cli.test_learning_commands import write_motion
from test.volume.scenes import make_walker, render_masks

KEYS = [
    "time",
    "person",
    "x",
    "y",
    "height",
    "posture",
    "walking",
    "attending",
    "bearing",
    "distance",
]
WALKER = make_walker([(0, 1.0, -0.5), (1, 0.0, -0.5)], seconds=1.05)


def check_people(actrec, recording, frame_count):
    status, output, errors = actrec("people", recording, "--json")
    lines = [json.loads(line) for line in output.splitlines()]
    assert (status, errors, len(lines)) == (0, "", frame_count)
    assert list(lines[0]) == KEYS
    assert (lines[0]["x"], lines[-1]["x"], lines[-1]["y"]) == pytest.approx((1, 0, -0.5), abs=0.1)
    assert lines[0]["height"] == pytest.approx(WALKER.points[0, :, 2].max(), abs=0.3)
    assert len(actrec("people", recording)[1].splitlines()) == 1 + frame_count
    return lines


def test_people_in_a_camera_recording(actrec, tmp_path):
    write_camera_directory(
        tmp_path / "take", get_default_rig(), render_masks(get_default_rig(), WALKER), 10.0
    )
    check_people(actrec, tmp_path / "take", 11)


def test_people_in_a_skeleton_recording(actrec, tmp_path):
    frames = (
        SkeletonFrame(time, ("ann",), WALKER.joints, points[None])
        for time, points in zip(WALKER.times, WALKER.points, strict=True)
    )
    write_skeleton_csv(frames, tmp_path / "take.csv")
    last = check_people(actrec, tmp_path / "take.csv", len(WALKER.times))[-1]
    assert last["posture"] == "standing"


def test_a_calibration_gives_2d_people_a_bearing_and_a_distance(actrec, tmp_path):
    motion = make_walker([(0, 0, 0)], heading=180, seconds=1)
    # The camera is 1 m high and looks along +X. The person is 4 m ahead and 1 m to its left.
    points = motion.points + np.array([4, 1, -1])
    pixels = (320, 240) - 320 * points[..., 1:] / points[..., :1]
    write_motion(replace(motion, points=pixels), tmp_path / "take.csv")
    calibration = {
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": {"rows": 3, "cols": 3, "data": [320, 0, 320, 0, 320, 240, 0, 0, 1]},
        "distortion_model": "plumb_bob",
        "distortion_coefficients": {"rows": 1, "cols": 5, "data": [0] * 5},
    }
    (tmp_path / "camera.yaml").write_text(json.dumps(calibration))
    command = ("people", tmp_path / "take.csv", "--json")
    assert json.loads(actrec(*command)[1].splitlines()[-1])["bearing"] is None
    last = json.loads(
        actrec(*command, "--camera-info", tmp_path / "camera.yaml")[1].splitlines()[-1]
    )
    assert last["bearing"] == pytest.approx(np.arctan2(1, 4), abs=0.03)
    assert last["distance"] == pytest.approx(np.hypot(1, 4), rel=0.2)


def test_a_missing_recording_gives_one_message(actrec, tmp_path):
    status, output, errors = actrec("people", tmp_path / "nowhere", "--json")
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
