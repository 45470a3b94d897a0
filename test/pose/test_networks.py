import math
import shutil
import sys
import zipfile

import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode, get_warning_code
from actrec_ros.pose import network_files
from actrec_ros.pose.crops import Crop
from actrec_ros.pose.network_files import BODY_LANDMARKS, PERSON_DETECTOR
from actrec_ros.pose.networks import OUTPUT_TENSORS, load_shared_networks, make_body_input
from test.pose.clips import WAVE, read_images


@pytest.mark.parametrize("seed", range(5))
def test_a_crop_maps_back_to_the_pixels_that_it_was_extracted_from(seed):
    random = np.random.default_rng(seed)
    crop = Crop(*random.uniform(100, 150, 2), random.uniform(40, 120), random.uniform(-3, 3))
    rows, columns = np.indices((250, 250), np.uint8)
    part = crop.extract(np.dstack([columns, rows, rows]), 32)
    fractions = (np.dstack(np.indices((32, 32))[::-1]) + 0.5) / 32
    assert crop.to_image(fractions) == pytest.approx(part[..., :2], abs=0.6)
    assert crop.from_pixels(crop.to_image(fractions)) == pytest.approx(fractions)
    rebuilt = Crop.from_body(*crop.to_image(np.array([(0.5, 0.5), (0.5, 0.1)])))
    assert (rebuilt.side, rebuilt.angle) == pytest.approx((crop.side, crop.angle))


def test_two_people_are_found_in_a_rotated_region(videos):
    networks = load_shared_networks(None)
    image = read_images(videos / "ut_interaction/clips/001.mp4")[0]
    rotated = np.ascontiguousarray(np.rot90(image, -1))
    whole = Crop.from_image(rotated)
    detections = networks.detect_people(rotated, Crop(whole.x, whole.y, whole.side, math.pi / 2))
    poses = [networks.estimate_pose(rotated, detection.crop) for detection in detections]
    hips = sorted((pose.crop.y, len(image) - pose.crop.x) for pose in poses)
    assert np.array(hips) == pytest.approx(np.array([(105, 152), (354, 150)]), abs=12)
    assert all(pose.fit > 0.5 for pose in poses)


def test_the_quantized_network_gives_the_joints_of_the_released_one(videos):
    from ai_edge_litert.interpreter import Interpreter

    networks = load_shared_networks(None)
    image = read_images(videos / WAVE)[0]
    crop = networks.estimate_pose(image, networks.detect_people(image)[0].crop).crop
    released = Interpreter(model_content=network_files.read_networks()[BODY_LANDMARKS])
    released.allocate_tensors()
    released.set_tensor(0, make_body_input(image, crop)[None])
    released.invoke()
    rows = released.get_tensor(OUTPUT_TENSORS[BODY_LANDMARKS][0]).reshape(-1, 5)[:33]
    errors = networks.estimate_pose(image, crop).points - crop.to_image(rows[:, :2] / 256)
    assert np.linalg.norm(errors, axis=1).mean() < 0.012 * crop.side


@pytest.fixture
def publish_wheel(networks, tmp_path, monkeypatch):
    """Limit pip to one directory, and return a function that puts the networks' wheel there."""
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def write_wheel(suffix=b""):
        path = tmp_path / "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            metadata = "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n"
            wheel.writestr("mediapipe-0.10.21.dist-info/METADATA", metadata)
            wheel.writestr("mediapipe-0.10.21.dist-info/WHEEL", "Wheel-Version: 1.0\n")
            for name in network_files.SHA256:
                wheel.writestr(f"mediapipe/{name}", (networks / name).read_bytes() + suffix)
        return path

    return write_wheel


def test_only_the_released_files_are_kept_and_they_are_fetched_once(
    actrec, publish_wheel, data, tmp_path
):
    status, _, error = actrec("recognize", data / "videos" / WAVE)
    assert status == 2 and "could not be downloaded" in error and " networks DIRECTORY" in error
    publish_wheel(suffix=b"changed")
    status, _, error = actrec("networks")
    assert status == 2 and "not the one that Google released" in error
    assert not list(tmp_path.rglob("*.tflite"))
    wheel = publish_wheel()
    assert actrec("networks")[0] == 0
    wheel.unlink()
    assert actrec("networks")[0] == 0 and len(list(tmp_path.rglob("*.tflite"))) == 4


def test_a_cache_without_the_hand_networks_works_and_says_once_how_to_add_them(
    actrec, publish_wheel, data, networks, tmp_path, caplog
):
    directory = tmp_path / "cache" / "actrec_ros" / "networks"
    directory.mkdir(parents=True)
    for name in (PERSON_DETECTOR, BODY_LANDMARKS):
        shutil.copy(networks / name, directory)
    assert len(network_files.read_networks(download=True)) == 2
    caplog.clear()

    copy = shutil.copytree(directory, tmp_path / "on robot")
    status, output, _ = actrec("recognize", data / "videos" / WAVE, "--networks", copy)
    assert status == 0 and "wave_hands" in output
    (warning,) = [r for r in caplog.records if get_warning_code(r) is ErrorCode.MISSING_NETWORK]
    assert f" networks '{copy}'" in warning.getMessage()


def test_a_damaged_network_is_named_with_the_command_that_replaces_it(
    actrec, videos, networks, tmp_path
):
    directory = shutil.copytree(networks, tmp_path / "on robot")
    (directory / PERSON_DETECTOR).write_bytes(b"truncated")
    status, _, error = actrec("people", videos / WAVE, "--networks", directory)
    assert status == 2 and PERSON_DETECTOR in error and f" networks '{directory}'" in error


def test_without_the_extra_one_message_gives_the_command(actrec, videos, monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    status, _, error = actrec("recognize", videos / WAVE)
    assert status == 2 and "pip install" in error and error.count("\n") == 1
