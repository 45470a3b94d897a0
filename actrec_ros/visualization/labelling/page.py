"""The routes of the labelling page."""

from pathlib import Path

from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.visualization.labelling.draft import Draft
from actrec_ros.visualization.labelling.proposals import ProposalFinder
from actrec_ros.visualization.labelling.sheet import LabelSheet
from actrec_ros.visualization.web.frame_renderer import create_renderer
from actrec_ros.visualization.web.frame_store import FrameStore
from actrec_ros.visualization.web.server import JsonObject, Query, Response


class LabellingPage:
    """The `Page` that edits one recording's rows of the file `labels_path`.

    It starts to read the recording at once, and raises `InputError` for unusable input.
    """

    html_name = "label.html"

    def __init__(
        self,
        recording_path: Path,
        labels_path: Path,
        model_name: str = "",
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> None:
        recording = open_recording(recording_path, options)
        self.sheet = LabelSheet(labels_path, recording_path, options)
        self._draft = Draft(labels_path, recording_path)
        self._proposal_finder = ProposalFinder(recording, model_name, options)
        frames = self._proposal_finder.read_frames()
        self._frame_store = FrameStore(recording_path, create_renderer(recording), frames)

    def handle_get(self, route: str, query: Query) -> Response | None:
        """Return the labels, the draft, the state of reading, or a frame's image."""
        match route:
            case "labels":
                return Response.from_json(self.sheet.load())
            case "draft":
                return Response.from_json(self._draft.load())
            case "reading":
                return Response.from_json(self._get_reading_state(query))
            case "image":
                return self._frame_store.render_frame(query)
        return None

    def handle_post(self, route: str, body: JsonObject) -> Response | None:
        """Save the labels, or update the draft."""
        match route:
            case "labels":
                return Response.from_json(self.sheet.save(body["version"], body["rows"]))
            case "draft":
                self._draft.update(body)
                return Response.from_json(None)
        return None

    def close(self) -> None:
        """Stop reading the recording."""
        self._frame_store.close()

    def _get_reading_state(self, query: Query) -> JsonObject:
        state = self._frame_store.get_state(query)
        for person in state["people"]:
            person["activity"] = self._proposal_finder.activity_curves.get(person["name"])
        proposals = self._proposal_finder.proposals
        if len(state["people"]) == 1:  # The labels of a single person need no `person` column.
            proposals = [proposal._replace(person=None) for proposal in proposals]
        return state | {"proposals": [proposal._asdict() for proposal in proposals]}
