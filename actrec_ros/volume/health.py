"""Excludes a camera whose images arrive but are wrong, and readmits it when it recovers.

Any camera can remove any voxel, so one that is blank, frozen or misaligned is far worse than a
silent one. It is detected by the fact that the others' foreground is explained only without it.
"""

import logging
import math
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from actrec_ros.core.errors import ErrorCode, log_warning
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.volume.hull.carving import Carver
from actrec_ros.volume.hull.coverage import Coverage, carve_with_coverage

FAULT_DESCRIPTIONS = {
    ErrorCode.BLANK_CAMERA: (
        "it is blank or covered, and shows nobody where the other cameras show someone."
    ),
    ErrorCode.FROZEN_CAMERA: (
        "it is frozen, and repeats one image while the other cameras show motion."
    ),
    ErrorCode.DARK_CAMERA: "it is covered or dark, or its whole view has changed.",
    ErrorCode.MISALIGNED_CAMERA: (
        "it disagrees with the other cameras. It has been moved, or its view is blocked."
    ),
}
_MIN_FOREGROUND_FRACTION = 0.002  # of an image; less is noise
_MAX_FOREGROUND_FRACTION = 0.7
_CHECK_PERIOD_S = 0.19
_CHECKSUM_ROW_STEP = 12
_CHECKS_TO_REPORT = 5
_MAX_CHECKS_TO_RECOVER = 100
_GOOD_AGREEMENT = 0.94
_MIN_AGREEMENT = 0.6
_LOSS_TOLERANCE = 0.05
_MAX_CUMULATIVE_LOSS = 0.2  # the loss above the tolerance, summed over checks

_CameraSet = frozenset[int]

_log = logging.getLogger(__name__)


@dataclass
class _CameraStatus:
    """The results of one camera's checks. It is excluded while it has a `fault`."""

    fault: ErrorCode | None = None
    cumulative_loss: float = 0.0
    failure_count: int = 0
    pass_count: int = 0
    required_pass_count: int = _CHECKS_TO_REPORT  # doubles at each recovery, against flapping
    checksum: int | None = None
    repeat_count: int = 0  # of one image


@dataclass
class _Evidence:
    """One frame's evidence against groups of cameras.

    `symptoms` holds the cameras that look blank or frozen, which is a fault only if the other
    cameras contradict them. `carve` returns the coverage of any set of cameras.
    """

    symptoms: Mapping[int, ErrorCode]
    carve: Callable[[_CameraSet], Coverage]

    def get_likely_fault(self, camera: int) -> ErrorCode:
        return self.symptoms.get(camera, ErrorCode.MISALIGNED_CAMERA)

    def compute_agreement_loss(self, group: _CameraSet, others: _CameraSet) -> float:
        """Return the fraction of the agreement of `others` that is lost when `group` carves too.

        It counts in full if `group` is blank or frozen, or as far as its foreground is misplaced.
        A hole in a mask counts less, because `fill_holes` repairs it.
        """
        if (agreement := _compute_agreement(self.carve(others), others)) < _MIN_AGREEMENT:
            return 0.0
        combined = self.carve(others | group)
        loss = 1 - _compute_agreement(combined, others) / agreement
        if group <= self.symptoms.keys():
            return 2 * loss
        return loss / 3 + min(loss, 1 - float(combined.explained_fractions[list(group)].mean()))

    def score_exclusion(self, group: _CameraSet, others: _CameraSet) -> float:
        """Return the agreement without `group`, with a bonus if all of `group` have symptoms."""
        bonus = _LOSS_TOLERANCE * (group <= self.symptoms.keys())
        return _compute_agreement(self.carve(others), others) + bonus


class CameraHealth:
    """Selects the cameras that carve. While they agree, that needs no further carving.

    A camera is excluded quickly, but is reported only if that lasts, because a person may just have
    stepped behind a pillar. `faults` has each reported camera's key in `FAULT_DESCRIPTIONS`.
    """

    def __init__(self, carver: Carver) -> None:
        self.faults: dict[str, ErrorCode] = {}
        self._carver = carver
        self._names = [camera.name for camera in carver.volume.cameras]
        self._statuses = [_CameraStatus() for _ in self._names]
        self._last_check_time = -math.inf
        self._last_checksum_time = -math.inf
        self._expect_disagreement = False

    @property
    def excluded_cameras(self) -> list[str]:
        """The names of the cameras that do not carve, whether reported or not."""
        return [self._names[index] for index, status in enumerate(self._statuses) if status.fault]

    def carve(
        self,
        images: Mapping[str, ImageArray],
        time: float,
        covered_cameras: Collection[str],
        expect_disagreement: bool,
    ) -> Coverage:
        """Carve the masks that the carver has loaded, and leave only healthy cameras active.

        With `expect_disagreement`, as for a bad background, no camera is reported as misaligned.
        """
        present = frozenset(self._carver.active_cameras.tolist())
        healthy = self._filter_healthy(present)
        coverage = self._carve_with(healthy)
        if not 0 <= time - self._last_checksum_time < _CHECK_PERIOD_S:
            self._last_checksum_time = time
            self._count_repeats(present, images)
        if 0 <= time - self._last_check_time < _CHECK_PERIOD_S:
            return coverage
        fractions = coverage.foreground_fractions.tolist()
        image_faults = self._detect_image_faults(present, fractions, covered_cameras)
        if (
            healthy == present
            and not image_faults
            and _compute_agreement(coverage, present, default=1) > _GOOD_AGREEMENT
        ):
            for status in self._statuses:
                status.cumulative_loss *= 0.5
            return coverage
        self._last_check_time = time
        self._expect_disagreement = expect_disagreement
        evidence = _Evidence(
            self._detect_symptoms(present, fractions),
            cache(lambda cameras: coverage if cameras == healthy else self._carve_with(cameras)),
        )
        for camera, fault in image_faults.items():
            self._record_failure(camera, fault)
        for camera in present - healthy - image_faults.keys():
            self._check_recovery(camera, self._filter_healthy(present), evidence)
        self._flag_outlier_cameras(self._filter_healthy(present), evidence)
        return self._carve_with(self._filter_healthy(present))

    def _detect_symptoms(self, present: _CameraSet, fractions: list[float]) -> dict[int, ErrorCode]:
        symptoms = {}
        for camera in present:
            if fractions[camera] < _MIN_FOREGROUND_FRACTION:
                symptoms[camera] = ErrorCode.BLANK_CAMERA
            elif self._statuses[camera].repeat_count:
                symptoms[camera] = ErrorCode.FROZEN_CAMERA
        return symptoms

    def _detect_image_faults(
        self, present: _CameraSet, fractions: list[float], covered_cameras: Collection[str]
    ) -> dict[int, ErrorCode]:
        """Return the faults that need no carving, given each camera's foreground fraction.

        A frozen image of a person who stays in one position agrees well, yet hides each gesture.
        """
        repeat_counts = {
            camera: self._statuses[camera].repeat_count
            for camera in present
            if fractions[camera] >= _MIN_FOREGROUND_FRACTION
        }
        moving_count = sum(not count for count in repeat_counts.values())
        faults = {
            camera: ErrorCode.FROZEN_CAMERA
            for camera, count in repeat_counts.items()
            if 2 * moving_count > len(repeat_counts) and count >= _CHECKS_TO_REPORT
        }
        for camera in present:
            is_saturated = fractions[camera] > _MAX_FOREGROUND_FRACTION
            if is_saturated or self._names[camera] in covered_cameras:
                faults[camera] = ErrorCode.DARK_CAMERA
        return faults

    def _check_recovery(self, camera: int, others: _CameraSet, evidence: _Evidence) -> None:
        """Carve with an excluded camera and the others, and readmit it after enough passes."""
        if evidence.compute_agreement_loss(frozenset([camera]), others) > _LOSS_TOLERANCE:
            self._record_failure(camera, evidence.get_likely_fault(camera))
            return
        status = self._statuses[camera]
        name = self._names[camera]
        # An empty room is no pass, and nor is a frozen image that happens to agree.
        status.pass_count += camera not in evidence.symptoms
        is_reported = name in self.faults
        required_count = status.required_pass_count if is_reported else 2
        if status.pass_count >= required_count or status.fault == ErrorCode.DARK_CAMERA:
            next_count = min(status.required_pass_count * (1 + is_reported), _MAX_CHECKS_TO_RECOVER)
            self._statuses[camera] = _CameraStatus(required_pass_count=next_count)
            if self.faults.pop(name, None):
                log_warning(_log, ErrorCode.CAMERA_RECOVERED, "Camera %s is back.", name)

    def _flag_outlier_cameras(self, cameras: _CameraSet, evidence: _Evidence) -> None:
        """Accumulate the loss of the minority without which the rest agree best."""
        groups = []
        if _compute_agreement(evidence.carve(cameras), cameras, default=1) <= _GOOD_AGREEMENT:
            groups = [frozenset([camera]) for camera in sorted(cameras)]
            groups.append(cameras.intersection(evidence.symptoms))
        losses = {
            group: evidence.compute_agreement_loss(group, cameras - group)
            for group in groups
            if 0 < 2 * len(group) < len(cameras)
        }
        outliers = max(
            (group for group, loss in losses.items() if loss > _LOSS_TOLERANCE),
            key=lambda group: evidence.score_exclusion(group, cameras - group),
            default=frozenset[int](),
        )
        for camera in cameras:
            status = self._statuses[camera]
            if camera in outliers:
                status.cumulative_loss += losses[outliers] - _LOSS_TOLERANCE
            else:
                status.cumulative_loss /= 2
            if status.cumulative_loss > _MAX_CUMULATIVE_LOSS:
                self._record_failure(camera, evidence.get_likely_fault(camera))

    def _record_failure(self, camera: int, fault: ErrorCode) -> None:
        status = self._statuses[camera]
        name = self._names[camera]
        status.fault = fault
        status.pass_count = 0
        if not (self._expect_disagreement and fault == ErrorCode.MISALIGNED_CAMERA):
            status.failure_count += 1
        if status.failure_count >= _CHECKS_TO_REPORT and name not in self.faults:
            self.faults[name] = fault
            log_warning(_log, fault, "Camera %s is left out: %s", name, FAULT_DESCRIPTIONS[fault])

    def _filter_healthy(self, cameras: _CameraSet) -> _CameraSet:
        return frozenset(camera for camera in cameras if not self._statuses[camera].fault)

    def _carve_with(self, cameras: _CameraSet) -> Coverage:
        self._carver.active_cameras = np.array(sorted(cameras), np.int64)
        return carve_with_coverage(self._carver)

    def _count_repeats(self, present: _CameraSet, images: Mapping[str, ImageArray]) -> None:
        for camera in present:
            status = self._statuses[camera]
            checksum = zlib.crc32(images[self._names[camera]][::_CHECKSUM_ROW_STEP].tobytes())
            status.repeat_count = status.repeat_count + 1 if checksum == status.checksum else 0
            status.checksum = checksum


def _compute_agreement(coverage: Coverage, cameras: _CameraSet, default: float = 0.0) -> float:
    """Return the mean explained fraction, or `default` unless two of `cameras` have foreground."""
    foreground: list[float] = coverage.foreground_fractions.tolist()
    explained: list[float] = coverage.explained_fractions.tolist()
    fractions = [
        explained[camera] for camera in cameras if foreground[camera] >= _MIN_FOREGROUND_FRACTION
    ]
    return sum(fractions) / len(fractions) if len(fractions) > 1 else default
