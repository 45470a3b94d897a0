"""The camera of 2D keypoints that come without images, in a table or in arrays."""

from pathlib import Path

from actrec_ros.core.errors import InputError
from actrec_ros.geometry.camera_view import CameraView
from actrec_ros.io.messages.options import ReadOptions

_NOMINAL_HEIGHT_PX = 1000  # Normalised points suit any image size of their aspect ratio.


def create_keypoint_view(
    options: ReadOptions, is_normalized: bool, path: Path
) -> tuple[CameraView | None, float]:
    """Return the camera that `options` give, if any, and the factor from points to its pixels.

    With `is_normalized`, the points are in image heights. Raises `InputError` for invalid options.
    """
    if not (options.camera_info or options.horizontal_fov):
        return None, 1.0
    from actrec_ros.io.calibration.importing import make_camera_view  # slow to import

    nominal_size = (round(_NOMINAL_HEIGHT_PX * options.aspect_ratio), _NOMINAL_HEIGHT_PX)
    try:
        view = make_camera_view(options, nominal_size if is_normalized else None, path.stem)
    except InputError as error:
        raise error.with_prefix(path) from None
    return view, _NOMINAL_HEIGHT_PX if is_normalized else 1.0
