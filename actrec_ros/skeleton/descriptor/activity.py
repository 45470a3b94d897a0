"""The amount of motion of each limb."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.descriptor.bones import (
    FORWARD,
    GIRDLE,
    LEFT,
    ROOT,
    TRUNK,
    UP,
    compute_body_axes,
    compute_bones,
)
from actrec_ros.skeleton.vectors import (
    combine_linear,
    dot,
    get_vector,
    norm,
    project_onto_axes,
    scale_vector,
    set_vector,
)

_NOISE_RAD = 0.15
_RAISED_FOREARM_SINE = 0.5
_FULL_BOUNCE = 0.08  # the standard deviation of the hips' height, in torsos
_FOREARMS = (1, 3)


@njit(cache=True, nogil=True, error_model="numpy")
def measure_limb_activity(
    times: FloatArray, rows: RecordArray, windows: FloatArray, is_2d: bool, boost_small_motion: bool
) -> FloatArray:
    """Return `(windows, 4)`: how far each limb rotates against the trunk; 1 is the noise level.

    Rigid motion of the whole body, as from a sensor that drives or pans, gives 0. With
    `boost_small_motion`, a raised forearm counts double, as a casual wave is small; so do the limbs
    of a body that bounces, as a small jump hardly bends them.
    """
    activity = np.zeros((len(windows), 4))
    for window in range(len(windows)):
        start, end = windows[window]
        pose = compute_bones(times, rows, start, end, is_2d, boost_small_motion).pose
        bounce = min(float(pose[:, ROOT, UP].std()) / _FULL_BOUNCE, 1.0) ** 2
        if is_2d:
            pose[:, :, FORWARD] = 0
            pose[:, GIRDLE, LEFT] = 1
            pose[:, GIRDLE, UP] = 0
        means = np.zeros((1, TRUNK, 3))
        mean_squares = np.zeros(TRUNK)
        for sample in range(len(pose)):
            trunk = get_vector(pose, sample, TRUNK)
            axes = compute_body_axes(trunk, get_vector(pose, sample, GIRDLE))
            scale = 1 / max(norm(trunk), 0.5)
            for bone in range(TRUNK):
                vector = scale_vector(
                    scale, project_onto_axes(axes, get_vector(pose, sample, bone))
                )
                mean = combine_linear(1.0, get_vector(means, 0, bone), 1 / len(pose), vector)
                set_vector(means, 0, bone, mean)
                mean_squares[bone] += dot(vector, vector) / len(pose)
        for bone in range(TRUNK):
            if pose[0, bone, UP] == -1:  # a missing bone hangs still in the window's axes
                continue
            deviation = np.sqrt(
                max(mean_squares[bone] - norm(get_vector(means, 0, bone)) ** 2, 0.0)
            )
            if boost_small_motion:
                is_raised_forearm = bone in _FOREARMS and means[0, bone, UP] > _RAISED_FOREARM_SINE
                deviation *= 2 if is_raised_forearm else 1 + bounce
            activity[window, bone // 2] = max(activity[window, bone // 2], deviation / _NOISE_RAD)
    return activity
