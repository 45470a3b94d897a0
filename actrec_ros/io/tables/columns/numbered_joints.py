"""Naming a table's numbered joints from a layout, which is checked against the bones' lengths."""

from collections.abc import Sequence

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.tables.columns.image_coordinates import has_depth, is_in_pixels, is_normalized
from actrec_ros.skeleton.layouts import LAYOUTS, normalize_joint_names, parse_layout
from actrec_ros.skeleton.proportions import fits_body_proportions

_COMMON_ASPECT_RATIOS = (4 / 3, 16 / 9, 9 / 16)


def name_numbered_joints(
    numbers: Sequence[int], sample: FloatArray, options: ReadOptions
) -> tuple[str, ...]:
    """Return the names in `options.layout` of joint `numbers`, which count from 0 or from 1.

    `sample` is `(bodies, len(numbers), 2 or 3)` points as written in the file.

    Raises:
        InputError: If there is no layout, or it does not fit the numbers or the bones.
    """
    layout = parse_layout(options.layout) if options.layout else ()
    joints = _select_joints(numbers, layout)
    if not layout:
        cause = f"the {len(numbers)} joints have numbers, not names"
    elif joints is None:
        cause = (
            f"the {len(numbers)} joints are numbered {min(numbers)} to {max(numbers)}, but the "
            f"layout has {len(layout)}"
        )
    # A list of names is taken as given, so that an unusual body can still be read.
    elif "," in options.layout or _fits_proportions(sample, joints, options.aspect_ratio):
        return joints
    else:
        cause = f"the bones' proportions are not a body's in the layout {options.layout!r}"
    advice = _format_layout_advice(numbers, sample, options.aspect_ratio)
    if not options.aspect_ratio and not is_in_pixels(sample[..., :2], ()):
        advice += ", and add --aspect-ratio if x and y are fractions of the image"
    raise InputError(f"{cause}. {advice}.", ErrorCode.INVALID_LAYOUT)


def _select_joints(numbers: Sequence[int], layout: tuple[str, ...]) -> tuple[str, ...] | None:
    """Return the layout's joints with these numbers, or None if they are another layout's.

    A selection, such as MediaPipe's 11 to 16, is accepted. A complete sequence from 0 or 1 that
    is shorter than the layout is a layout of its own.
    """
    is_complete_sequence = min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers)
    first_number = int(min(numbers) > 0 and max(numbers) == len(layout))
    if max(numbers) - first_number >= len(layout) or (
        is_complete_sequence and len(numbers) != len(layout)
    ):
        return None
    return normalize_joint_names(tuple(layout[number - first_number] for number in numbers))


def _format_layout_advice(numbers: Sequence[int], sample: FloatArray, aspect_ratio: float) -> str:
    arguments = [
        f"--layout {name}"
        for name, layout in LAYOUTS.items()
        if len(layout) == len(numbers)
        and (joints := _select_joints(numbers, layout))
        and _fits_proportions(sample, joints, aspect_ratio)
    ]
    if arguments:
        return f"Give their order with {' or '.join(arguments)}"
    return "Give --layout their names in order, with commas between them"


def _fits_proportions(sample: FloatArray, joints: tuple[str, ...], aspect_ratio: float) -> bool:
    """Check the bones in the coordinates in which the table would be read with these names."""
    if is_in_pixels(sample, joints):
        candidates = [sample[..., :2]]
    elif aspect_ratio or is_normalized(sample, joints):
        ratios = (aspect_ratio,) if aspect_ratio else _COMMON_ASPECT_RATIOS
        candidates = [sample[..., :2] * (ratio, 1) for ratio in ratios]
    else:
        candidates = [sample if has_depth(sample) else sample[..., :2]]
    return any(fits_body_proportions(points, joints) for points in candidates)
