"""Checks of rates and clocks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from actrec_ros.core.errors import ErrorCode
from actrec_ros.diagnostics.findings import Finding, make_finding

Arrivals = Mapping[str, Sequence[tuple[int, int]]]
"""For each topic, each message's stamp and time of arrival, in nanoseconds."""

_MAX_SKEW_S = 0.15
_MAX_DELAY_S = 1.0


def estimate_rate_hz(times: Sequence[float]) -> float | None:
    """Return the median rate of `times` in seconds, or None if there are too few."""
    intervals = np.diff(times)
    intervals = intervals[intervals > 0]
    return float(1 / np.median(intervals)) if len(intervals) >= 2 else None


def check_clocks(arrivals: Arrivals, use_local_clock: bool) -> Iterator[Finding]:
    """Compare the topics' clocks with each other, and optionally with that of the arrivals."""
    # The fastest message shows the offset; the others may have waited in a queue.
    delays_s = {
        topic: min(arrival_ns - stamp_ns for stamp_ns, arrival_ns in pairs) / 1e9
        for topic, pairs in arrivals.items()
        if pairs
    }
    if not delays_s:
        return
    median_s = median_low(delays_s.values())
    for topic, delay_s in delays_s.items():
        if abs(delay_s - median_s) > _MAX_SKEW_S:
            cause = f"{topic}'s stamps are {_format_offset(delay_s - median_s)} the other cameras'."
            yield make_finding(ErrorCode.CLOCK_OFFSET, cause)
    if use_local_clock and abs(median_s) > _MAX_DELAY_S:
        topics = ", ".join(delays_s)
        cause = f"The stamps on {topics} are {_format_offset(median_s)} this computer's clock."
        finding = make_finding(ErrorCode.CLOCK_OFFSET, cause)
        yield replace(finding, fix=f"{finding.fix} Play a bag with --clock.")


def _format_offset(delay_s: float) -> str:
    return f"{abs(delay_s):.2f} s {'behind' if delay_s > 0 else 'ahead of'}"
