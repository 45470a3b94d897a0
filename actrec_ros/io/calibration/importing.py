"""From calibration files, and optionally images of a board, to a rig or to one camera."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.installation import format_actrec_command
from actrec_ros.geometry.camera_view import CameraView
from actrec_ros.geometry.lens import FISHEYE
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.io.calibration import floor
from actrec_ros.io.calibration.board import apply_pose, estimate_poses_from_board
from actrec_ros.io.calibration.corners import Board
from actrec_ros.io.calibration.documents import make_calibration_error
from actrec_ros.io.calibration.formats import (
    CameraCalibration,
    make_rigid_transform,
    read_calibrations,
)
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.recording_types import IMAGE_SUFFIXES, is_video
from actrec_ros.skeleton.sizes import METRES_PER_UNIT

logger = logging.getLogger(__name__)

# How far the principal point may be from the image's centre, as a fraction of each side.
_MAX_PRINCIPAL_POINT_OFFSET = 0.25
_MAX_FOOTAGE_PRINCIPAL_POINT_OFFSET = 0.06  # for a size that is taken from neighbouring footage


@dataclass(frozen=True)
class ImportOptions:
    """What the user states and the files may not. A value of None is inferred from the files."""

    unit: str | None = None
    up: str | None = None
    origin_height_m: float | None = None
    size: tuple[int, int] | None = None
    fisheye: bool | None = None
    board: Board | None = None


@dataclass(frozen=True)
class ImportResult:
    """A rig, which parts of it are known, and a sentence for each value that was inferred."""

    rig: Rig
    has_poses: bool
    has_floor: bool
    inferences: tuple[str, ...]


def import_rig(paths: Sequence[Path], options: ImportOptions) -> ImportResult:
    """Make one rig of calibration files and board images, each image named after its camera.

    Raises:
        InputError: If a file is invalid, or leaves a value ambiguous that `options` do not state.
    """
    image_paths = [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]
    if len(image_paths) == len(paths):
        raise InputError(
            f"{paths[0]}: give the cameras' calibration files beside the images",
            ErrorCode.INVALID_ARGUMENT,
        )
    calibrations = read_calibrations([path for path in paths if path not in image_paths])
    board_images = _assign_board_images(image_paths, calibrations, options.board)
    importer = _Importer(options, board_images)
    calibrations = importer.drop_cameras_without_pose(calibrations)
    cameras = [importer.create_camera(calibration) for calibration in calibrations]
    board_poses = {}
    if options.board:
        board_poses = estimate_poses_from_board(
            options.board,
            {
                camera: board_images[camera.name]
                for camera in cameras
                if camera.name in board_images
            },
        )
    poses, has_floor = importer.resolve_poses(calibrations, board_poses)
    if poses:
        for calibration in calibrations:
            if calibration.name not in poses:
                raise InputError(
                    f"{calibration.path}: camera {calibration.name} has no pose; give its image of "
                    f"a board on the floor as {calibration.name}.png",
                    ErrorCode.UNCALIBRATED_CAMERA,
                )
        cameras = [apply_pose(camera, poses[camera.name]) for camera in cameras]
    rig = Rig(tuple(cameras), "calibration" if poses and not has_floor else "room")
    return ImportResult(rig, bool(poses), has_floor, tuple(dict.fromkeys(importer.inferences)))


def make_camera_view(
    options: ReadOptions, image_size: tuple[int, int] | None, name: str = ""
) -> CameraView | None:
    """Return the camera that `options` describe, or None if they give no intrinsics.

    `image_size` is the recording's width and height, if known; `name` is as in `read_camera_view`.
    Raises `InputError` for invalid intrinsics, or for a field of view without an image size.
    """
    if options.camera_info:
        return read_camera_view(Path(options.camera_info), image_size, name)
    if not options.horizontal_fov:
        return None
    if image_size is None:
        raise InputError(
            "--horizontal-fov needs the image size, which this recording does not state. Give the "
            "camera's calibration file with --camera-info.",
            ErrorCode.UNCALIBRATED_CAMERA,
        )
    return CameraView.from_horizontal_fov(options.horizontal_fov, *image_size)


def read_camera_view(
    path: Path, image_size: tuple[int, int] | None = None, name: str = ""
) -> CameraView:
    """Read one camera from a calibration file of any format, with its pose if that has a floor.

    The intrinsics are scaled to `image_size`. Of several cameras in the file, the one called
    `name` is used. Raises `InputError` if the file is invalid or does not fit `image_size`.
    """
    calibrations = read_calibrations([path])
    matches = [camera for camera in calibrations if len(calibrations) == 1 or camera.name == name]
    if not matches:
        names = ", ".join(calibration.name for calibration in calibrations)
        raise InputError(
            f"{path}: it has several cameras ({names}). Give a file of one camera, or name the "
            "recording after its camera.",
            ErrorCode.AMBIGUOUS_INPUT,
        )
    importer = _Importer(ImportOptions(size=image_size), {})
    advice = f"Those are options of `{format_actrec_command('rig')}`, whose output is read too."
    try:
        view = CameraView(importer.create_camera(matches[0]))
    except InputError as error:
        if error.code is not ErrorCode.AMBIGUOUS_INPUT:
            raise
        raise InputError(f"{error}. {advice}", error.code) from None
    try:
        poses, has_floor = importer.resolve_poses(calibrations, {})
        if has_floor and view.camera.name in poses:
            view = CameraView(apply_pose(view.camera, poses[view.camera.name]), "room", True)
    except InputError as error:
        log_warning(logger, error.code, "The camera's pose is not used. %s. %s", error, advice)
    try:
        return view.resize(*image_size) if image_size else view
    except InputError as error:
        raise error.with_prefix(path) from None


def _assign_board_images(
    image_paths: list[Path], calibrations: list[CameraCalibration], board: Board | None
) -> dict[str, Path]:
    """Return each camera's image, which is named after the camera or its calibration file."""
    if image_paths and not board:
        raise InputError(
            f"{image_paths[0]}: say which board it shows, with --chessboard or --charuco",
            ErrorCode.INVALID_ARGUMENT,
        )
    if board and not image_paths:
        raise InputError(
            f"{calibrations[0].path}: add each camera's image of the board",
            ErrorCode.INVALID_ARGUMENT,
        )
    names = [calibration.name for calibration in calibrations]
    stems = [calibration.path.stem for calibration in calibrations]
    names_by_stem = {name: name for name in names}
    names_by_stem |= {
        stem: name for stem, name in zip(stems, names, strict=True) if stems.count(stem) == 1
    }
    board_images: dict[str, Path] = {}
    for path in image_paths:
        name = names_by_stem.get(path.stem) or names_by_stem.get(path.resolve().parent.name)
        if name is None or name in board_images:
            raise InputError(
                f"{path}: give one image for each camera, named after it: {', '.join(names)}",
                ErrorCode.INVALID_ARGUMENT,
            )
        board_images[name] = path
    return board_images


class _Importer:
    """Resolves what the files leave unstated, and records each inference as a sentence."""

    def __init__(self, options: ImportOptions, board_images: dict[str, Path]) -> None:
        self._options = options
        self._board_images = board_images
        self.inferences: list[str] = []

    def drop_cameras_without_pose(
        self, calibrations: list[CameraCalibration]
    ) -> list[CameraCalibration]:
        """Drop the cameras that a file with poses has none for, unless they have a board image."""
        dropped_names = [
            calibration.name
            for calibration in calibrations
            if calibration.is_pose_missing and calibration.name not in self._board_images
        ]
        if dropped_names:
            self.inferences.append(
                f"Left out, as they have intrinsics but no pose: {', '.join(dropped_names)}."
            )
        return [
            calibration for calibration in calibrations if calibration.name not in dropped_names
        ]

    def create_camera(self, calibration: CameraCalibration) -> Camera:
        """Return the camera with its intrinsics and the identity pose."""
        if calibration.model is None and self._options.fisheye is None:
            raise InputError(
                f"{calibration.path}: four distortion coefficients could be a fisheye's or a "
                "pinhole's; say --fisheye or --pinhole",
                ErrorCode.AMBIGUOUS_INPUT,
            )
        model = calibration.model or (FISHEYE if self._options.fisheye else "plumb_bob")
        size = self._options.size if calibration.size is None else calibration.size
        width, height = map(round, self._infer_size(calibration) if size is None else size)
        try:
            camera = Camera(
                calibration.name, width, height, calibration.matrix, model, calibration.distortion
            )
        except InputError as error:
            raise error.with_prefix(calibration.path) from None
        if (
            _compute_principal_point_offset(calibration, (width, height))
            >= _MAX_PRINCIPAL_POINT_OFFSET
        ):
            raise InputError(
                f"{calibration.path}: camera {camera.name}'s principal point is far from the "
                f"centre of a {width} x {height} image, so it was calibrated at another size",
                ErrorCode.WRONG_IMAGE_SIZE,
            )
        return camera

    def resolve_poses(
        self, calibrations: list[CameraCalibration], board_poses: dict[str, FloatArray]
    ) -> tuple[dict[str, FloatArray], bool]:
        """Return the known poses in metres by camera name, and whether their floor is at z = 0."""
        posed = [calibration for calibration in calibrations if calibration.pose is not None]
        if all(calibration.name in board_poses for calibration in posed):
            return board_poses, bool(board_poses)
        poses = self._convert_to_metres(posed)
        names = [calibration.name for calibration in posed]
        if not board_poses:
            world_to_room = self._infer_world_to_room(posed[0], poses)
        elif anchor := next((name for name in names if name in board_poses), None):
            world_to_room = board_poses[anchor] @ np.linalg.inv(poses[names.index(anchor)])
        else:
            raise InputError(
                f"{posed[0].path}: none of its cameras has an image of the board",
                ErrorCode.INVALID_ARGUMENT,
            )
        if world_to_room is not None:
            poses = world_to_room @ poses
        return dict(zip(names, poses, strict=True)) | board_poses, world_to_room is not None

    def _infer_size(self, calibration: CameraCalibration) -> tuple[int, int]:
        principal_point = calibration.matrix[[2, 5]]
        if not (principal_point % 0.5).any():  # not estimated, but fixed at the centre
            self.inferences.append(
                "The image size follows from a principal point fixed at the centre."
            )
            width, height = 2 * np.ceil(principal_point)
            return int(width), int(height)
        for path in self._list_footage(calibration):
            size = _read_frame_size(path)
            # The footage may have been resized since the calibration.
            if size and (
                _compute_principal_point_offset(calibration, size)
                < _MAX_FOOTAGE_PRINCIPAL_POINT_OFFSET
            ):
                self.inferences.append(f"Camera {calibration.name}'s image size is that of {path}.")
                return size
        raise InputError(
            f"{calibration.path}: the file does not state the image size; give it as --size "
            "WIDTHxHEIGHT",
            ErrorCode.AMBIGUOUS_INPUT,
        )

    def _list_footage(self, calibration: CameraCalibration) -> list[Path]:
        """Return the board image, and files named after the camera near its calibration file."""
        directory = calibration.path.resolve().parent
        board_image = self._board_images.get(calibration.name)
        footage = [board_image] if board_image else []
        for path in (*sorted(directory.iterdir()), *sorted(directory.parent.iterdir())):
            if path.stem == calibration.name:
                footage += sorted(path.iterdir())[:1] if path.is_dir() else [path]
        return footage

    def _convert_to_metres(self, calibrations: list[CameraCalibration]) -> FloatArray:
        first = calibrations[0]
        for calibration in calibrations:
            if (calibration.units, calibration.has_floor) != (first.units, first.has_floor):
                raise make_calibration_error(
                    calibration.path,
                    f"its poses share no origin with those of {first.path}; add each camera's "
                    "image of a board on the floor",
                )
        poses = np.array([calibration.pose for calibration in calibrations])
        unit = self._options.unit or floor.infer_unit(poses, first.units)
        if unit is None:
            raise InputError(
                f"{first.path}: the cameras and the origin span {floor.compute_span(poses):.4g} "
                "units, which leaves the unit ambiguous; say --units m, cm or mm",
                ErrorCode.AMBIGUOUS_INPUT,
            )
        poses[:, :3, 3] *= METRES_PER_UNIT[unit]
        if not self._options.unit and len(first.units) > 1:
            self.inferences.append(
                f"The unit is {unit}: the cameras and the origin span "
                f"{floor.compute_span(poses):.2f} m."
            )
        return poses

    def _infer_world_to_room(
        self, calibration: CameraCalibration, poses: FloatArray
    ) -> FloatArray | None:
        """Return the transform from the file's world to the room, or None if it has no floor."""
        options = self._options
        if floor.is_origin_at_camera(poses) and options.origin_height_m is None:
            if options.up:
                raise InputError(
                    f"{calibration.path}: its origin is at a camera; add --origin-height",
                    ErrorCode.AMBIGUOUS_INPUT,
                )
            return None
        up = options.up or ("z" if calibration.has_floor else floor.infer_up_axis(poses))
        if up is None:
            raise InputError(
                f"{calibration.path}: the poses leave the up axis ambiguous; say --up with one of "
                f"{', '.join(floor.UP_AXIS_ROTATIONS)}, or add an image of a board on the floor",
                ErrorCode.AMBIGUOUS_INPUT,
            )
        origin = np.array([0, 0, options.origin_height_m or 0.0])
        world_to_room = make_rigid_transform(floor.UP_AXIS_ROTATIONS[up], origin)
        heights_m = (world_to_room @ poses)[:, 2, 3]
        is_floor_assumed = options.origin_height_m is None and not calibration.has_floor
        is_too_low = (
            is_floor_assumed and not options.up and not floor.has_mounting_heights(heights_m)
        )
        if heights_m.min() <= 0 or is_too_low:
            relation = "below" if heights_m.min() <= 0 else "barely above"
            raise InputError(
                f"{calibration.path}: with {up} up, a camera is {relation} the floor. If the "
                "origin is not on the floor, give its height in metres with --origin-height; else "
                "say --up",
                ErrorCode.AMBIGUOUS_INPUT,
            )
        if not options.up and not calibration.has_floor:
            self.inferences.append(f"Up is {up}: only along it are the cameras upright.")
        if is_floor_assumed:
            self.inferences.append(
                "The origin is taken to be on the floor; if it is not, give --origin-height."
            )
        return world_to_room


def _compute_principal_point_offset(calibration: CameraCalibration, size: tuple[int, int]) -> float:
    return float(np.abs(calibration.matrix[[2, 5]] / size - 0.5).max())


def _read_frame_size(path: Path) -> tuple[int, int] | None:
    """Return the width and height of an image or a video, or None if it cannot be read."""
    try:
        if path.suffix.lower() in IMAGE_SUFFIXES:
            with Image.open(path) as image:
                return image.size
        if is_video(path):
            from actrec_ros.io.video.decoding import VideoReader

            return VideoReader(path).size
    except (OSError, InputError, Image.DecompressionBombError):
        pass
    return None
