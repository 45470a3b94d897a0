"""The routes of the review page."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import FALL, IDLE, SIGNAL_ACTIONS
from actrec_ros.io.evidence.entries import EvidenceEntry, list_evidence
from actrec_ros.io.opening import open_recording
from actrec_ros.io.recording import Recording
from actrec_ros.io.tables.labels import resolve_path
from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.runtime.model_loading import DEFAULT_MODEL, open_model
from actrec_ros.runtime.playback import FrameSource
from actrec_ros.visualization.review.verdicts import VerdictFile
from actrec_ros.visualization.web.frame_renderer import ImageRenderer, TrackedFrame, create_renderer
from actrec_ros.visualization.web.frame_store import FrameStore
from actrec_ros.visualization.web.server import JsonObject, Query, Response

_OPEN_RECORDING_COUNT = 8


class ReviewPage:
    """The `Page` that plays the entries of an evidence directory, and stores verdicts on them.

    Raises `InputError` if the directory has no entries, or its verdicts file is invalid.
    """

    html_name = "review.html"

    def __init__(self, directory: Path) -> None:
        self.verdicts = VerdictFile(directory)
        self._directory = directory
        self._get_frame_store = lru_cache(_OPEN_RECORDING_COUNT)(_open_frame_store)
        self._entries = self._list_entries()
        self._shipped_actions = open_model(DEFAULT_MODEL).actions
        self.verdicts.prune()

    def handle_get(self, route: str, query: Query) -> Response | None:
        """Return the list of events, or one event's state of reading or image."""
        match route.split("/"):
            case ["events"]:
                return Response.from_json(self._describe_events())
            case ["events", name, "reading"]:
                frame_store = self._get_frame_store(self._get_entry(name))
                return Response.from_json(frame_store.get_state(query))
            case ["events", name, "image"]:
                return self._get_frame_store(self._get_entry(name)).render_frame(query)
        return None

    def handle_post(self, route: str, body: JsonObject) -> Response | None:
        """Save a verdict."""
        if route != "verdict":
            return None
        verdict = self.verdicts.save(self._get_entry(body["name"]), body["verdict"])
        return Response.from_json({"verdict": verdict})

    def _list_entries(self) -> dict[str, EvidenceEntry]:
        if entries := list_evidence(self._directory):
            return {entry.name: entry for entry in entries}
        raise InputError(
            f"{self._directory}: there are no saved events here. Name a node's evidence_directory.",
            ErrorCode.EMPTY_INPUT,
        )

    def _get_entry(self, name: str) -> EvidenceEntry:
        entry = self._entries.get(name)
        if not (entry and entry.recording.exists()):
            raise InputError(
                f"The evidence {name} has been deleted, as a node does at evidence_max_mb. "
                "Reload the page.",
                ErrorCode.UNKNOWN_EVENT,
            )
        return entry

    def _describe_events(self) -> JsonObject:
        self._entries = self._list_entries()  # A running node adds and deletes entries.
        entries = self._entries.values()
        verdicts = self.verdicts.load()
        # The first nine names get a key, so the signals and the fall come first.
        shipped = sorted(
            self._shipped_actions, key=lambda name: name not in (*SIGNAL_ACTIONS, FALL)
        )
        event_actions = [entry.action for entry in entries if entry.kind == "event"]
        actions = dict.fromkeys([*shipped, *event_actions, *verdicts.values()])
        return {
            "directory": str(self._directory),
            "verdicts_path": str(self.verdicts.path),
            "actions": [action for action in actions if action != IDLE],
            "events": [
                {
                    "name": entry.name,
                    "action": entry.action,
                    "person": entry.person,
                    "confidence": entry.confidence,
                    "start": entry.start,
                    "end": max(entry.end, entry.time),
                    "wall_time": entry.wall_time.isoformat(),
                    "is_incident": entry.kind == "incident",
                    "verdict": verdicts.get(resolve_path(entry.recording), ""),
                }
                for entry in entries
            ],
        }


def _open_frame_store(entry: EvidenceEntry) -> FrameStore:
    recording = open_recording(entry.recording)
    if not entry.video:
        return FrameStore(entry.recording, create_renderer(recording), _read_frames(recording))
    frames = () if recording.rig else _read_frames(recording)  # Masks have no skeletons to draw.
    images = VideoReader(entry.video).read_lazy_images()
    timed_images = ((lazy.time, image) for lazy in images if (image := lazy.decode()) is not None)
    return FrameStore(entry.recording, ImageRenderer(timed_images), frames)


def _read_frames(recording: Recording) -> Iterator[TrackedFrame]:
    source = FrameSource(recording)
    observer = source.method.observer(source.finder)
    for frame in recording.frames():
        observer.observe(frame)
        yield TrackedFrame(frame, source.finder.bodies if source.finder else ())
