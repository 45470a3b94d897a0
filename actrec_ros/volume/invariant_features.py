"""The paper's descriptor: ten invariant moments of a person's MEV and MHV."""

from collections.abc import Sequence

import numpy as np

from actrec_ros.core.events import Side
from actrec_ros.core.hull_rows import HULL_DTYPE
from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.tracks import Track
from actrec_ros.volume.cells import make_hull_rows
from actrec_ros.volume.features import measure_hull_activity
from actrec_ros.volume.frames import Body
from actrec_ros.volume.invariants import compute_invariant_moments
from actrec_ros.volume.motion_volumes import HistoryPoints, MotionDetector, compute_motion_history
from actrec_ros.volume.observer import VolumeObserver
from actrec_ros.volume.people.finder import PeopleFinder

# `moving_voxels` is the `(n, 3)` result of `MotionDetector`, and `voxel_m` the side of a voxel.
HULL_MOTION_DTYPE = np.dtype([*HULL_DTYPE.descr, ("moving_voxels", object), ("voxel_m", float)])

_HULL_FIELDS = [name for name, *_ in HULL_DTYPE.descr]
_MIN_MOMENT = 1e-9
# The five invariants grow together with a volume's spread, and the MHV's with the MEV's, so that
# three principal components would hold 90% of the variance and little else. These exponents turn
# them into the spread and four ratios of shape.
_EXPONENTS = np.array(
    [(1, 0, 0, 0, 0), (-2, 1, 0, 0, 0), (0, -1.5, 1, 0, 0), (-3, 0, 0, 1, 0), (0, 0, 0, -1, 1)]
)


class InvariantObserver(VolumeObserver):
    """Finds people, and measures their hulls as records of `HULL_MOTION_DTYPE`."""

    def __init__(self, finder: PeopleFinder) -> None:
        super().__init__(finder)
        self._detectors: dict[str, MotionDetector] = {}

    def reset(self) -> None:
        """Discard all tracks, because time has restarted."""
        super().reset()
        self._detectors = {}

    def make_rows(self, bodies: Sequence[Body]) -> RecordArray:
        """Return a record for each body, with its motion since the previous frame."""
        self._detectors = {
            body.person: self._detectors.get(body.person) or MotionDetector() for body in bodies
        }
        rows = np.empty(len(bodies), HULL_MOTION_DTYPE)
        rows[_HULL_FIELDS] = make_hull_rows(bodies)
        for index, body in enumerate(bodies):
            rows["moving_voxels"][index] = self._detectors[body.person].update(body.voxels)
            rows["voxel_m"][index] = body.voxel_m
        return rows


class InvariantFeatures:
    """The `Features` of tracks of `HULL_MOTION_DTYPE`. The MHV's memory is the window's length."""

    size = 10
    part_size = size
    partial_sizes = ()
    recent_s = 0.9

    def describe(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return `(n, 10)` logarithms: the MEV's five moments, and the MHV's over the MEV's."""
        moments = np.zeros((2, len(windows), 5))
        for index, (start, end) in enumerate(windows):
            points, values, voxel_m = _compute_history(track, start, end)
            moments[0, index] = compute_invariant_moments(points, voxel_m**3 * (values > 0))
            moments[1, index] = compute_invariant_moments(points, voxel_m**3 * values)
        energy, history = np.log(np.maximum(moments, _MIN_MOMENT)) @ _EXPONENTS.T
        return np.hstack([energy, history - energy]).astype(np.float32)

    def measure_activity(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return the `(n,)` amount of motion, from which an action's start and end are found.

        It is measured on coarse cells: voxel by voxel, noisy masks move as much as a raised hand.
        """
        first_time = windows[:, 0].min(initial=np.inf)
        first_index = max(int(np.searchsorted(track.times, first_time)) - 1, 0)
        hull_rows = track.rows[first_index:][_HULL_FIELDS].astype(HULL_DTYPE)
        return measure_hull_activity(Track(track.times[first_index:], hull_rows), windows)

    def detect_side(self, track: Track, start: float, end: float) -> Side:
        """Return `Side.UNKNOWN`: these moments are invariant to mirroring."""
        return Side.UNKNOWN

    def augment(self, track: Track, random: np.random.Generator) -> Track:
        """Return `track` unchanged: these moments are invariant to mirroring and scale."""
        return track


def _compute_history(track: Track, start: float, end: float) -> HistoryPoints:
    """Return the MHV at `end` of the motion since `start`."""
    window = track.slice_time(start, end)
    memory_s = max(end - start, 1e-6)
    moving_voxels = list(window.rows["moving_voxels"])
    voxels, values = compute_motion_history(window.times, moving_voxels, end, memory_s)
    return HistoryPoints.from_voxels(voxels, values, float(track.rows["voxel_m"][0]))
