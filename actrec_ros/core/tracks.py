"""One person's measurements over time, and the protocol that describes windows of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from actrec_ros.core.events import Side
from actrec_ros.core.support.arrays import BoolArray, FloatArray, IntArray, RecordArray


class Frame(Protocol):
    """A sensor's output at one time."""

    @property
    def time(self) -> float:
        """The capture time in seconds."""

    @property
    def stamp_ns(self) -> int:
        """The header stamp for output messages."""


FrameT = TypeVar("FrameT", bound=Frame)


@dataclass(frozen=True)
class Track:
    """One person's `(frames,)` records, at increasing and possibly uneven `times` in seconds.

    Each kind of input defines the structured dtype of `rows`, such as `SKELETON_DTYPE`.
    """

    times: FloatArray
    rows: RecordArray

    def slice_time(self, start: float, end: float) -> "Track":
        """Return a view of the frames from `start` to `end`, both included."""
        first_index = self.times.searchsorted(start, "left")
        end_index = self.times.searchsorted(end, "right")
        return Track(self.times[first_index:end_index], self.rows[first_index:end_index])

    def select(self, frames: slice | IntArray | BoolArray) -> "Track":
        """Return the frames that a slice, an index array or a mask selects."""
        return Track(self.times[frames], self.rows[frames])


def stack_rows(rows: Sequence[np.void]) -> RecordArray:
    """Return one or more records as an array; `np.stack` would promote each one's dtype."""
    return np.array(list(rows), rows[0].dtype)


def merge_tracks(tracks: Sequence[Track]) -> Track:
    """Return segments of one person's motion as one track; of equal times, the first is kept."""
    all_times = np.concatenate([track.times for track in tracks])
    times, indices = np.unique(all_times, return_index=True)
    return Track(times, np.concatenate([track.rows for track in tracks])[indices])


class Features(Protocol):
    """Describes windows of a track. `windows` is `(n, 2)`: start and end in seconds.

    A window's result may depend on frames up to 0.5 s before its start, and on none after its end.
    """

    @property
    def size(self) -> int:
        """The length of a descriptor."""

    @property
    def partial_sizes(self) -> tuple[int, ...]:
        """A descriptor's lengths without the trailing NaN columns of body parts that are hidden."""

    @property
    def part_size(self) -> int:
        """The number of consecutive columns that describe one body part."""

    @property
    def recent_s(self) -> float:
        """How long a body is still scored after it has stopped moving."""

    def describe(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return `(n, size)` float32 descriptors, scaled for Euclidean distances."""

    def measure_activity(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return the `(n,)` amount of motion in each window; sensor noise stays below 1."""

    def detect_side(self, track: Track, start: float, end: float) -> Side:
        """Return the side of the limbs that move between `start` and `end`."""

    def augment(self, track: Track, random: np.random.Generator) -> Track:
        """Return the motion as another person or sensor might give it, at the same times."""
