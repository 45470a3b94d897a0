import numpy as np
import pytest

from actrec_ros.volume.frames import Body
from actrec_ros.volume.motion_volumes import (
    LiveHistories,
    MotionDetector,
    MotionHistory,
    compute_motion_history,
)


def make_box(corner, size=(6, 6, 20)):
    return (np.argwhere(np.ones(size)) + corner).astype(np.int16)


def as_dict(voxels, values):
    return dict(zip(map(tuple, voxels.tolist()), values.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(10))
def test_the_recursive_history_equals_its_definition(seed):
    random = np.random.default_rng(seed)
    times = random.uniform(0.01, 0.2, 30).cumsum()
    memory_s = random.uniform(0.3, 2.5)
    moving = [random.integers(-3, 3, (random.integers(30), 3), np.int16) for _ in times]
    history = MotionHistory(memory_s)
    last_moved = {}
    for count, (time, elapsed_s) in enumerate(
        zip(times, np.diff(times, prepend=0), strict=True), 1
    ):
        history.update(moving[count - 1], elapsed_s)
        last_moved |= dict.fromkeys(map(tuple, moving[count - 1].tolist()), time)
        ages = {voxel: time - moved_time for voxel, moved_time in last_moved.items()}
        expected = {voxel: 1 - age / memory_s for voxel, age in ages.items() if age < memory_s}
        batch_result = compute_motion_history(times[:count], moving[:count], time, memory_s)
        assert as_dict(history.voxels, history.values) == pytest.approx(expected)
        assert as_dict(*batch_result) == pytest.approx(expected)


def test_motion_is_what_a_body_enters_and_leaves():
    detector = MotionDetector()
    assert not len(detector.update(make_box((-3, 0, 0))))
    moving = detector.update(make_box((-1, 0, 0)))
    assert set(moving[:, 0]) == {-3, -2, 3, 4}
    assert len(moving) > 0.9 * 4 * 6 * 20
    assert not len(detector.update(make_box((-1, 0, 0))))


def test_a_flickering_edge_is_no_motion():
    random = np.random.default_rng(0)
    detector = MotionDetector()
    hull = make_box((0, 0, 0))
    edge = make_box((6, 0, 0), (1, 6, 20))
    flickers = [edge[random.random(len(edge)) < 0.1] for _ in range(20)]
    moving = [detector.update(np.vstack([hull, flicker])) for flicker in flickers]
    assert sum(map(len, moving)) < 0.2 * sum(map(len, flickers))


@pytest.mark.parametrize(("next_time", "is_retained"), [(0.2, True), (5.0, False), (0.0, False)])
def test_live_histories_are_each_person_s_own_and_end_with_a_jump_in_time(next_time, is_retained):
    def make_bodies(shift):
        hulls = {"moving": make_box((shift, 0, 0)), "still": make_box((0, 30, 0))}
        return [Body(name, hull, 0.03, 0, 0, 0.6) for name, hull in hulls.items()]

    live = LiveHistories()
    live.update(0.0, make_bodies(0))
    histories = live.update(0.1, make_bodies(3))
    assert histories["moving"].values.min() == 1
    assert not len(histories["still"].values)
    assert bool(len(live.update(next_time, make_bodies(3))["moving"].values)) == is_retained
