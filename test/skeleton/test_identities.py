import numpy as np
import pytest

from actrec_ros.skeleton.identities import IdAssigner

BODY = np.array([[0, 0, 0], [0.3, 0, 1.0], [0, 0.1, 1.7]])


def make_bodies(*positions):
    return np.array([np.add(BODY, (*position, 0)) for position in positions]).reshape(-1, 3, 3)


@pytest.mark.parametrize("scale", [1, 400])
def test_people_who_pass_each_other_keep_their_ids_in_any_order_and_unit(scale):
    assigner = IdAssigner()
    random = np.random.default_rng(0)
    for step in range(40):
        order = random.permutation(2) if step else np.arange(2)
        points = make_bodies((step / 10, 0), (4 - step / 10, 0.5))[order] * scale
        assert assigner.assign(step / 10, points) == tuple(str(row + 1) for row in order)


def test_neighbours_who_move_together_keep_their_ids():
    assigner = IdAssigner()
    assigner.assign(0.0, make_bodies((0, 0), (0.5, 0)))
    assert assigner.assign(0.1, make_bodies((0.3, 0), (0.8, 0))) == ("1", "2")


def test_a_dropout_keeps_an_id_and_a_jump_or_a_timeout_does_not():
    assigner = IdAssigner()
    frames = [(0, [(0, 0)]), (0.1, []), (0.4, [(0.2, 0)]), (0.5, [(3, 0)]), (2, [(3, 0)])]
    ids = [assigner.assign(time, make_bodies(*positions)) for time, positions in frames]
    assert ids == [("1",), (), ("1",), ("2",), ("3",)]


def test_an_outlier_time_changes_nothing_and_a_restart_resets_the_numbers():
    assigner = IdAssigner()
    times = [0, 5, 5.1, 2, 5.2, 99, 5.3, 0, 0.1]
    assert [assigner.assign(time, make_bodies((0, 0)))[0] for time in times] == [*"122123211"]
