"""The camera that `--camera-info` and `--horizontal-fov` give a recording."""

from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.core.errors import InputError
from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.io.calibration.importing import read_camera_view
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.simulation.rooms import get_default_rig
from test.io.calibration.test_formats import save_as_opencv

RIG = get_default_rig()
CAMERA = RIG.cameras[1]


def test_a_file_of_one_camera_gives_its_pose_and_is_scaled_to_the_image(tmp_path):
    (path,) = save_as_opencv(tmp_path, Rig((CAMERA,)), "-z", per_metre=1000)
    view = read_camera_view(path, (384, 288))
    assert view.has_floor
    assert view.camera.position == pytest.approx(CAMERA.position)
    assert view.camera.matrix == pytest.approx(CAMERA.resize(384, 288).matrix)
    with pytest.raises(InputError, match=r"cam2\.xml: the image is 1280 x 720"):
        read_camera_view(path, (1280, 720))


def test_an_ambiguous_pose_is_left_out_with_a_warning(tmp_path, caplog):
    (path,) = save_as_opencv(tmp_path, Rig((CAMERA,)), per_metre=100)
    view = read_camera_view(path)
    assert not view.has_floor and not view.camera.position.any()
    assert "pose is not used" in caplog.text


@pytest.mark.parametrize("has_poses", [True, False])
def test_a_rig_file_gives_the_camera_that_the_recording_is_named_after(tmp_path, has_poses):
    write_rig(RIG, tmp_path / "rig.yaml", has_poses)
    view = read_camera_view(tmp_path / "rig.yaml", name="cam2")
    assert view.has_floor == has_poses
    assert view.camera.position == pytest.approx(CAMERA.position * has_poses)
    with pytest.raises(InputError, match="several cameras"):
        read_camera_view(tmp_path / "rig.yaml", name="hall")


def test_a_table_has_a_camera_only_if_its_image_size_is_known(tmp_path):
    write_rig(Rig((CAMERA,)), tmp_path / "camera.yaml")
    path = tmp_path / "take.csv"
    path.write_text("time,head_x,head_y\n0,0.75,0.5\n")
    assert next(open_recording(path).frames()).view is None
    options = ReadOptions(camera_info=tmp_path / "camera.yaml")
    assert next(open_recording(path, options).frames()).view.camera.width == CAMERA.width
    options = ReadOptions(horizontal_fov=90)
    with pytest.raises(InputError, match="--camera-info"):
        open_recording(path, options)
    (frame,) = open_recording(path, replace(options, aspect_ratio=4 / 3)).frames()
    expected_pixel = frame.view.camera.project(np.array([0.5, 0, 1]))[0]
    assert frame.points[0, 0] == pytest.approx(expected_pixel, abs=1)
