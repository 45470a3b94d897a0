"""Checks of a rig's images, above all whether their silhouettes are of the same people."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.core.support.installation import format_actrec_command
from actrec_ros.diagnostics.agreement import SilhouetteAgreement, has_foreground
from actrec_ros.diagnostics.findings import DiagnosticReport, Finding, make_finding
from actrec_ros.diagnostics.rigs import check_rig
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.messages.images import decode_image
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.health import FAULT_DESCRIPTIONS
from actrec_ros.volume.people.backgrounds import PERSON_IN_BACKGROUND_WARNING
from actrec_ros.volume.people.finder import PeopleFinder

_MIN_RATE_HZ = 4.5
_SAMPLE_INTERVAL_S = 0.35
_MAX_SAMPLE_COUNT = 16
_MIN_AGREEMENT = 0.7
_MAX_AGREEMENT_LOSS = 0.1  # due to any one camera
_MIN_OUTLIER_MARGIN = 0.03  # by which one camera's loss must exceed the next to name it
_DISAGREEMENT = "silhouettes disagree"
_MISALIGNED_FIX = (
    "It has moved, or its mask is wrong. Find its pose again, and relearn the background."
)
_BACKGROUND_FIX = (
    "Start while the room is empty, or give images of the empty room: background/ in a camera "
    "directory, or the node's parameter background."
)


class _SampledMasks(NamedTuple):
    """Some frames' masks, and what the people finder noticed while it produced them."""

    frames: list[dict[str, ImageArray]]
    camera_faults: dict[str, ErrorCode]
    background_contains_person: bool


def check_cv_bridge(report: DiagnosticReport) -> None:
    """Add a finding if a tiny image message cannot be decoded."""
    fields = {"width": 2, "height": 2, "step": 2, "is_bigendian": 0, "data": bytes(4)}
    try:
        decode_image(SimpleNamespace(encoding="mono8", **fields))
    except InputError as error:
        report.add(make_finding(error.code, str(error)))


def check_rate(report: DiagnosticReport, source: str, rate_hz: float | None) -> None:
    """Add a finding if a rig's camera sends too few images."""
    if rate_hz and rate_hz < _MIN_RATE_HZ:
        cause = f"{source} gives {rate_hz:.1f} images a second, and actions need 5, or better 15."
        fix = "Raise the rate; if the network limits it, send masks from silhouette_node."
        report.add(Finding("slow camera", cause, fix))


def check_rig_images(
    report: DiagnosticReport,
    rig: Rig,
    frames: Iterable[CameraFrames],
    backgrounds: Mapping[str, Sequence[ImageArray]] | None = None,
    live: bool = False,
) -> None:
    """Add what is wrong with a rig and its images. A `live` node has separate backgrounds."""
    report.add(*check_rig(rig))
    sampled_frames = _sample_frames(report, rig, frames)
    if report.has("wrong units", "inverted poses", "no floor", "no overlap", "clock offset"):
        next(sampled_frames, None)  # checks the image sizes
        report.notes.append("The silhouettes can be compared once that is fixed.")
        return
    sample = _collect_masks(PeopleFinder(rig, backgrounds=backgrounds), sampled_frames)
    if sample.background_contains_person and not live:
        report.add(Finding("person in background", PERSON_IN_BACKGROUND_WARNING, _BACKGROUND_FIX))
    # The people finder's warnings about these cameras are findings already.
    unusable = {
        name
        for name, code in sample.camera_faults.items()
        if code is not ErrorCode.MISALIGNED_CAMERA
    }
    if sample.frames:
        usable_masks = [
            {name: mask for name, mask in masks.items() if name not in unusable}
            for masks in sample.frames
        ]
        _check_agreement(report, rig, usable_masks)
    elif sample.background_contains_person:
        report.notes.append("The silhouettes are unchecked, as the background had someone in it.")
    else:
        report.notes.append(
            "Nobody was seen, so silhouettes are unchecked; walk about meanwhile. Someone who is "
            "in the background image, which by default is the first, is unseen until they move."
        )
    if not report.has(_DISAGREEMENT):  # a camera may have been moved after the sampled frames
        description = FAULT_DESCRIPTIONS[ErrorCode.MISALIGNED_CAMERA]
        for name in sorted(sample.camera_faults.keys() - unusable):
            cause = f"Camera {name} is left out: {description}"
            report.add(Finding(_DISAGREEMENT, cause, _MISALIGNED_FIX))


def _check_agreement(
    report: DiagnosticReport, rig: Rig, frames: list[dict[str, ImageArray]]
) -> None:
    agreement = SilhouetteAgreement(rig, frames)
    fraction = agreement.compute_fraction()
    report.notes.append(f"The silhouettes agree to {fraction:.0%}.")
    fraction_without = {
        name: agreement.compute_fraction(name) for name in rig.names if len(rig.names) > 3
    }
    max_loss = max(fraction_without.values(), default=0) - fraction
    if fraction >= _MIN_AGREEMENT and max_loss <= _MAX_AGREEMENT_LOSS:
        return
    ranking = sorted(fraction_without, key=fraction_without.__getitem__, reverse=True)
    if ranking and fraction_without[ranking[0]] >= max(
        _MIN_AGREEMENT, fraction_without[ranking[1]] + _MIN_OUTLIER_MARGIN
    ):
        cause = (
            f"Camera {ranking[0]}'s silhouettes do not agree with the others': {fraction:.0%} with "
            f"it, and {fraction_without[ranking[0]]:.0%} without."
        )
        fix = _MISALIGNED_FIX
    else:
        cause = f"The silhouettes do not agree: only {fraction:.0%} of them is of one body in 3D."
        fix = (
            "Check that each camera's images go by its name in the rig, that none is mirrored, and "
            "that masks show people only. Then find the poses again with "
            f"`{format_actrec_command('rig')}`."
        )
    report.add(Finding(_DISAGREEMENT, cause, fix))


def _sample_frames(
    report: DiagnosticReport, rig: Rig, frames: Iterable[CameraFrames]
) -> Iterator[CameraFrames]:
    """Yield a few frames a second, without the images whose size does not fit their camera."""
    last_time = -np.inf
    for frame in frames:
        if 0 <= frame.time - last_time < _SAMPLE_INTERVAL_S:
            continue
        last_time = frame.time
        images = {}
        for camera in rig.cameras:
            if (image := frame.images.get(camera.name)) is None:
                continue
            if mismatch := camera.describe_size_mismatch(image.shape[1], image.shape[0]):
                cause = f"Camera {camera.name} is left out: {mismatch}."
                report.add(make_finding(ErrorCode.WRONG_IMAGE_SIZE, cause))
            else:
                images[camera.name] = image
        yield CameraFrames(frame.time, images)


def _collect_masks(finder: PeopleFinder, frames: Iterable[CameraFrames]) -> _SampledMasks:
    """Follow people as a node would, and keep the masks in which two or more cameras show them."""
    mask_frames: list[dict[str, ImageArray]] = []
    camera_faults: dict[str, ErrorCode] = {}
    background_contains_person = False
    for frame in frames:
        finder.update(frame)
        camera_faults |= finder.health.faults
        background_contains_person |= finder.backgrounds.contains_person
        is_usable = not finder.backgrounds.contains_person and len(mask_frames) < _MAX_SAMPLE_COUNT
        if is_usable and sum(map(has_foreground, finder.masks.values())) >= 2:
            mask_frames.append(finder.masks)
    return _SampledMasks(mask_frames, camera_faults, background_contains_person)
