"""A take: frames collected from a live recogniser, and written as an ordinary recording."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Generic, NamedTuple

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.observations import Observation
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.core.tracks import FrameT, Track, stack_rows
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.messages.transforms import transform_points
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames

if TYPE_CHECKING:
    from actrec_ros.volume.people.finder import PeopleFinder

MAX_TAKE_S = 180.0
_MIN_FRAME_INTERVAL_S = 0.005
_MAX_FRAME_INTERVAL_S = 2.0
_RATE_SAMPLE_COUNT = 12
_MAX_QUEUED_MASKS = 100


class _Sample(NamedTuple):
    time: float
    observation: Observation


class LiveTake(Generic[FrameT]):
    """Records everyone in view, under the first id of each. Its time starts at zero."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.duration_s = 0.0
        self._previous_time: float | None = None
        self._previous_observations: Sequence[Observation] | None = None
        self._first_ids: dict[int, str] = {}
        self._samples: dict[str, list[_Sample]] = defaultdict(list)

    @property
    def has_bystanders(self) -> bool:
        """Whether the written recording holds more than one person."""
        return False

    def add(self, frame: FrameT, observations: Sequence[Observation]) -> None:
        """Record the frame that a recogniser has just processed, with its `observations`."""
        step_s = 0.0 if self._previous_time is None else abs(frame.time - self._previous_time)
        was_rejected = observations is self._previous_observations
        is_too_soon = self._previous_time is not None and step_s < _MIN_FRAME_INTERVAL_S
        if was_rejected or is_too_soon or self.duration_s > MAX_TAKE_S:
            return
        self.duration_s += min(step_s, _MAX_FRAME_INTERVAL_S)  # a bag may have restarted
        self._previous_time = frame.time
        self._previous_observations = observations
        for observation in observations:
            first_id = self._first_ids.setdefault(observation.track_id, observation.person)
            samples = self._samples.get(first_id)
            if samples[-1].time < self.duration_s if samples else len(self._samples) < MAX_PEOPLE:
                # The view may hold a depth image, which is too large to keep for every frame.
                sample = _Sample(self.duration_s, observation._replace(view=None))
                self._samples[first_id].append(sample)
        self._store_frame(frame)

    def get_tracks(self) -> dict[str, Track]:
        """Return everyone's track so far. This may be called while another thread adds frames."""
        people = {person: list(samples) for person, samples in dict(self._samples).items()}
        return {
            person: Track(
                np.array([sample.time for sample in samples]),
                stack_rows([sample.observation.row for sample in samples]),
            )
            for person, samples in people.items()
            if samples
        }

    def write(self, person: str) -> None:
        """End the take, and write a recording of `person` at `path`."""
        raise NotImplementedError

    def discard(self) -> None:
        """End the take, and delete its files."""
        raise NotImplementedError

    def _store_frame(self, frame: FrameT) -> None:
        raise NotImplementedError


class SkeletonTake(LiveTake[SkeletonFrame]):
    """Writes a CSV of the teacher alone; bystanders are not stored."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.with_suffix(".csv"))
        self._frames: dict[float, SkeletonFrame] = {}

    def write(self, person: str) -> None:
        """Write the CSV."""
        frames = []
        for time, observation in self._samples[person]:
            frame = self._frames[time]
            if observation.person in frame.people:
                rows = [frame.people.index(observation.person)]
                points = frame.points[rows]
                shapes = None if frame.hand_shapes is None else frame.hand_shapes[rows]
                if frame.to_world is not None:  # a CSV has no column for the sensor's motion
                    points = transform_points(frame.to_world, points)
                frames.append(
                    SkeletonFrame(time, (person,), frame.joints, points, hand_shapes=shapes)
                )
        write_skeleton_csv(frames, self.path)

    def discard(self) -> None:
        """Delete the CSV."""
        self.path.unlink(missing_ok=True)

    def _store_frame(self, frame: SkeletonFrame) -> None:
        self._frames[self.duration_s] = replace(frame, view=None)


class CameraTake(LiveTake[CameraFrames]):
    """Writes masks, never photographs, in a background thread as they arrive."""

    def __init__(self, path: Path, get_finder: Callable[[], "PeopleFinder"]) -> None:
        super().__init__(path)
        self._get_finder = get_finder
        self._masks: SimpleQueue[CameraFrames | None] = SimpleQueue()
        self._executor = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    @property
    def has_bystanders(self) -> bool:
        """Whether the masks hold more than one person."""
        return len(self._samples) > 1

    def write(self, person: str) -> None:
        """Finish the directory."""
        self._stop_writing()
        if self._writing:
            self._writing.result()

    def discard(self) -> None:
        """Delete the directory."""
        self._stop_writing()
        shutil.rmtree(self.path, ignore_errors=True)

    def _stop_writing(self) -> None:
        self._masks.put(None)
        self._executor.shutdown()

    def _store_frame(self, frame: CameraFrames) -> None:
        finder = self._get_finder()
        self._writing = self._writing or self._executor.submit(self._write_masks, finder.rig)
        if self._masks.qsize() < _MAX_QUEUED_MASKS:
            self._masks.put(CameraFrames(self.duration_s, finder.masks))

    def _write_masks(self, rig: Rig) -> None:
        from actrec_ros.io.video.camera_directory import write_camera_directory

        frames = iter(self._masks.get, None)
        first_frames = list(islice(frames, _RATE_SAMPLE_COUNT))
        if len(first_frames) < 2:
            raise InputError("too few images arrived during the take.", ErrorCode.INPUT_TIMEOUT)
        frame_rate = 1 / float(np.median(np.diff([frame.time for frame in first_frames])))
        resampled = _resample_frames(chain(first_frames, frames), frame_rate)
        write_camera_directory(self.path, rig, resampled, frame_rate)


def _resample_frames(frames: Iterator[CameraFrames], frame_rate: float) -> Iterator[CameraFrames]:
    """Repeat a frame where some were lost, as a camera directory has a constant rate."""
    written_count = 0
    for frame in frames:
        while written_count <= frame.time * frame_rate + 0.5:
            yield frame
            written_count += 1
