import json
import random
import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import InputError
from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import read_rig
from actrec_ros.io.calibration.floor import UP_AXIS_ROTATIONS
from actrec_ros.io.calibration.importing import ImportOptions, import_rig
from actrec_ros.simulation.rooms import generate_random_rig, get_default_rig
from actrec_ros.visualization.floor_plan import compute_coverage

HD = (1920, 1080)
# As the data's README states them: name, fx, image size, lens, centre in metres.
EXPECTED_CAMERAS = {
    "ros_plumb_bob.yaml": [("test_camera", 438.783, (640, 480), "plumb_bob", None)],
    "ros_rational_polynomial.yaml": [
        ("ros_rational_polynomial", 960.518, (1920, 1200), "rational_polynomial", None)
    ],
    "ros_equidistant.yaml": [("cam0_sensor_frame", 347.548, (720, 540), "equidistant", None)],
    "opencv_charuco.yml": [("opencv_charuco", 452.511, (640, 480), "plumb_bob", None)],
    "opencv_tutorial.xml": [("opencv_tutorial", 513.074, (640, 480), "plumb_bob", None)],
    "kalibr_equidistant_camchain.yaml": [
        ("cam0", 461.342, (752, 480), "equidistant", (0, 0, 0)),
        ("cam1", 459.682, (752, 480), "equidistant", (0.1101, -0.0003, 0.0004)),
    ],
    "kalibr_mixed_camchain.yaml": [
        ("cam0", 604.275, (1280, 1024), "equidistant", (0, 0, 0)),
        ("cam1", 157.040, (352, 287), "plumb_bob", (-0.0123, -0.0533, -0.0034)),
    ],
    "anipose_calibration.toml": [
        ("1", 1361.803, HD, "plumb_bob", (0.0002, 0.0025, -0.0191)),
        ("2", 1373.654, HD, "plumb_bob", (-0.3691, -0.0886, 0.1978)),
        ("3", 1379.568, HD, "plumb_bob", (-0.1774, -0.5046, 0.9847)),
        ("4", 1556.669, HD, "plumb_bob", (-0.0957, -0.4526, 1.1176)),
    ],
    "easymocap": [
        ("2", 1270.547, HD, "plumb_bob", (1.5856, -5.5259, 1.1795)),
        ("3", 1280.309, HD, "plumb_bob", (-3.5682, -3.2407, 1.1616)),
        ("4", 1281.709, HD, "plumb_bob", (0.0058, -5.5257, 1.6158)),
        ("5", 1262.275, HD, "plumb_bob", (3.2905, -3.3551, 1.5443)),
        ("6", 1277.855, HD, "plumb_bob", (-2.3796, -5.0280, 1.6511)),
        ("7", 1288.009, HD, "plumb_bob", (2.3522, -4.5466, 1.5245)),
    ],
}


def assert_same_cameras(rig, expected):
    assert rig.names == expected.names
    for camera, other in zip(rig.cameras, expected.cameras, strict=True):
        assert (camera.width, camera.height) == (other.width, other.height)
        for field in ("matrix", "position", "rotation"):
            np.testing.assert_allclose(getattr(camera, field), getattr(other, field), atol=1e-4)
        np.testing.assert_allclose(camera.lens[2:], other.lens[2:], atol=1e-4)


def compute_extrinsics(camera, up="z", per_metre=1):
    rotation = camera.rotation.T @ UP_AXIS_ROTATIONS[up]
    return cv2.Rodrigues(rotation)[0], -camera.rotation.T @ camera.position * per_metre


def save_as_opencv(directory, rig, up="z", per_metre=1, suffix=".xml"):
    paths = [directory / f"{name}{suffix}" for name in rig.names]
    for camera, path in zip(rig.cameras, paths, strict=True):
        storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
        storage.write("image_width", camera.width)
        storage.write("image_height", camera.height)
        storage.write("cameraMatrix", camera.matrix)
        storage.write("fisheye_model", int(camera.lens.fisheye))
        storage.write("distCoeffs", camera.distortion)
        for key, value in zip(
            ("rvec", "tvec"), compute_extrinsics(camera, up, per_metre), strict=True
        ):
            storage.write(key, value)
        storage.release()
    return paths


@pytest.mark.parametrize("name", EXPECTED_CAMERAS)
def test_real_files_give_their_stated_values(name, data, actrec, tmp_path, caplog):
    assert actrec("rig", data / "calibrations" / name, "-o", tmp_path / "rig.yaml")[0] == 0
    cameras = yaml.safe_load((tmp_path / "rig.yaml").read_text())["cameras"]
    assert list(cameras) == [expected[0] for expected in EXPECTED_CAMERAS[name]]
    for camera, (_, fx, size, model, centre) in zip(
        cameras.values(), EXPECTED_CAMERAS[name], strict=True
    ):
        assert camera["camera_matrix"][0] == pytest.approx(fx, abs=1e-3)
        assert (camera["image_width"], camera["image_height"]) == size
        assert camera["distortion_model"] == model
        assert camera.get("position") == (centre and pytest.approx(centre, abs=1e-4))
    is_complete = name == "easymocap"
    assert (tmp_path / "rig_floor_plan.png").exists() == is_complete
    assert ("board on the floor" in caplog.text) != is_complete


@pytest.mark.parametrize("room", ["utrecht_1person", "utrecht_4persons"])
def test_original_calibrations_give_the_rooms_rig(room, data):
    directory = data / "cameras" / room
    result = import_rig(sorted(directory.glob("original_calibration/*")), ImportOptions())
    assert_same_cameras(result.rig, read_rig(directory / "rig.yaml"))


def test_a_missing_size_is_asked_for_and_directories_name_the_cameras(data, actrec, tmp_path):
    room = data / "cameras" / "utrecht_1person"
    files = [tmp_path / f"cam{number}" / "config.xml" for number in range(1, 5)]
    for file in files:
        file.parent.mkdir()
        shutil.copy(room / "original_calibration" / f"{file.parent.name}.xml", file)
    command = ("rig", *files, "-o", tmp_path / "rig.yaml")
    status, _, error = actrec(*command)
    assert status == 2 and "--size" in error and str(files[0]) in error
    assert "another size" in actrec(*command, "--size", "1920x1080")[2]
    assert actrec(*command, "--size", "644x486")[0] == 0
    assert_same_cameras(read_rig(tmp_path / "rig.yaml"), read_rig(room / "rig.yaml"))


@pytest.mark.parametrize("seed", range(18))
def test_units_and_axes_are_right_or_asked_for(seed, tmp_path):
    rig = generate_random_rig(seed, 3 + seed % 4)
    up = list(UP_AXIS_ROTATIONS)[seed % 6]
    unit, per_metre = [("m", 1), ("cm", 100), ("mm", 1000)][seed // 6]
    paths = save_as_opencv(tmp_path, rig, up, per_metre, [".xml", ".yml", ".json"][seed % 3])
    if unit == "cm":
        with pytest.raises(InputError, match="--units"):
            import_rig(paths, ImportOptions())
    assert_same_cameras(import_rig(paths, ImportOptions("cm" if unit == "cm" else None)).rig, rig)


def test_an_upside_down_camera_leaves_up_to_the_user(tmp_path):
    first, *others = get_default_rig().cameras
    x, y, z, w = first.orientation
    rig = replace(get_default_rig(), cameras=(replace(first, orientation=(y, -x, w, -z)), *others))
    paths = save_as_opencv(tmp_path, rig, "y")
    with pytest.raises(InputError, match="--up"):
        import_rig(paths, ImportOptions())
    with pytest.raises(InputError, match="below the floor"):
        import_rig(paths, ImportOptions(up="-y"))
    assert_same_cameras(import_rig(paths, ImportOptions(up="y")).rig, rig)


@pytest.mark.parametrize("roll_degrees", [23, 90])
def test_one_rolled_camera_does_not_hide_which_way_is_up(tmp_path, roll_degrees):
    first, *others = get_default_rig().cameras[:3]
    rolled = Rotation.from_quat(first.orientation) * Rotation.from_euler("z", roll_degrees, True)
    rig = Rig((replace(first, orientation=rolled.as_quat()), *others))
    assert_same_cameras(import_rig(save_as_opencv(tmp_path, rig, "-y"), ImportOptions()).rig, rig)


def test_an_origin_above_the_floor_needs_only_its_height(tmp_path):
    rig = get_default_rig()
    height_m = min(camera.position[2] for camera in rig.cameras) + 0.1
    lowered = [
        replace(camera, position=camera.position - (0, 0, height_m)) for camera in rig.cameras
    ]
    paths = save_as_opencv(tmp_path, Rig(tuple(lowered)), "y")
    for options in (ImportOptions(), ImportOptions(up="y")):
        with pytest.raises(InputError, match="--origin-height"):
            import_rig(paths, options)
    assert_same_cameras(import_rig(paths, ImportOptions(origin_height_m=height_m)).rig, rig)


@pytest.mark.parametrize("is_one_file", [False, True])
def test_plain_projection_matrices(tmp_path, is_one_file):
    cameras = [
        replace(camera, name=f"cam{index}", distortion=np.zeros(5))
        for index, camera in enumerate(get_default_rig().cameras)
    ]
    for camera, scale in zip(cameras, (1, -1, 1e-3, -40, 2), strict=True):
        extrinsics = np.column_stack([camera.rotation.T, compute_extrinsics(camera)[1]])
        with (tmp_path / f"{'all' if is_one_file else camera.name}.txt").open("a") as file:
            np.savetxt(file, scale * camera.matrix @ extrinsics, header=camera.name)
    size = cameras[0].width, cameras[0].height
    result = import_rig(sorted(tmp_path.iterdir()), ImportOptions(size=size))
    assert_same_cameras(result.rig, Rig(tuple(cameras)))


def test_caliscope_less_the_cameras_that_it_ignored_or_could_not_locate(tmp_path):
    cameras = get_default_rig().cameras
    text = ""
    for number, camera in enumerate(cameras):
        rotation_vector, translation = compute_extrinsics(camera)
        text += f"""[cameras.{number}]
            cam_id = {number}
            ignore = {str(number == 3).lower()}
            size = [{camera.width}, {camera.height}]
            matrix = {camera.matrix.tolist()}
            distortions = {camera.distortion.tolist()}\n"""
        text += (
            f"rotation = {rotation_vector.ravel().tolist()}\ntranslation = {translation.tolist()}\n"
            * (number < 4)
        )
    (tmp_path / "camera_array.toml").write_text(text)
    expected = Rig(tuple(replace(cameras[number], name=f"cam_{number}") for number in range(3)))
    assert_same_cameras(import_rig([tmp_path / "camera_array.toml"], ImportOptions()).rig, expected)


def test_easymocap_lenses_without_a_pose_are_left_out(data, tmp_path):
    directory = data / "calibrations" / "easymocap"
    (tmp_path / "extri.yml").write_text((directory / "extri.yml").read_text().replace("_7:", "_9:"))
    result = import_rig([directory / "intri.yml", tmp_path / "extri.yml"], ImportOptions())
    assert result.rig.names == tuple("23456")
    assert "no pose: 7" in result.inferences[0]


@pytest.mark.parametrize("suffix", [".yaml", ".json"])
def test_a_saved_camera_info_message(tmp_path, suffix):
    info = {
        "header": {"frame_id": "hall_optical"},
        "height": 720,
        "width": 1280,
        "distortion_model": "plumb_bob",
        "d": [-0.1, 0.02, 0.0, 0.0, 0.0],
        "k": [900.0, 0, 630, 0, 901, 350, 0, 0, 1],
        "r": np.eye(3).ravel().tolist(),
        "p": [800.0, 0, 630, 0, 0, 800, 350, 0, 0, 0, 1, 0],
        "roi": {"x_offset": 0, "width": 0, "do_rectify": False},
    }
    echoed = f"{yaml.safe_dump(info)}---\n" * 2
    path = tmp_path / f"hall{suffix}"
    path.write_text(echoed if suffix == ".yaml" else json.dumps(info, indent="\t"))
    result = import_rig([path], ImportOptions())
    (camera,) = result.rig.cameras
    assert (camera.name, camera.width, camera.lens.fx, camera.lens.k1) == ("hall", 1280, 900, -0.1)
    assert not result.has_poses


def test_pose2sim_is_in_metres(tmp_path):
    text = ""
    for camera in get_default_rig().cameras:
        rotation_vector, translation = compute_extrinsics(camera)
        text += f"""[int_{camera.name}_img]
            name = "{camera.name}"
            size = [ {camera.width}.0, {camera.height}.0]
            matrix = {camera.matrix.tolist()}
            distortions = [ -0.1, 0.02, 0.0, 0.0]
            rotation = {rotation_vector.ravel().tolist()}
            translation = {translation.tolist()}
            fisheye = {str(camera.name == "cam2").lower()}\n"""
    (tmp_path / "Calib.toml").write_text(text + "[metadata]\nerror = 0.0\n")
    cameras = import_rig([tmp_path / "Calib.toml"], ImportOptions()).rig.cameras
    assert [camera.lens.fisheye for camera in cameras] == [False, True, False, False, False]
    for camera, expected in zip(cameras, get_default_rig().cameras, strict=True):
        np.testing.assert_allclose(camera.position, expected.position, atol=1e-6)


def test_a_level_stereo_head_gets_its_floor_from_options(data):
    path = data / "calibrations" / "kalibr_equidistant_camchain.yaml"
    with pytest.raises(InputError, match="--origin-height"):
        import_rig([path], ImportOptions(up="-y"))
    result = import_rig([path], ImportOptions(up="-y", origin_height_m=1.5))
    assert result.has_floor
    np.testing.assert_allclose(result.rig.cameras[1].position, (0.11, 0, 1.5), atol=1e-3)


def test_four_unnamed_coefficients_are_asked_about(tmp_path):
    path = tmp_path / "lens.yaml"
    path.write_text("K: [[400, 0, 320], [0, 400, 240], [0, 0, 1]]\nD: [0.1, 0.01, 0.002, 0.001]")
    with pytest.raises(InputError, match="--fisheye or --pinhole"):
        import_rig([path], ImportOptions())
    assert import_rig([path], ImportOptions(fisheye=True)).rig.cameras[0].lens.k3 == 0.002
    assert import_rig([path], ImportOptions(fisheye=False)).rig.cameras[0].lens.p1 == 0.002


@pytest.mark.parametrize(
    "name", ["opencv_charuco.yml", "opencv_tutorial.xml", *list(EXPECTED_CAMERAS)[6:8]]
)
def test_a_file_saved_on_windows_gives_the_same(name, data, tmp_path):
    clean = data / "calibrations" / name
    (tmp_path / name).write_text(clean.read_text(), encoding="utf-8-sig", newline="\r\n")
    rigs = [import_rig([path], ImportOptions()).rig for path in (clean, tmp_path / name)]
    assert_same_cameras(*rigs)


def test_bad_commands_get_one_message_and_lose_nothing(data, actrec, tmp_path):
    files = data / "calibrations"
    output = tmp_path / "rig.yaml"
    shutil.copy(files / "ros_plumb_bob.yaml", output)
    for arguments, cause in [
        ([output], "overwrite"),
        ([tmp_path / "absent.yaml"], "No such file"),
        ([files / "README.md"], "README.md"),
        ([files / "easymocap" / "extri.yml"], "intri.yml"),
        ([files / "easymocap", files / "ros_plumb_bob.yaml"], "test_camera has no pose"),
        ([files / "easymocap", files / "anipose_calibration.toml"], "two cameras"),
        ([files / "easymocap", files / "kalibr_mixed_camchain.yaml"], "share no origin"),
        ([files / "easymocap", "--units", "feet"], "--units"),
        ([files / "easymocap", "--chessboard", "9x6", "--square", "25"], "metres"),
    ]:
        status, _, error = actrec("rig", *arguments, "-o", output)
        assert status == 2 and cause in error
    assert output.read_bytes() == (files / "ros_plumb_bob.yaml").read_bytes()


def test_corrupt_files_give_a_rig_or_a_message(data, tmp_path):
    rng = random.Random(0)
    sources = [
        path for path in sorted((data / "calibrations").glob("*_*")) if path.suffix != ".xml"
    ]
    sources += [
        data / "cameras/utrecht_1person" / name
        for name in ("rig.yaml", "original_calibration/cam1.xml")
    ]
    fragments = [
        "",
        "0",
        "-1",
        "nan",
        "1e308",
        "[]",
        "[[1]]",
        "{}",
        "*a",
        "\0",
        "é",
        ":",
        "9" * 400,
    ]
    refusal_count = 0
    for _ in range(300):
        source = rng.choice(sources)
        words = re.split(r"([\w.+-]+)", source.read_text())
        words[rng.randrange(len(words))] = rng.choice(fragments)
        path = tmp_path / source.name
        path.write_text("".join(words))
        try:
            import_rig([path], ImportOptions(size=(644, 486)))
        except InputError as error:
            assert path.name in str(error)
            refusal_count += 1
    assert 50 < refusal_count < 300


def test_coverage_counts_the_cameras():
    x = np.array([0.0, 100.0])
    middle, far_outside = compute_coverage(get_default_rig(), x, 0 * x, (0.3, 1.8))
    assert middle == 5 and far_outside <= 2
