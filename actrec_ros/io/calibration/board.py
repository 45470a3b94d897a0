"""Camera poses from images of one board that lies on the floor."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.geometry.rig import Camera
from actrec_ros.geometry.triangulation import undistort_pixels
from actrec_ros.io.calibration.corners import Board, find_corners, make_board_error
from actrec_ros.io.calibration.formats import make_rigid_transform
from actrec_ros.io.messages.images import decode_image_file

_MAX_RMS_ERROR_PX = 1.0  # in an image 640 pixels wide
_CELLS_PER_SQUARE = 8
_MIN_MARK_CONTRAST = 15.0  # grey levels
_MIN_MARK_CORRELATION = 0.6


class _PoseFit(NamedTuple):
    rms_error_px: float
    pose: FloatArray
    errors_px: FloatArray  # of each corner


def apply_pose(camera: Camera, pose: FloatArray) -> Camera:
    """Return the camera with a `(4, 4)` pose of its optical frame, in metres."""
    orientation = Rotation.from_matrix(pose[:3, :3]).as_quat()
    return replace(camera, position=pose[:3, 3], orientation=orientation)


def estimate_poses_from_board(
    board: Board, image_paths: Mapping[Camera, Path]
) -> dict[str, FloatArray]:
    """Return each camera's `(4, 4)` pose by name, in metres from the board's centre.

    Raises:
        InputError: If an image does not determine its camera's pose.
    """
    poses = {}
    floor_maps = {}
    for camera, path in image_paths.items():
        try:
            image = _read_grey_image(path)
            height, width = image.shape
            if mismatch := camera.describe_size_mismatch(width, height):
                raise InputError(mismatch, ErrorCode.WRONG_IMAGE_SIZE)
            resized_camera = camera.resize(width, height)
            poses[camera.name] = _estimate_pose(board, resized_camera, image)
            if not board.charuco:
                posed_camera = apply_pose(resized_camera, poses[camera.name])
                floor_maps[camera.name] = _rectify_floor(board, posed_camera, image)
                _check_board_extent(board, floor_maps[camera.name])
        except InputError as error:
            raise error.with_prefix(path) from None
    for name, quarter_turns in _resolve_board_symmetry(board, floor_maps).items():
        rotation = Rotation.from_euler("z", 90 * quarter_turns, degrees=True).as_matrix()
        poses[name] = make_rigid_transform(rotation, np.zeros(3)) @ poses[name]
    return poses


def _read_grey_image(path: Path) -> ImageArray:
    image = decode_image_file(np.fromfile(path, np.uint8))
    return (
        image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)
    )


def _estimate_pose(board: Board, camera: Camera, image: ImageArray) -> FloatArray:
    last_error = make_board_error(
        f"no chessboard of {board.columns} x {board.rows} squares is in it; count squares, "
        "not inner corners, and show the whole board, large and without glare"
    )
    for corners, pixels in find_corners(board, camera, image):
        try:
            return _solve_pose(camera, corners * board.square_m, pixels)
        except InputError as error:
            last_error = error
    raise last_error


def _solve_pose(camera: Camera, corners_m: FloatArray, pixels: FloatArray) -> FloatArray:
    points = np.column_stack([corners_m, np.zeros(len(corners_m))])
    errors_px = _fit_planar_poses(camera, points, pixels)[0].errors_px
    is_inlier = errors_px <= 2.5 * np.median(errors_px)  # blur displaces a few corners
    best, second = _fit_planar_poses(camera, points[is_inlier], pixels[is_inlier])
    if best.rms_error_px > _MAX_RMS_ERROR_PX * max(1, camera.width / 640):
        raise make_board_error(
            f"the board's corners have a reprojection error of {best.rms_error_px:.1f} pixels in "
            f"camera {camera.name}; the intrinsics are another camera's, the board is not flat, or "
            "it has other squares than were given (count squares, not inner corners)"
        )
    separation_m = np.linalg.norm(best.pose[:3, 3] - second.pose[:3, 3])
    if second.rms_error_px < 1.5 * best.rms_error_px and separation_m > 0.1:
        raise make_board_error(
            "the board is too small in it to determine its tilt; use a larger one"
        )
    return best.pose if best.pose[2, 3] > 0 else np.diag([1.0, -1, -1, 1]) @ best.pose


def _fit_planar_poses(camera: Camera, points: FloatArray, pixels: FloatArray) -> list[_PoseFit]:
    """Return the two poses that a planar target admits, best first."""
    problem = (points, undistort_pixels(camera, pixels), np.eye(3), np.zeros(4))
    _, rotation_vectors, translations, _ = cv2.solvePnPGeneric(*problem, flags=cv2.SOLVEPNP_IPPE)
    fits = []
    for initial_solution in zip(rotation_vectors, translations, strict=True):
        rotation_vector, translation = cv2.solvePnPRefineLM(*problem, *initial_solution)
        rotation = Rotation.from_rotvec(np.ravel(rotation_vector)).as_matrix()
        pose = np.linalg.inv(make_rigid_transform(rotation, np.asarray(translation, float)))
        errors_px = np.linalg.norm(apply_pose(camera, pose).project(points)[0] - pixels, axis=1)
        fits.append(_PoseFit(float(np.sqrt(np.mean(errors_px**2))), pose, errors_px))
    if len(fits) < 2:
        raise make_board_error("too little of the board is in view")
    return sorted(fits, key=lambda fit: fit.rms_error_px)


def _make_floor_grid(board: Board) -> tuple[FloatArray, FloatArray]:
    """Return x and y, in squares, of each cell of the board and of the floor around it."""
    radius = max(board.columns, board.rows) + 2
    coordinates = (np.arange(2 * radius * _CELLS_PER_SQUARE) + 0.5) / _CELLS_PER_SQUARE - radius
    x, y = np.meshgrid(coordinates, coordinates, indexing="ij")
    return x, y


def _rectify_floor(board: Board, camera: Camera, image: ImageArray) -> FloatArray:
    """Return the image resampled on the floor grid, NaN where the camera does not see it."""
    x, y = _make_floor_grid(board)
    points = np.stack([x, y, 0 * x], axis=-1) * board.square_m
    is_visible = camera.is_visible(points)
    pixels = np.where(is_visible[..., None], camera.project(points)[0], 0).astype(np.float32)
    resampled = cv2.remap(image, pixels[..., 0], pixels[..., 1], cv2.INTER_LINEAR)
    return np.where(is_visible, resampled, np.nan)


def _make_chessboard_pattern(board: Board) -> FloatArray:
    """Return the chessboard's colours as 1 and -1, continued over the whole floor grid."""
    x, y = _make_floor_grid(board)
    return np.asarray((np.floor(x + board.columns / 2) + np.floor(y + board.rows / 2)) % 2 * 2 - 1)


def _check_board_extent(board: Board, floor_map: FloatArray) -> None:
    """Raise if the pattern continues past `board`: each camera could detect another part of it."""
    x, y = _make_floor_grid(board)
    excess_x = np.abs(x) - board.columns / 2
    excess_y = np.abs(y) - board.rows / 2
    is_on_board = (excess_x < 0) & (excess_y < 0)
    centred = floor_map - np.nanmean(floor_map[is_on_board])
    correlation = np.nan_to_num(centred * _make_chessboard_pattern(board))
    for coordinate, excess, other_excess in ((x, excess_x, excess_y), (y, excess_y, excess_x)):
        for is_on_side in (coordinate < 0, coordinate > 0):
            is_next_row = is_on_side & (excess > 0) & (excess < 1) & (other_excess < 0)
            if correlation[is_next_row].mean() / correlation[is_on_board].mean() > 0.6:
                raise make_board_error(
                    f"the chessboard in it has more than {board.columns} x {board.rows} squares; "
                    "count squares, not inner corners"
                )


def _resolve_board_symmetry(board: Board, floor_maps: dict[str, FloatArray]) -> dict[str, int]:
    """Return the quarter turns by camera that make all their chessboard frames agree."""
    x, y = _make_floor_grid(board)
    excess = np.maximum(np.abs(x) - board.columns / 2, np.abs(y) - board.rows / 2)
    if (board.columns + board.rows) % 2:  # half a turn swaps black and white
        pattern = _make_chessboard_pattern(board)
        return {
            name: 2 * int(np.nansum((floor_map * pattern)[excess < 0]) < 0)
            for name, floor_map in floor_maps.items()
        }

    # Otherwise only marks on the floor break the symmetry. The board is masked, as it shows glare.
    symmetries = (0, 1, 2, 3) if board.columns == board.rows else (0, 2)
    marks = {
        name: _extract_marks(np.where(excess > 0.5, floor_map, np.nan), symmetries)
        for name, floor_map in floor_maps.items()
    }
    resolved = dict.fromkeys(list(marks)[:1], 0)
    while unresolved := [name for name in marks if name not in resolved]:
        references = [np.rot90(marks[name], turns) for name, turns in resolved.items()]
        correlation, name, turns = max(
            (_compute_correlation(np.rot90(marks[name], turns), reference), name, turns)
            for name in unresolved
            for turns in symmetries
            for reference in references
        )
        if correlation < _MIN_MARK_CORRELATION:
            raise InputError(
                f"camera {name}: a chessboard of {board.columns} x {board.rows} squares looks the "
                "same from opposite sides, and so does the floor around it. Lay a sheet that "
                "differs from the floor flat beside one corner, where all cameras see it, and "
                "take the images again",
                ErrorCode.AMBIGUOUS_INPUT,
            )
        resolved[name] = turns
    return resolved


def _extract_marks(floor_map: FloatArray, symmetries: tuple[int, ...]) -> FloatArray:
    """Keep asymmetric, high-contrast detail, which excludes lighting, noise and the margin."""
    detail = np.where(
        np.isfinite(floor_map), _blur(floor_map, 0.25) - _blur(floor_map, 3.0), np.nan
    )
    symmetric_detail = np.mean([np.rot90(detail, turns) for turns in symmetries], axis=0)
    marks = np.nan_to_num(detail - symmetric_detail)
    return np.asarray(marks - np.clip(marks, -_MIN_MARK_CONTRAST, _MIN_MARK_CONTRAST))


def _blur(floor_map: FloatArray, sigma_squares: float) -> FloatArray:
    """Apply a Gaussian blur that ignores NaN."""
    sigma = sigma_squares * _CELLS_PER_SQUARE
    total = cv2.GaussianBlur(np.nan_to_num(floor_map), (0, 0), sigma)
    weight = cv2.GaussianBlur(np.isfinite(floor_map).astype(float), (0, 0), sigma)
    return np.asarray(total / np.maximum(weight, 1e-9), float)


def _compute_correlation(first: FloatArray, second: FloatArray) -> float:
    # The lower bound on the norms keeps a few isolated cells from counting as a mark.
    min_norm = _MIN_MARK_CONTRAST * _CELLS_PER_SQUARE / 2
    norms = [max(float(np.linalg.norm(marks)), min_norm) for marks in (first, second)]
    return float((first * second).sum() / np.prod(norms))
