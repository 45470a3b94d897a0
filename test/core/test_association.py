from itertools import permutations

import numpy as np
import pytest

from actrec_ros.core.association import associate


def test_minimizes_the_total_cost_where_a_greedy_choice_would_not():
    assert associate([[1, 2], [1.5, 9]]) == [(0, 1), (1, 0)]


def test_prefers_one_close_pair_to_two_distant_ones_within_max_cost():
    costs = [[0.1, 0.9], [0.9, np.inf]]
    assert associate(costs, max_cost=1) == [(0, 0)]
    assert associate(costs) == [(0, 1), (1, 0)]


@pytest.mark.parametrize("costs", [[], np.empty((0, 3)), [[np.nan, np.inf]], [[2.0]]])
def test_gives_no_pair_that_is_not_allowed(costs):
    assert associate(costs, max_cost=1) == []


@pytest.mark.parametrize("seed", range(20))
def test_equals_an_exhaustive_search(seed):
    costs = np.random.default_rng(seed).random((3, 5))
    gains = (0.6 - costs).clip(min=0)
    best = max(gains[range(3), columns].sum() for columns in permutations(range(5), 3))
    assert sum(gains[pair] for pair in associate(costs, 0.6)) == pytest.approx(best)
