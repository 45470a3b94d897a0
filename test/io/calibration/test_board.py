from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import InputError
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.geometry.rig_file import read_rig, write_rig
from actrec_ros.io.calibration.board import apply_pose
from actrec_ros.io.calibration.corners import Board
from actrec_ros.io.calibration.importing import ImportOptions, import_rig

SQUARE_M = 0.15
SQUARE_PX = 60
FLOOR_PX = 1600


def make_camera_facing_origin(name, position, model="plumb_bob", distortion=(-0.2, 0.05, 0, 0, 0)):
    forward = -np.array(position) / np.linalg.norm(position)
    right = np.cross(forward, (0, 0, 1)) / np.hypot(*forward[:2])
    rotation = Rotation.from_matrix(np.column_stack([right, np.cross(forward, right), forward]))
    matrix = [700, 0, 403, 0, 702, 297, 0, 0, 1]
    rotation *= Rotation.from_euler("xy", (6, 9), degrees=True)
    return Camera(name, 800, 600, matrix, model, distortion, position, rotation.as_quat())


ROOM = Rig(
    (
        make_camera_facing_origin("a", (1.9, 0.7, 2.2)),
        make_camera_facing_origin("b", (-1.9, -0.7, 2.2)),
        make_camera_facing_origin("c", (-0.6, 1.8, 2.0), "equidistant", (-0.03, 0.004, 0, 0)),
    )
)


def draw_chessboard(columns, rows):
    colours = np.indices((rows, columns)).sum(axis=0) % 2 * 255
    return np.kron(colours, np.ones((SQUARE_PX, SQUARE_PX))).astype(np.uint8)


def draw_charuco(columns, rows, dictionary, legacy=False):
    """Draw the board with OpenCV, through whichever of its two interfaces is installed."""
    dictionary = cv2.aruco.getPredefinedDictionary(dictionary)
    size = (columns * SQUARE_PX, rows * SQUARE_PX)
    if hasattr(cv2.aruco, "CharucoBoard_create"):
        return cv2.aruco.CharucoBoard_create(columns, rows, 1, 0.7, dictionary).draw(size)
    board = cv2.aruco.CharucoBoard((columns, rows), 1, 0.7, dictionary)
    board.setLegacyPattern(legacy)
    return board.generateImage(size)


def render_board_images(directory, pattern, has_sheet=False, cameras=ROOM.cameras):
    floor = np.full((FLOOR_PX, FLOOR_PX), 110, np.uint8)
    pattern = np.pad(pattern, SQUARE_PX // 2, constant_values=255)
    top, left = (FLOOR_PX - np.array(pattern.shape)) // 2
    floor[top : top + pattern.shape[0], left : left + pattern.shape[1]] = pattern * 0.8 + 20
    if has_sheet:
        floor[top - 110 : top - 20, left : left + 120] = 230
    floor = cv2.GaussianBlur(floor, (0, 0), 1.5)
    noise = np.random.default_rng(0)
    for camera in cameras:
        pixels = np.stack(np.meshgrid(np.arange(800.0), np.arange(600.0)), -1)
        lens = cv2.fisheye if camera.lens.fisheye else cv2
        coarse = cv2.resize(pixels, (200, 150), interpolation=cv2.INTER_AREA)
        rays = lens.undistortPoints(coarse.reshape(-1, 1, 2), camera.matrix, camera.distortion)
        rays = np.dstack([cv2.resize(rays.reshape(150, 200, 2), (800, 600)), np.ones((600, 800))])
        rays = rays @ camera.rotation.T
        floor_points = camera.position[:2] - rays[..., :2] * camera.position[2] / rays[..., 2:]
        cells = (floor_points * (1, -1) * SQUARE_PX / SQUARE_M + (FLOOR_PX - 1) / 2).astype(
            np.float32
        )
        image = cv2.remap(floor, cells, None, cv2.INTER_LINEAR, borderValue=110)
        shaded = image * np.linspace(0.8, 1.05, 600)[:, None] + noise.normal(0, 2, image.shape)
        cv2.imwrite(str(directory / f"{camera.name}.jpg"), shaded.clip(0, 255).astype(np.uint8))
    write_rig(ROOM, directory / "lenses.yaml", poses=False)
    return [directory / "lenses.yaml", *(directory / f"{camera.name}.jpg" for camera in cameras)]


def assert_matches_room(rig):
    """Allow any direction of the board's x axis, provided that all the cameras agree on it."""
    actual, expected = (
        np.vstack(
            [
                (camera.position, *(camera.position + 3 * camera.rotation.T))
                for camera in compared_rig.cameras
            ]
        )
        for compared_rig in (rig, ROOM)
    )
    rotations = [Rotation.from_euler("z", angle, degrees=True) for angle in (0, 90, 180, 270)]
    assert (
        min(
            np.linalg.norm(rotation.apply(actual) - expected, axis=1).max()
            for rotation in rotations
        )
        < 0.02
    )


@pytest.mark.parametrize(
    ("columns", "rows", "dictionary", "legacy"),
    [(7, 5, "4X4_50", False), (5, 6, "5X5_100", False), (6, 6, "4X4_250", True)],
)
def test_charuco_of_any_dictionary_and_layout(columns, rows, dictionary, legacy, tmp_path):
    pattern = draw_charuco(columns, rows, getattr(cv2.aruco, f"DICT_{dictionary}"), legacy)
    pattern[:90, :130] = 128  # occludes one corner
    paths = render_board_images(tmp_path, pattern)
    assert_matches_room(
        import_rig(paths, ImportOptions(board=Board(rows, columns, SQUARE_M, True))).rig
    )
    with pytest.raises(InputError, match="not those of 9 x 11"):
        import_rig(paths, ImportOptions(board=Board(9, 11, SQUARE_M, True)))


def test_chessboard_from_the_command_line(actrec, tmp_path):
    paths = render_board_images(tmp_path, draw_chessboard(8, 5))
    command = ("rig", *paths, "-o", tmp_path / "room.yaml", "--square", SQUARE_M, "--chessboard")
    assert actrec(*command, "8x5")[0] == 0
    assert_matches_room(read_rig(tmp_path / "room.yaml"))
    assert cv2.imread(str(tmp_path / "room_floor_plan.png")).std() > 20
    for too_small in ("7x4", "7x5"):
        status, _, error = actrec(*command, too_small)
        assert status == 2 and "a.jpg" in error and "not inner corners" in error


@pytest.mark.parametrize("shape", [(7, 5), (6, 6)])
def test_a_symmetric_chessboard_needs_a_mark_on_the_floor(shape, tmp_path):
    options = ImportOptions(board=Board(*shape, SQUARE_M))
    with pytest.raises(InputError, match="opposite sides"):
        import_rig(render_board_images(tmp_path, draw_chessboard(*shape)), options)
    assert_matches_room(
        import_rig(render_board_images(tmp_path, draw_chessboard(*shape), True), options).rig
    )


def test_one_image_gives_relative_poses_a_floor(tmp_path):
    _, image = render_board_images(tmp_path, draw_chessboard(7, 5), cameras=ROOM.cameras[1:2])
    poses = [np.eye(4) for _ in ROOM.cameras]
    for pose, camera in zip(poses, ROOM.cameras, strict=True):
        pose[:3] = np.column_stack([camera.rotation, camera.position])
    relative = map(apply_pose, ROOM.cameras, np.linalg.inv(poses[0]) @ poses)
    write_rig(Rig(tuple(relative)), tmp_path / "relative.yaml")
    paths = [tmp_path / "relative.yaml", image]
    assert not import_rig(paths[:1], ImportOptions()).has_floor
    assert_matches_room(import_rig(paths, ImportOptions(board=Board(7, 5, SQUARE_M))).rig)


def test_another_cameras_lens_or_no_board_is_refused(tmp_path):
    paths = render_board_images(tmp_path, draw_chessboard(8, 5), cameras=ROOM.cameras[:1])
    wrong_camera = replace(ROOM.cameras[0], matrix=[350, 0, 403, 0, 350, 297, 0, 0, 1])
    write_rig(Rig((wrong_camera,)), paths[0], poses=False)
    with pytest.raises(InputError, match="another camera's"):
        import_rig(paths, ImportOptions(board=Board(8, 5, SQUARE_M)))
    with pytest.raises(InputError, match=r"a\.jpg: . ArUco markers"):
        import_rig(paths, ImportOptions(board=Board(8, 5, SQUARE_M, True)))
