import numpy as np
import pytest

from actrec_ros.core.track_buffer import TrackBuffer


@pytest.mark.parametrize("interval_s", [1e-4, 1 / 30, 0.2])
def test_a_buffer_keeps_its_span_and_little_more(interval_s):
    times = np.arange(0, 10, interval_s)
    rows = times.view([("time", float)])
    buffer = TrackBuffer(2.0, rows[0])
    for time, row in zip(times, rows, strict=True):
        buffer.add(time, row)
    track = buffer.track
    assert track.times[0] <= times[-1] - 2 + interval_s
    assert len(track.times) < 1000
    np.testing.assert_array_equal(track.rows["time"], track.times)
