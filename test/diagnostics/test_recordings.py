import json
import logging
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.diagnostics.findings import DiagnosticReport, capture_warnings
from actrec_ros.diagnostics.images import check_rig_images
from actrec_ros.diagnostics.recordings import diagnose_recording
from actrec_ros.diagnostics.rigs import check_rig
from actrec_ros.diagnostics.skeletons import check_skeletons
from actrec_ros.geometry.rig_file import read_rig, write_rig
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.simulation.rooms import generate_random_rig, get_default_rig
from test.io.messages import wire

RIG = get_default_rig()


@cache
def generate_skeletons():
    return list(islice(DemoScene().generate_skeleton_frames(), 90))


@cache
def generate_masks():
    frames = DemoScene().generate_camera_frames(fps=5)
    return [next(frames) for _ in range(6)]


@pytest.fixture
def doctor(actrec):
    """Return the text of each kind of finding, having checked what they all share."""

    def run(*arguments):
        status, output, _ = actrec("doctor", *arguments, "--json")
        findings = json.loads(output)["findings"]
        assert status == bool(findings) and all(finding["fix"] for finding in findings)
        return {finding["kind"]: f"{finding['cause']} {finding['fix']}" for finding in findings}

    return run


def write_csv(tmp_path, frames):
    write_skeleton_csv(frames, tmp_path / "take.csv")
    return tmp_path / "take.csv"


def replace_camera(rig, index, **changes):
    cameras = list(rig.cameras)
    cameras[index] = replace(cameras[index], **changes)
    return replace(rig, cameras=tuple(cameras))


def set_rotation(camera, rotation):
    return replace(camera, orientation=Rotation.from_matrix(rotation).as_quat())


def invert_pose(camera):
    return replace(
        set_rotation(camera, camera.rotation.T), position=-camera.position @ camera.rotation
    )


def test_real_skeleton_recordings_are_healthy(data):
    sets = [*(data / "skeletons").iterdir(), *(data / "mocap").iterdir()]
    paths = [path for directory in sets for path in sorted(directory.glob("*/*.csv"))[::60]]
    assert len(paths) > 20
    for path in paths:
        assert not diagnose_recording(path, ReadOptions()).findings


@pytest.mark.parametrize("room", ["utrecht_1person", "utrecht_4persons"])
def test_real_footage_is_healthy(room, data, actrec):
    status, output, _ = actrec("doctor", data / "cameras" / room)
    assert status == 0 and "silhouettes agree" in output and "Nothing wrong" in output


def test_slow_tracker(doctor, tmp_path):
    assert "5.0 frames" in doctor(write_csv(tmp_path, generate_skeletons()[::6]))["slow tracker"]


def test_absent_joints(doctor, tmp_path):
    joints = generate_skeletons()[0].joints
    legs = np.array([name.endswith(("knee", "ankle", "foot")) for name in joints])[:, None]
    hidden = [
        replace(frame, points=np.where(legs, np.nan, frame.points))
        for frame in generate_skeletons()
    ]
    (text,) = doctor(write_csv(tmp_path, hidden)).values()
    assert "left_knee" in text and "tilt" in text
    misnamed = tuple(name.replace("elbow", "hinge") for name in joints)
    findings = doctor(
        write_csv(tmp_path, [replace(frame, joints=misnamed) for frame in generate_skeletons()])
    )
    assert "right_elbow" in findings["absent joints"] and "layout" in findings["absent joints"]


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_person_at_a_desk_is_no_finding(actrec, tmp_path, dimensions):
    frames = generate_skeletons()
    seen = ("head", "neck", "left_shoulder", "right_shoulder", "right_wrist")
    is_seen = np.isin(frames[0].joints, seen)[:, None]
    scale = 1 if dimensions == 3 else 200
    close = [
        replace(frame, points=scale * np.where(is_seen, frame.points, np.nan)[..., -dimensions:])
        for frame in frames
    ]
    status, output, _ = actrec("doctor", write_csv(tmp_path, close))
    assert status == 0 and "as at a desk" in output and "tilt" not in output


def test_findings_follow_the_code_and_not_the_text():
    logger = logging.getLogger("actrec_ros.test")
    with capture_warnings(report := DiagnosticReport()):
        log_warning(logger, ErrorCode.LOST_FRAMES, "any text")
        log_warning(logger, ErrorCode.CORRUPT_DATA, "not calibrated.mp4 is damaged")
        raise InputError("other text", ErrorCode.MISSING_TRANSFORM)
    assert [finding.kind for finding in report.findings] == ["lost frames", "missing transform"]
    assert report.notes == ["not calibrated.mp4 is damaged"]
    with pytest.raises(InputError), capture_warnings(report):
        raise InputError("no CameraInfo.csv: there is no such file", ErrorCode.UNREADABLE_FILE)


def test_2d_input_for_a_3d_model(doctor, tmp_path):
    from actrec_ros.runtime.model_loading import open_model

    open_model("default", dimensions=3).save(tmp_path / "3d.actrec")
    path = write_csv(
        tmp_path,
        [replace(frame, points=frame.points[..., 1:] * 200) for frame in generate_skeletons()],
    )
    assert not doctor(path)
    assert "2D input" in doctor(path, "--model", tmp_path / "3d.actrec")["wrong model"]


@pytest.mark.parametrize(("scale", "expected_text"), [(1000, "in mm"), (0.001, "divisor")])
def test_skeletons_in_other_units(scale, expected_text, doctor, tmp_path):
    findings = doctor(
        write_csv(
            tmp_path,
            [replace(frame, points=frame.points * scale) for frame in generate_skeletons()],
        )
    )
    assert list(findings) == ["wrong units"] and expected_text in findings["wrong units"]


def test_skeletons_without_their_transform(doctor, tmp_path):
    bag = wire.write_bag(
        tmp_path / "bag",
        [message for frame in generate_skeletons()[:9] for message in wire.serialize_azure(frame)],
    )
    assert not doctor(bag)
    assert "'odom'" in doctor(bag, "--fixed-frame", "odom")["missing transform"]


def test_healthy_rigs_and_odd_mounts_are_not_faults():
    for seed in range(30):
        rig = generate_random_rig(seed, 3 + seed % 5)
        assert not list(check_rig(rig))
        for degrees in (90, 180):
            roll = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
            rolled = set_rotation(rig.cameras[0], rig.cameras[0].rotation @ roll)
            assert not list(check_rig(replace(rig, cameras=(rolled, *rig.cameras[1:]))))


@pytest.mark.parametrize(
    ("introduce_error", "kind", "expected_text"),
    [
        (
            lambda camera: replace(camera, position=camera.position * 1000),
            "wrong units",
            "millimetres",
        ),
        (invert_pose, "inverted poses", "is inverted"),
        (
            lambda camera: set_rotation(camera, camera.rotation[:, [2, 0, 1]] * (1, -1, -1)),
            "inverted poses",
            "optical",
        ),
        (
            lambda camera: replace(camera, orientation=np.roll(camera.orientation, 1)),
            "inverted poses",
            "w, x, y",
        ),
        (
            lambda camera: replace(camera, position=camera.position - (0, 0, 4)),
            "no floor",
            "below z = 0",
        ),
        (
            lambda camera: replace(camera, width=camera.width * 2, height=camera.height * 2),
            "wrong image size",
            "suit",
        ),
    ],
)
def test_errors_in_a_rig_file(introduce_error, kind, expected_text, doctor, data, tmp_path):
    for rig in (RIG, read_rig(data / "cameras/utrecht_4persons/rig.yaml")):
        write_rig(
            replace(rig, cameras=tuple(map(introduce_error, rig.cameras))), tmp_path / "rig.yaml"
        )
        findings = doctor(tmp_path / "rig.yaml")
        assert list(findings) == [kind] and expected_text in findings[kind]


def test_one_inverted_pose_is_named():
    cameras = (invert_pose(RIG.cameras[0]), *RIG.cameras[1:])
    (finding,) = check_rig(replace(RIG, cameras=cameras))
    assert finding.kind == "inverted poses" and "Camera cam1:" in finding.cause


def test_a_rig_without_poses(doctor, tmp_path):
    write_rig(RIG, tmp_path / "rig.yaml", poses=False)
    assert list(doctor(tmp_path / "rig.yaml")) == ["uncalibrated camera"]


def test_a_bumped_camera_is_named_on_real_footage(data):
    recording = open_recording(data / "cameras/utrecht_4persons")
    bump = Rotation.from_euler("z", 6, degrees=True).as_matrix()
    camera = set_rotation(recording.rig.cameras[1], bump @ recording.rig.cameras[1].rotation)
    rig = replace_camera(recording.rig, 1, orientation=camera.orientation)
    check_rig_images(report := DiagnosticReport(), rig, recording.frames())
    (finding,) = report.findings
    assert finding.kind == "silhouettes disagree" and "Camera cam2's" in finding.cause


def test_cameras_that_have_changed_names(doctor, tmp_path):
    names = dict(zip(RIG.names, ("cam3", "cam2", "cam1", "cam4", "cam5"), strict=True))
    frames = [
        replace(frame, images={names[name]: mask for name, mask in frame.images.items()})
        for frame in generate_masks()
    ]
    write_camera_directory(tmp_path / "room", RIG, frames, 5)
    assert "by its name" in doctor(tmp_path / "room")["silhouettes disagree"]


def test_cropped_images_and_slow_cameras(doctor, tmp_path):
    frames = [
        replace(frame, images={**frame.images, "cam2": frame.images["cam2"][:400]})
        for frame in generate_masks()
    ]
    write_camera_directory(tmp_path / "room", RIG, frames, 2)
    findings = doctor(tmp_path / "room")
    assert "768 x 400" in findings["wrong image size"] and "2.0 images" in findings["slow camera"]


def write_camera_bag(tmp_path, change=lambda message: message):
    messages = map(change, wire.serialize_rig(RIG, generate_masks(), wire.make_raw_image))
    return wire.write_bag(tmp_path / "bag", filter(None, messages))


def test_a_healthy_camera_bag(doctor, tmp_path):
    assert not doctor(write_camera_bag(tmp_path))


def test_a_bag_with_an_uncalibrated_camera(doctor, tmp_path):
    uncalibrated = wire.serialize(
        "/cam2/camera_info", wire.make_camera_info(RIG.cameras[1], k=np.zeros(9)), 0
    )
    findings = doctor(
        write_camera_bag(
            tmp_path,
            lambda message: uncalibrated if message.topic == uncalibrated.topic else message,
        )
    )
    assert "cam2" in findings["uncalibrated camera"]


def test_a_bag_without_static_transforms(doctor, tmp_path):
    findings = doctor(
        write_camera_bag(tmp_path, lambda message: message.topic != "/tf_static" and message)
    )
    assert list(findings) == ["missing transform"]


def test_a_bag_with_one_clock_behind(doctor, tmp_path):
    def add_delay(message):
        delay_ns = 400_000_000 * (message.topic == "/cam4/image_raw")
        return message._replace(arrival_ns=message.arrival_ns + delay_ns)

    findings = doctor(write_camera_bag(tmp_path, add_delay))
    assert "/cam4/image_raw's stamps are 0.40 s behind" in findings["clock offset"]


def test_a_cv_bridge_that_cannot_import(tmp_path):
    (tmp_path / "cv_bridge.py").write_text("raise AttributeError('_ARRAY_API not found')")
    path = os.pathsep.join([str(tmp_path), str(Path(__file__).parents[2])])
    command = [sys.executable, "-m", "actrec_ros", "doctor", write_camera_bag(tmp_path)]
    process = subprocess.run(
        command, env={**os.environ, "PYTHONPATH": path}, capture_output=True, text=True
    )
    assert process.returncode == 1 and process.stdout.count("[cv_bridge]") == 1
    assert "_ARRAY_API" in process.stdout and "ros-$ROS_DISTRO-cv-bridge" in process.stdout


def test_what_is_no_recording_is_bad_input(actrec, tmp_path):
    status, _, error = actrec("doctor", tmp_path / "absent.csv")
    assert status == 2 and "absent.csv" in error


@pytest.mark.parametrize(("z", "expected_text"), [(1, "right-handed"), (-1, "mirrored")])
def test_the_axes_are_described(tmp_path, z, expected_text):
    frames = [replace(frame, points=frame.points * (1, 1, z)) for frame in generate_skeletons()]
    report = DiagnosticReport()
    check_skeletons(report, "take", [replace(frame, up=None) for frame in frames], None)
    notes = " ".join(report.notes)
    assert (
        not report.findings and expected_text in notes and f"from {'+' if z > 0 else '-'}z" in notes
    )
