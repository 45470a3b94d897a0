"""The cameras in each tool's calibration file, in the file's own units and axes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.linalg import rq
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.limits import MAX_CAMERAS
from actrec_ros.geometry.lens import FISHEYE
from actrec_ros.geometry.rig import QUATERNION_NORM_TOLERANCE
from actrec_ros.io.calibration.documents import Section, make_calibration_error, read_document
from actrec_ros.io.messages.camera_info import create_camera
from actrec_ros.io.messages.transforms import RigidTransform

_MATRIX_KEYS = ("camera_matrix", "intrinsic_matrix", "intrinsics", "K", "mtx")
_DISTORTION_KEYS = (
    "distortion_coefficients",
    "distortion_coeffs",
    "dist_coeffs",
    "dist",
    "D",
    "distCoef",
)
_ROTATION_KEYS = ("rotation_vector", "rotation_values", "rotation_matrix", "rotation", "rvec", "R")
_TRANSLATION_KEYS = ("translation_vector", "translation_values", "translation", "tvec", "T")
_PROJECTION_KEYS = ("projection_matrix", "projection", "P")
_OPENCV_COEFFICIENT_COUNTS = (4, 5, 8, 12, 14)
_KALIBR_MODELS = {"radtan": "plumb_bob", "none": "plumb_bob", FISHEYE: FISHEYE}


@dataclass(frozen=True)
class CameraCalibration:
    """One camera of a file.

    Attributes:
        matrix: The `(9,)` camera matrix, row by row.
        model: None where four coefficients could be a pinhole's or a fisheye's.
        size: `(2,)` width and height, if the file has them.
        pose: `(4, 4)`, from the optical frame to the file's world frame.
        units: The length units that the format allows.
        has_floor: Whether the format has its floor at z = 0.
        is_pose_missing: Whether the file has poses, but none for this camera.
    """

    path: Path
    name: str
    matrix: FloatArray
    model: str | None
    distortion: FloatArray
    size: FloatArray | None = None
    pose: FloatArray | None = None
    units: tuple[str, ...] = ("m", "cm", "mm")
    has_floor: bool = False
    is_pose_missing: bool = False


def read_calibrations(paths: Sequence[Path]) -> list[CameraCalibration]:
    """Return the cameras of all the files, with unique names. Raises `InputError`."""
    documents = {path: read_document(path) for path in paths}
    easymocap_documents = [document for document in documents.values() if document.has("names")]
    extrinsics = [document for document in easymocap_documents if _has_prefix(document, "T_")]
    cameras: list[CameraCalibration] = []
    for path, document in documents.items():
        if not document.has("names"):
            cameras += _parse_cameras(path, document)
        elif _has_prefix(document, "K_"):
            cameras += _flag_missing_poses(list(_parse_easymocap(path, document, extrinsics)))
        elif len(easymocap_documents) == 1:
            raise make_calibration_error(
                path, "EasyMocap's intrinsics are in intri.yml; give it too"
            )
    if not 1 <= len(cameras) <= MAX_CAMERAS:
        cause = f"a rig has 1 to {MAX_CAMERAS} cameras, not {len(cameras)}"
        raise make_calibration_error(paths[0], cause)
    return _make_names_unique(cameras)


def make_rigid_transform(rotation: FloatArray, translation: FloatArray) -> FloatArray:
    """Return the `(4, 4)` matrix of a `(3, 3)` rotation followed by a `(3,)` translation."""
    return np.vstack([np.column_stack([rotation, translation]), [0, 0, 0, 1]])


def _has_prefix(document: Section, prefix: str) -> bool:
    return any(key.startswith(prefix) for key in document.values)


def _parse_cameras(path: Path, document: Section) -> list[CameraCalibration]:
    sections = document.get_sections()
    if isinstance(document.values.get("cameras"), dict | list):
        sections = document.get_entries("cameras")
        if not any(section.has("matrix") for section in sections.values()):
            return [
                _parse_rig_camera(path, section.get_text("name") or name, section)
                for name, section in sections.items()
            ]
        # Caliscope numbers its cameras, and names their videos cam_0 and so on.
        sections = {f"cam_{key}" if key.isdecimal() else key: sections[key] for key in sections}
    if chain := {
        name: section for name, section in sections.items() if section.has("camera_model")
    }:
        return list(_parse_kalibr(path, chain))
    if any(section.has("matrix") for section in sections.values()):
        return _flag_missing_poses(
            [
                _parse_anipose(path, name, section)
                for name, section in sections.items()
                if section.has("matrix") and section.get_text("ignore").lower() != "true"
            ]
        )
    if document.has("k") and document.has("width") and document.has("p"):
        return [_parse_camera_info(path, document)]
    if document.has(*_MATRIX_KEYS, *_PROJECTION_KEYS):
        return [_parse_single_camera(path, document.get_text("camera_name") or path.stem, document)]
    raise make_calibration_error(
        path,
        "no camera matrix; this is not a ROS camera_info, OpenCV, Kalibr, anipose, Pose2Sim, "
        "Caliscope, EasyMocap or rig file, nor a 3 x 4 projection matrix",
    )


def _flag_missing_poses(cameras: list[CameraCalibration]) -> list[CameraCalibration]:
    has_poses = any(camera.pose is not None for camera in cameras)
    return [
        replace(camera, is_pose_missing=has_poses and camera.pose is None) for camera in cameras
    ]


def _parse_camera_info(path: Path, section: Section) -> CameraCalibration:
    """Parse a saved `CameraInfo` message, whose `r` rectifies the image and is no pose."""
    roi = section.get_sections().get("roi", Section({}, section.location))
    info = SimpleNamespace(
        k=section.get_numbers("k", counts=(9,)),
        d=section.get_numbers("d", counts=(0, 4, 5, 8)),
        p=np.zeros(12),
        distortion_model=section.get_text("distortion_model", "plumb_bob"),
        roi=SimpleNamespace(**_get_integers(roi, ("x_offset", "y_offset", "width", "height"))),
        **_get_integers(section, ("width", "height", "binning_x", "binning_y")),
    )
    try:
        camera = create_camera(path.stem, info, RigidTransform())
    except InputError as error:
        raise error.with_prefix(path) from None
    return CameraCalibration(
        path,
        camera.name,
        camera.matrix.ravel(),
        camera.distortion_model,
        camera.distortion,
        np.array([camera.width, camera.height]),
    )


def _get_integers(section: Section, keys: Sequence[str]) -> dict[str, int]:
    return {
        key: int(section.get_numbers(key, counts=(1,))[0]) if section.has(key) else 0
        for key in keys
    }


def _get_size(section: Section, width_key: str, height_key: str) -> FloatArray:
    return np.concatenate(
        [section.get_numbers(key, counts=(1,)) for key in (width_key, height_key)]
    )


def _parse_single_camera(path: Path, name: str, section: Section) -> CameraCalibration:
    """Parse ROS's camera_info, or OpenCV's FileStorage under the keys that its users choose."""
    model = section.get_text("distortion_model").lower() or None
    if section.has("fisheye_model"):
        model = FISHEYE if section.get_text("fisheye_model") == "1" else "plumb_bob"
    size = None
    if section.has("image_width", "image_height"):
        size = _get_size(section, "image_width", "image_height")
    elif section.has("width", "height"):
        size = _get_size(section, "width", "height")
    elif section.has("image_size", "resolution"):
        size = section.get_numbers("image_size", "resolution", counts=(2,))
    pose = None
    if section.has(*_PROJECTION_KEYS) and not section.has(*_MATRIX_KEYS):
        matrix, pose = _decompose_projection(section)
    else:
        matrix = section.get_numbers(*_MATRIX_KEYS, counts=(9,))
        if section.has(*_ROTATION_KEYS, *_TRANSLATION_KEYS):
            pose = _parse_pose(section, _ROTATION_KEYS, _TRANSLATION_KEYS)
    distortion: FloatArray = np.zeros(0)
    if section.has(*_MATRIX_KEYS, *_DISTORTION_KEYS):
        distortion = section.get_numbers(*_DISTORTION_KEYS, counts=(0, *_OPENCV_COEFFICIENT_COUNTS))
    model, distortion = _normalize_distortion(section, model, distortion)
    return CameraCalibration(path, name, matrix, model, distortion, size, pose)


def _decompose_projection(section: Section) -> tuple[FloatArray, FloatArray]:
    """Return the camera matrix and the pose in a projection matrix of any scale and sign."""
    projection = section.get_numbers(*_PROJECTION_KEYS, counts=(12,)).reshape(3, 4)
    if np.linalg.matrix_rank(projection[:, :3]) < 3:
        raise make_calibration_error(section.location, "the 3 x 4 projection matrix is singular")
    projection = projection * np.sign(np.linalg.det(projection[:, :3]))
    matrix, rotation = rq(projection[:, :3])
    signs = np.sign(np.diag(matrix))
    matrix = matrix * signs
    rotation = rotation * signs[:, None]
    pose = np.linalg.inv(make_rigid_transform(rotation, np.linalg.solve(matrix, projection[:, 3])))
    matrix /= matrix[2, 2]
    matrix[:2, 2] = matrix[:2, 2].round(2)  # so that a principal point at the centre is exact
    return matrix.ravel(), pose


def _parse_rig_camera(path: Path, name: str, section: Section) -> CameraCalibration:
    camera = _parse_single_camera(path, name, section)
    if not section.has("position", "orientation"):
        return camera
    quaternion = section.get_numbers("orientation", counts=(4,))
    if abs(np.linalg.norm(quaternion) - 1) > QUATERNION_NORM_TOLERANCE:
        raise make_calibration_error(
            section.location, "orientation is not a quaternion of length 1"
        )
    position = section.get_numbers("position", counts=(3,))
    pose = make_rigid_transform(Rotation.from_quat(quaternion).as_matrix(), position)
    return replace(camera, pose=pose, units=("m",), has_floor=True)


def _parse_kalibr(path: Path, chain: dict[str, Section]) -> Iterator[CameraCalibration]:
    pose = np.eye(4)
    for index, name in enumerate(sorted(chain, key=lambda name: (len(name), name))):
        section = chain[name]
        camera_model = section.get_text("camera_model")
        distortion_model = section.get_text("distortion_model")
        if camera_model != "pinhole" or distortion_model not in _KALIBR_MODELS:
            raise make_calibration_error(
                section.location,
                f"the model {camera_model}-{distortion_model} is not supported; calibrate as "
                "pinhole-radtan or pinhole-equi",
            )
        if index:
            from_previous = section.get_numbers("T_cn_cnm1", counts=(16,)).reshape(4, 4)
            pose = pose @ _invert_extrinsics(section, from_previous[:3, :3], from_previous[:3, 3])
        fx, fy, cx, cy = section.get_numbers("intrinsics", counts=(4,))
        distortion = section.get_numbers("distortion_coeffs", counts=(0, 4))
        yield CameraCalibration(
            path,
            name,
            np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1]),
            *_normalize_distortion(section, _KALIBR_MODELS[distortion_model], distortion),
            section.get_numbers("resolution", counts=(2,)),
            pose,
            ("m",),
        )


def _parse_anipose(path: Path, name: str, section: Section) -> CameraCalibration:
    """Parse anipose's layout, in millimetres, which Pose2Sim and Caliscope write in metres."""
    model = FISHEYE if section.get_text("fisheye").lower() == "true" else "plumb_bob"
    distortion = section.get_numbers("distortions", counts=_OPENCV_COEFFICIENT_COUNTS)
    has_pose = section.values.get("rotation", "null") != "null"
    return CameraCalibration(
        path,
        section.get_text("name") or name,
        section.get_numbers("matrix", counts=(9,)),
        *_normalize_distortion(section, model, distortion),
        section.get_numbers("size", counts=(2,)),
        _parse_pose(section, ["rotation"], ["translation"]) if has_pose else None,
        ("m",) if section.has("cam_id", "port") else ("m", "mm"),
    )


def _parse_easymocap(
    path: Path, intrinsics: Section, extrinsics: list[Section]
) -> Iterator[CameraCalibration]:
    for name in [key[2:] for key in intrinsics.values if key.startswith("K_")]:
        size = None
        if intrinsics.has(f"W_{name}"):
            stated_size = _get_size(intrinsics, f"W_{name}", f"H_{name}")
            size = stated_size if stated_size.min() > 0 else None
        pose = None
        if section := next((section for section in extrinsics if section.has(f"T_{name}")), None):
            pose = _parse_pose(section, [f"R_{name}", f"Rot_{name}"], [f"T_{name}"])
        matrix = intrinsics.get_numbers(f"K_{name}", counts=(9,))
        distortion = intrinsics.get_numbers(f"dist_{name}", counts=_OPENCV_COEFFICIENT_COUNTS)
        model, distortion = _normalize_distortion(intrinsics, "plumb_bob", distortion)
        yield CameraCalibration(path, name, matrix, model, distortion, size, pose)


def _normalize_distortion(
    section: Section, model: str | None, distortion: FloatArray
) -> tuple[str | None, FloatArray]:
    """Return `CameraInfo`'s model and coefficients for OpenCV's list of any length."""
    if distortion[8:].any():
        raise make_calibration_error(
            section.location, "thin-prism and tilt terms are not supported"
        )
    if model not in (None, "plumb_bob", "rational_polynomial"):
        return model, distortion
    if model is None and len(distortion) == 4:
        return None, distortion
    if len(distortion) >= 8:
        return "rational_polynomial", distortion[:8]
    return "plumb_bob", np.pad(distortion, (0, 5 - len(distortion)))


def _parse_pose(
    section: Section, rotation_keys: Sequence[str], translation_keys: Sequence[str]
) -> FloatArray:
    values = section.get_numbers(*rotation_keys, counts=(3, 9))
    rotation = (
        Rotation.from_rotvec(values).as_matrix() if len(values) == 3 else values.reshape(3, 3)
    )
    return _invert_extrinsics(
        section, rotation, section.get_numbers(*translation_keys, counts=(3,))
    )


def _invert_extrinsics(
    section: Section, rotation: FloatArray, translation: FloatArray
) -> FloatArray:
    """Return the camera's pose, given OpenCV's world-to-camera rotation and translation."""
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or np.linalg.det(rotation) < 0:
        raise make_calibration_error(section.location, "the rotation matrix scales or mirrors")
    return np.linalg.inv(make_rigid_transform(rotation, translation))


def _make_names_unique(cameras: list[CameraCalibration]) -> list[CameraCalibration]:
    """Use the first of the cameras', the files' and the directories' names that are unique."""
    camera_names = [camera.name for camera in cameras]
    for names in (
        camera_names,
        [camera.path.stem for camera in cameras],
        [camera.path.resolve().parent.name for camera in cameras],
    ):
        if len(set(names)) == len(names):
            return [replace(camera, name=name) for camera, name in zip(cameras, names, strict=True)]
    duplicate = max(cameras, key=lambda camera: camera_names.count(camera.name))
    cause = f"two cameras are called {duplicate.name}; rename one"
    raise make_calibration_error(duplicate.path, cause)
