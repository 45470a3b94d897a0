"""Column headings, in any spelling, as a name and a unit."""

import re
from functools import lru_cache
from typing import NamedTuple

from actrec_ros.skeleton.layouts import split_words
from actrec_ros.skeleton.sizes import METRES_PER_UNIT

SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ticks": 1e-7, "ns": 1e-9, "min": 60.0}

_UNIT_SPELLINGS = {
    "s": "sec secs second seconds ss_msec hh_mm_ss_ms hh_mm_ss mm_ss",
    "ms": "msec msecs millis millisec millisecond milliseconds",
    "us": "usec micros microsec microsecond microseconds",
    "ticks": "tick 100_ns",
    "ns": "nsec nanos nanosec nanosecond nanoseconds",
    "min": "mins minutes",
    "m": "meters metres",
    "px": "pixel pixels",
}
_UNITS_BY_SPELLING = {
    **{unit: unit for unit in (*SECONDS_PER_UNIT, *METRES_PER_UNIT, "px")},
    **{word: unit for unit, words in _UNIT_SPELLINGS.items() for word in words.split()},
}
_NAME_WITH_UNIT = re.compile(rf"(.+?)(?:_in)?_({'|'.join(_UNITS_BY_SPELLING)})")


class Heading(NamedTuple):
    """A heading in snake case, and its unit: `startTime (ms)` is `start_time` and `ms`."""

    name: str
    unit: str = ""

    @property
    def key(self) -> str:
        """The name without separators."""
        return self.name.replace("_", "")


@lru_cache(maxsize=4096)
def parse_heading(text: str) -> Heading:
    """Parse a header cell."""
    name = "_".join(split_words(text.replace("\N{MICRO SIGN}", "u").replace("\u03bc", "u")))
    match = _NAME_WITH_UNIT.fullmatch(name)
    return Heading(match[1], _UNITS_BY_SPELLING[match[2]]) if match else Heading(name)


def parse_unit(word: str) -> str:
    """Return the unit that `word` spells, such as `ms` for `millis`, or an empty string."""
    return _UNITS_BY_SPELLING.get(word, "")
