from types import SimpleNamespace

import numpy as np
import pytest

from actrec_ros.core.frame_order import FrameOrder


@pytest.mark.parametrize(
    ("times", "released", "restart_count"),
    [
        ([10, 10.1, 10.1, 10.05, 10.2], [10, 10.1, 10.2], 0),
        ([10, 0, 10.1, np.nan, 1e9, 10.2], [10, 10.1, 10.2], 0),
        ([10, 0, 0.1, 0.2, 0.3], [10, 0, 0.1, 0.2, 0.3], 1),
        ([10, 99, 99.1, 99.2], [10, 99, 99.1, 99.2], 1),
    ],
)
def test_outlying_timestamps_are_dropped_and_a_restart_loses_no_frame(
    times, released, restart_count
):
    order = FrameOrder()
    results = [order.push(SimpleNamespace(time=time)) for time in times]
    assert [frame.time for _, frames in results for frame in frames] == released
    assert sum(has_restarted for has_restarted, _ in results) == restart_count
