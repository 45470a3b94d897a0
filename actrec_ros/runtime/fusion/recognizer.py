"""Both recognisers on one rig's footage, fused as `cameras.launch.py pose:=true` fuses them."""

from actrec_ros.core.events import IDLE, Event
from actrec_ros.core.observations import Observation
from actrec_ros.core.states import PersonState
from actrec_ros.core.tracks import Frame
from actrec_ros.models.model import Model
from actrec_ros.pose.rig.tracker import RigTracker
from actrec_ros.runtime.fusion.fuser import Fuser
from actrec_ros.runtime.fusion.triangulated import get_body_centers
from actrec_ros.runtime.input_kinds import CAMERAS, INPUTS, SKELETONS
from actrec_ros.runtime.model_loading import DEFAULT_MODEL, open_model
from actrec_ros.runtime.registry import check_input, create_recognizer, get_input_kind
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.people.finder import PeopleFinder


class FusedRecognizer:
    """A `RecognizerView`. `model` reads its own kind of input, and the shipped model the other."""

    def __init__(self, model: Model, finder: PeopleFinder, tracker: RigTracker) -> None:
        kind = get_input_kind(model)
        check_input(model, kind, 3, "--pose")
        self._finder = finder
        self._tracker = tracker
        self._fuser = Fuser(authoritative_source=SKELETONS.source)
        self._fuser.set_actions(kind.source, model.actions)
        self._recognizers = {
            source: create_recognizer(
                model if source == kind.source else open_model(DEFAULT_MODEL, source), finder
            )
            for source in INPUTS
        }

    @property
    def observations(self) -> list[Observation]:
        """Everyone in view under their fused id, as a hull if they have one."""
        visible_ids = {event.person for event in self.current()}
        by_id = {
            fused_id: observation._replace(person=fused_id)
            for source, recognizer in self._recognizers.items()
            for observation in recognizer.observations
            if (fused_id := self._fuser.get_fused_id(source, observation.person))
            and fused_id in visible_ids
        }
        return list(by_id.values())

    def update(self, frames: CameraFrames) -> list[Event]:
        """Take the next images, and return the events that begin with them."""
        events = self._add_frame(CAMERAS.source, frames)
        if skeletons := self._tracker.update(frames, get_body_centers(self._finder.bodies)):
            events += self._add_frame(SKELETONS.source, skeletons)
        return events

    def current(self) -> list[Event]:
        """Return one event for each person in view, `idle` included."""
        return self._fuser.get_current()

    def get_active_events(self) -> list[Event]:
        """Return the fused occurrence in progress of each person who has one."""
        return [event for event in self.current() if event.action != IDLE]

    def states(self) -> list[PersonState]:
        """Return the fused state of each person in view."""
        return self._fuser.get_states()

    def _add_frame(self, source: str, frame: Frame) -> list[Event]:
        return self._fuser.add_frame(source, self._recognizers[source], frame)
