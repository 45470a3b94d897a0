"""Plays a recording through a method, as frames, tracks or events."""

import math
from collections.abc import Callable, Iterable, Iterator

from actrec_ros.core.events import Event
from actrec_ros.core.track_manager import PersonTrack, extract_tracks
from actrec_ros.core.tracks import Frame, FrameT
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.recording import Recording
from actrec_ros.models.model import Model
from actrec_ros.runtime.input_kinds import CAMERAS, INPUTS, SKELETONS
from actrec_ros.runtime.recognizer import RecognizerView
from actrec_ros.runtime.registry import check_input, create_recognizer, get_method
from actrec_ros.skeleton.frames import SkeletonFrame

# Each frame, the events that begin with it, and the recogniser after it.
Playback = Iterator[tuple[Frame, list[Event], RecognizerView]]


class FrameSource:
    """A recording as one method reads it; by default, the method for its own kind of input.

    Attributes:
        first_s: The earliest time of the frames played so far.
        last_s: The latest.
    """

    def __init__(
        self,
        recording: Recording,
        method: str = "",
        options: ReadOptions = DEFAULT_OPTIONS,
        seed: int = 0,
    ) -> None:
        self.method = get_method(method or INPUTS[recording.source].default_method)
        self.recording, self.finder = self.method.input.adapt_recording(recording, options, seed)
        self.first_s = math.inf
        self.last_s = -math.inf
        self._original = recording
        self._options = options

    def frames(self) -> Iterator[Frame]:
        """Yield the frames; raise `InputError` after the last if none of them was usable."""
        frames: Iterable[Frame] = self.recording.read_validated_frames()
        return self._record_extent(frames)

    def collect_tracks(self) -> list[PersonTrack]:
        """Return every continuous track, in order of first appearance."""
        return extract_tracks(self.frames(), self.method.observer(self.finder))

    def play(self, model: Model) -> Playback:
        """Run `model` on the frames; raise `InputError` if it reads another kind of input.

        With the option `pose`, a rig's footage goes through both recognisers, and is fused.
        """
        if self._options.pose and self._original.source == CAMERAS.source:
            return self._play_fused(model)
        check_input(model, self.method.input, self.recording.dimensions, self.recording.path)
        recognizer = create_recognizer(model, self.finder)
        return _play_frames(self.frames(), recognizer.update, recognizer)

    def _play_fused(self, model: Model) -> Playback:
        from actrec_ros.runtime.fusion.recognizer import FusedRecognizer
        from actrec_ros.runtime.fusion.triangulated import create_rig_tracker

        footage, finder = CAMERAS.adapt_recording(self._original, self._options, 0)
        self.recording = footage
        self.finder = finder
        recognizer = FusedRecognizer(model, finder, create_rig_tracker(footage, self._options))
        return _play_frames(self._record_extent(footage.frames()), recognizer.update, recognizer)

    def _record_extent(self, frames: Iterable[FrameT]) -> Iterator[FrameT]:
        for frame in frames:
            self.first_s = min(self.first_s, frame.time)
            self.last_s = max(self.last_s, frame.time)
            yield frame


def _play_frames(
    frames: Iterable[FrameT], update: Callable[[FrameT], list[Event]], recognizer: RecognizerView
) -> Playback:
    for frame in frames:
        yield frame, update(frame), recognizer


def play_recording(
    recording: Recording, model: Model, options: ReadOptions = DEFAULT_OPTIONS
) -> Playback:
    """Play a recording through the same recogniser that the nodes run."""
    return FrameSource(recording, model.method, options).play(model)


def read_skeleton_frames(
    recording: Recording, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[SkeletonFrame]:
    """Yield skeletons for each frame of any recording; a rig's footage is triangulated."""
    if recording.source == CAMERAS.source:
        from actrec_ros.runtime.fusion.triangulated import TriangulatedRecording

        footage, _ = CAMERAS.adapt_recording(recording, options, 0)
        return TriangulatedRecording(footage, options).interpolate_frames()
    return SKELETONS.adapt_recording(recording, options, 0)[0].frames()
