"""A recording made seekable. It is read in the background, so that a page opens at once."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.visualization import drawing
from actrec_ros.visualization.web.frame_renderer import FrameRenderer, TrackedFrame, ViewSettings
from actrec_ros.visualization.web.server import JsonObject, Query, Response

_JOIN_TIMEOUT_S = 2.0
_MAX_DROPOUT_S = 1.0  # A person who is missed for less than this has stayed in view.
_JPEG_QUALITY = 90


class FrameStore:
    """The images and the people of the recording at `path`, as far as `frames` has been read.

    The constructor returns when a short recording has been read, or after `_JOIN_TIMEOUT_S`. It
    raises `InputError` if reading has failed by then, or if there are no frames.
    """

    def __init__(self, path: Path, renderer: FrameRenderer, frames: Iterable[TrackedFrame]) -> None:
        self._renderer = renderer
        self._times: list[float] = []
        self._renderer_indices: list[int] = []
        self._visible_spans: dict[str, list[list[float]]] = defaultdict(list)
        self._error: InputError | None = None
        self._is_closed = False
        self._reader = threading.Thread(target=self._read_frames, args=(path, frames), daemon=True)
        self._reader.start()
        while self._reader.is_alive() and not self._times:
            self._reader.join(0.05)
        self._reader.join(_JOIN_TIMEOUT_S)
        if self._error:
            raise self._error
        if not self._times:
            raise InputError(f"{path}: the recording has no frames.", ErrorCode.EMPTY_INPUT)

    def get_state(self, query: Query) -> JsonObject:
        """Return the progress, the people, and the times of the frames from `query["after"]` on."""
        return {
            "busy": self._reader.is_alive(),  # first, so that false implies complete values below
            "error": str(self._error or ""),
            "times": self._times[int(query["after"]) :],
            "can_rotate": self._renderer.can_rotate,
            "tiles": [tile._asdict() for tile in self._renderer.tiles],
            "people": [
                {"name": name, "spans": spans} for name, spans in list(self._visible_spans.items())
            ],
        }

    def render_frame(self, query: Query) -> Response:
        """Return a JPEG of the frame whose index is `query["frame"]`."""
        index = self._renderer_indices[int(query["frame"])]
        image = self._renderer.render(index, ViewSettings.from_query(query))
        return Response("image/jpeg", drawing.encode_jpeg(image, _JPEG_QUALITY))

    def close(self) -> None:
        """Stop reading."""
        self._is_closed = True
        self._reader.join(_JOIN_TIMEOUT_S)

    def _read_frames(self, path: Path, frames: Iterable[TrackedFrame]) -> None:
        stored_frames = takewhile(
            lambda _: not self._is_closed, self._renderer.store_frames(frames)
        )
        try:
            for index, (time, people) in enumerate(stored_frames):
                if not self._times or time > self._times[-1]:
                    self._extend_spans(people, time)
                    self._renderer_indices.append(index)
                    self._times.append(time)
        except InputError as error:
            self._error = error
        except Exception as error:
            # The page must not take a part of the recording for all of it.
            self._error = InputError(f"{path}: reading failed: {error}", ErrorCode.UNREADABLE_FILE)
            if not isinstance(error, OSError):
                raise

    def _extend_spans(self, people: Iterable[str], time: float) -> None:
        for person in people:
            spans = self._visible_spans[person]
            if spans and time - spans[-1][1] <= _MAX_DROPOUT_S:
                spans[-1][1] = time
            else:
                spans.append([time, time])
