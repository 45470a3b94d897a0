"""Detecting the corners of a chessboard or a ChArUco board in a grey image."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.geometry.rig import Camera
from actrec_ros.geometry.triangulation import undistort_pixels

# Each smaller dictionary is a prefix of one of these.
_DICTIONARIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL")
_MIN_MARKER_COUNT = 6
# The floor is seen at a low angle, and the detectors need squares that look nearly square.
_STRETCH_FACTORS = ((1, 1), (1, 2), (1, 3), (1, 4), (1.5, 5), (2, 6))
_MAX_STRETCHED_PIXEL_COUNT = 10_000_000
_CHESSBOARD_DETECTORS = (
    (cv2.findChessboardCornersSB, 0),
    # Without the fast check, OpenCV 4.6 searches an image that has no such board for minutes.
    (cv2.findChessboardCorners, cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK),
)
_SUBPIXEL_CRITERIA = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 50, 0.005)


@dataclass(frozen=True)
class Board:
    """A printed board. `columns` and `rows` count squares, in either order."""

    columns: int
    rows: int
    square_m: float
    charuco: bool = False


class _LayoutFit(NamedTuple):
    """The centres of the squares whose markers fit a layout, its shape, and its homography."""

    squares: FloatArray
    shape: tuple[int, int]
    board_to_plane: FloatArray


def make_board_error(cause: str) -> InputError:
    """Return the error for an image from which the board gives no pose."""
    return InputError(cause, ErrorCode.INVALID_CALIBRATION)


def find_corners(
    board: Board, camera: Camera, image: ImageArray
) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Yield detections of the inner corners: `(n, 2)` squares from the centre, and `(n, 2)` pixels.

    A chessboard's detection may be rotated or mirrored, because its corners are identical.
    Raises `InputError` if a ChArUco board is not found in the `(height, width)` image.
    """
    if board.charuco:
        yield _find_charuco_corners(board, camera, image)
    else:
        yield from _find_chessboard_corners(board, image)


def _find_chessboard_corners(
    board: Board, image: ImageArray
) -> Iterator[tuple[FloatArray, FloatArray]]:
    inner_shape = (board.columns - 1, board.rows - 1)
    corners = np.stack(np.meshgrid(*map(np.arange, inner_shape)), axis=-1).reshape(-1, 2)
    for factors in _STRETCH_FACTORS:
        if image.size * np.prod(factors) > _MAX_STRETCHED_PIXEL_COUNT and factors != (1, 1):
            break
        resized = cv2.resize(image, None, None, factors[0], factors[1], cv2.INTER_CUBIC)
        stretched = np.asarray(resized, np.uint8)
        for detect, flags in _CHESSBOARD_DETECTORS:
            is_found, detected = detect(stretched, inner_shape, flags=flags)
            if is_found:
                grid = np.asarray(detected, np.float32).reshape(*inner_shape[::-1], 2)
                square_px = min(
                    np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1)
                )
                pixels = _refine_corners(stretched, grid, float(square_px) / 2.5)
                yield corners - corners.mean(axis=0), (pixels + 0.5) / factors - 0.5


def _refine_corners(image: ImageArray, pixels: FloatArray, radius_px: float) -> FloatArray:
    # OpenCV 5 rejects a corner outside the image.
    clipped = pixels.reshape(-1, 1, 2).clip(0, np.subtract(image.shape[::-1], 1))
    window = (max(2, int(radius_px)),) * 2
    initial = np.ascontiguousarray(clipped, np.float32)
    refined = cv2.cornerSubPix(image, initial, window, (-1, -1), _SUBPIXEL_CRITERIA)
    return np.asarray(refined, np.float32).reshape(-1, 2)


def _find_charuco_corners(
    board: Board, camera: Camera, image: ImageArray
) -> tuple[FloatArray, FloatArray]:
    """Use the markers' centres, which needs neither their size nor OpenCV's board classes.

    Those classes changed their layout in OpenCV 4.6 and their interface in 4.7.
    """
    if not hasattr(cv2, "aruco"):
        raise InputError(
            "this OpenCV has no ArUco module; install 4.7 or later", ErrorCode.MISSING_PACKAGE
        )
    markers = max((_detect_markers(image, name) for name in _DICTIONARIES), key=len)
    if len(markers) < _MIN_MARKER_COUNT:
        raise make_board_error(
            f"{len(markers)} ArUco markers can be read in it, and {_MIN_MARKER_COUNT} are needed; "
            "use a larger board or a sharper image"
        )
    centres = {
        marker_id: undistort_pixels(camera, quad).mean(axis=0)
        for marker_id, quad in markers.items()
    }
    shapes = ((board.columns, board.rows), (board.rows, board.columns))
    fits = [_fit_layout(centres, shape, parity) for shape in shapes for parity in (0, 1)]
    fit = max(fits, key=lambda fit: len(fit.squares))
    if len(fit.squares) < max(_MIN_MARKER_COUNT, 0.8 * len(markers)):
        raise make_board_error(
            f"its markers are not those of {board.columns} x {board.rows} squares"
        )

    # Only a corner between two detected markers is certainly not occluded.
    square_corners = (fit.squares[:, None] + list(product((-0.5, 0.5), repeat=2))).reshape(-1, 2)
    corners, marker_counts = np.unique(square_corners, axis=0, return_counts=True)
    corners = corners[marker_counts == 2]
    if len(corners) < _MIN_MARKER_COUNT or np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise make_board_error("too little of the board is in view")
    rays = np.column_stack([corners, np.ones(len(corners))]) @ fit.board_to_plane.T
    points = rays / rays[:, 2:] @ camera.rotation.T + camera.position
    if not camera.is_visible(points).all():
        raise make_board_error(
            "the board extends past the part of the image that the lens model fits"
        )
    marker_sides_px = [
        np.linalg.norm(quad - np.roll(quad, 1, 0), axis=1).min() for quad in markers.values()
    ]
    radius_px = float(np.median(marker_sides_px)) / 6  # stays clear of the markers
    pixels = _refine_corners(image, camera.project(points)[0], radius_px)
    return (corners - np.divide(fit.shape, 2)) * (1, -1), pixels


def _detect_markers(image: ImageArray, dictionary_name: str) -> dict[int, FloatArray]:
    """Return each marker's `(4, 2)` corner pixels by id."""
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{dictionary_name}"))
    if hasattr(cv2.aruco, "ArucoDetector"):
        quads, ids, _ = cv2.aruco.ArucoDetector(dictionary).detectMarkers(image)
    else:  # before OpenCV 4.7
        quads, ids, _ = cv2.aruco.detectMarkers(image, dictionary)  # type: ignore[attr-defined]
    return {int(ids.flat[index]): quad[0] for index, quad in enumerate(quads)}


def _fit_layout(centres: dict[int, FloatArray], shape: tuple[int, int], parity: int) -> _LayoutFit:
    """Fit a board of `shape` whose markers are on the squares where x + y has `parity`."""
    columns, rows = shape
    marker_squares = [
        (x + 0.5, y + 0.5) for y in range(rows) for x in range(columns) if (x + y) % 2 == parity
    ]
    marker_ids = [marker_id for marker_id in centres if marker_id < len(marker_squares)]
    squares = np.array([marker_squares[marker_id] for marker_id in marker_ids])
    if len(marker_ids) >= _MIN_MARKER_COUNT:
        observed = np.array([centres[marker_id] for marker_id in marker_ids])
        plane_to_board, inliers = cv2.findHomography(observed, squares, cv2.RANSAC, 0.2)
        if plane_to_board is not None:
            board_to_plane = np.linalg.pinv(np.asarray(plane_to_board, float))
            return _LayoutFit(squares[inliers.ravel() > 0], shape, board_to_plane)
    return _LayoutFit(squares[:0], shape, np.eye(3))
