import numpy as np
import pytest

from actrec_ros.volume.sync import FeedState, FrameGrouper

NAMES = "abcde"
MS = 1_000_000


def make_stream(name, seconds=6.0, fps=25, phase=0.0, delay=0.0, clock=0.0, start=0.0):
    """Return rows of arrival time, camera, stamp and the true time of exposure."""
    times = np.arange(round(start * fps), round(seconds * fps)) / fps + phase
    return [(time + delay, name, round((100 + time + clock) * 1e9), time) for time in times]


def group_streams(*streams, names=NAMES):
    grouper = FrameGrouper(names)
    groups = []
    for _, name, stamp_ns, payload in sorted(row for rows in streams for row in rows):
        groups += grouper.add(name, stamp_ns, payload)
        assert all(len(feed.queue) <= 90 for feed in grouper.cameras.values())
    return grouper, groups + grouper.flush()


def make_healthy_streams(**options):
    return [make_stream(name, **options) for name in NAMES[:-1]]


def measure_spread(payloads):
    return max(payloads.values()) - min(payloads.values())


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_synchronised_cameras_lose_nothing(fps, caplog):
    grouper, groups = group_streams(
        *(make_stream(name, fps=fps, delay=0.03 * index) for index, name in enumerate(NAMES))
    )
    assert len(groups) == 6 * fps
    assert all(len(payloads) == 5 and measure_spread(payloads) == 0 for _, payloads in groups)
    assert not any(feed.dropped_count for feed in grouper.cameras.values())
    assert not caplog.messages


@pytest.mark.parametrize("seed", range(12))
def test_free_running_cameras_are_grouped_within_a_frame(seed, caplog):
    random = np.random.default_rng(seed)
    fps = (5, 15, 30, 60)[seed % 4]
    streams = [
        make_stream(name, 20, fps * random.uniform(0.99, 1.01), *random.uniform(0, (1 / fps, 0.05)))
        for name in NAMES
    ]
    jittered = [
        [(*row[:2], row[2] + random.integers(MS), row[3]) for row in stream] for stream in streams
    ]
    groups = group_streams(*jittered)[1]
    assert len(groups) > 0.97 * 20 * fps
    assert (np.diff([stamp for stamp, _ in groups]) > 0).all()
    assert all(
        len(payloads) == 5 and measure_spread(payloads) < 1.2 / fps for _, payloads in groups[2:-3]
    )
    assert not caplog.messages


def test_a_slower_camera_is_in_every_group():
    groups = group_streams(*make_healthy_streams(fps=30), make_stream("e", fps=10, phase=0.01))[1]
    assert len(groups) == 180
    assert all(len(payloads) == 5 for _, payloads in groups[4:-3])


def test_a_lost_frame_costs_only_itself():
    groups = group_streams(
        *make_healthy_streams(), [row for index, row in enumerate(make_stream("e")) if index != 50]
    )[1]
    assert [len(payloads) for _, payloads in groups] == [5] * 50 + [4] + [5] * 99


@pytest.mark.parametrize(
    ("faulty_stream", "message"),
    [
        ([], "sends nothing"),
        (make_stream("e", 3.2, start=2, delay=0.8), "sends nothing"),
        (make_stream("e", 4, start=2, clock=-1.5), "late"),
        (make_stream("e", 4, start=2, clock=0.6), "ahead"),
        (make_stream("e", 4, start=2, clock=3600), "ahead"),
        (
            [(time, name, 0, time) for time, name, _, _ in make_stream("e", 4, start=2)],
            "do not advance",
        ),
    ],
)
def test_a_faulty_camera_is_logged_excluded_and_readmitted(faulty_stream, message, caplog):
    grouper, groups = group_streams(
        *make_healthy_streams(), make_stream("e", 2), faulty_stream, make_stream("e", start=4)
    )
    assert [payloads["a"] for _, payloads in groups] == [row[3] for row in make_stream("a")]
    assert all(measure_spread(payloads) < 0.03 for _, payloads in groups)
    assert all("e" in payloads for _, payloads in groups[105:])
    assert message in caplog.messages[0]
    assert caplog.messages[-1] == "Camera e is back."
    assert len(caplog.messages) <= 3
    assert grouper.cameras["e"].state == FeedState.OK


def test_a_drifting_clock_is_logged(caplog):
    drifting = [
        (time, name, stamp + round(0.03e9 * time), time)
        for time, name, stamp, _ in make_stream("e", 30)
    ]
    grouper, groups = group_streams(*make_healthy_streams(seconds=30), drifting)
    assert len(groups) == 750
    assert grouper.cameras["e"].state == FeedState.AHEAD
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("clock", [-1000, 1000])
def test_a_clock_that_is_wrong_from_the_start_does_not_lead(clock):
    grouper, groups = group_streams(
        make_stream("e", clock=clock, delay=-0.01), *make_healthy_streams()
    )
    assert sum(len(payloads) == 4 for _, payloads in groups) == 150
    assert grouper.cameras["e"].state == (FeedState.AHEAD if clock > 0 else FeedState.LATE)


def test_two_cameras_go_on_when_three_are_dead():
    groups = group_streams(
        make_stream("a"), make_stream("b"), *(make_stream(name, 1) for name in "cde")
    )[1]
    assert len(groups) == 150


def test_frames_that_come_in_bursts_are_all_grouped(caplog):
    bursts = [
        [(time // 0.25 + index / 10, *rest) for time, *rest in make_stream(name)]
        for index, name in enumerate(NAMES)
    ]
    assert [len(payloads) for _, payloads in group_streams(*bursts)[1]] == [5] * 150
    assert not caplog.messages


def test_a_looped_bag_gives_the_same_groups_on_every_lap(caplog):
    laps = [
        [(time + 2 * lap, *rest) for time, *rest in make_stream(name, 2)]
        for lap in range(3)
        for name in NAMES
    ]
    groups = group_streams(*laps)[1]
    assert groups == groups[:50] * 3
    assert not caplog.messages


def test_one_outlier_message_changes_nothing():
    clean = [make_stream(name) for name in NAMES]
    outliers = [(3.01, name, 5, -1.0) for name in NAMES] + [(4.01, "a", 10**15, -1.0)]
    assert group_streams(*clean, outliers)[1] == group_streams(*clean)[1]


def test_any_stamps_at_all_keep_memory_bounded():
    random = np.random.default_rng(0)
    stamps = random.choice([0, 1, 10**9, 10**18], 5000) + random.integers(0, 20, 5000) * 40 * MS
    noise = [
        (-1 + index / 5000, random.choice(list(NAMES)), int(stamp), 0)
        for index, stamp in enumerate(stamps)
    ]
    groups = group_streams(noise, *(make_stream(name) for name in NAMES))[1]
    assert all(
        len(payloads) == 5 and measure_spread(payloads) == 0 for _, payloads in groups[-100:]
    )
