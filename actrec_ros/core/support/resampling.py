"""Locating moments among a track's frames."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray


def locate_times(
    frame_times: FloatArray, times: FloatArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the frame before and after each of `times`, and the fraction of the way between.

    A time outside the rising `frame_times` gets the nearest frame twice.
    """
    following = frame_times.searchsorted(times, "right")
    before = np.maximum(following - 1, 0)
    after = np.minimum(following, len(frame_times) - 1)
    start = frame_times[before]
    return before, after, (times - start) * (after - before) / (frame_times[after] - start + 1e-12)
