"""The base class of the nodes that run a recogniser: its model, teaching and evidence."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import Event, normalize_action_name
from actrec_ros.core.states import PersonState
from actrec_ros.core.tracks import Frame, FrameT
from actrec_ros.io.evidence.writer import EvidenceWriter
from actrec_ros.models.model import Model
from actrec_ros.nodes.base.reporting_node import ReportingNode
from actrec_ros.nodes.base.settings import RecognitionSettings
from actrec_ros.nodes.inputs.health import INPUT_TIMEOUT_S, ErrorDebouncer, StampMonitor
from actrec_ros.nodes.servers.teaching import TeachingServer, get_data_directory
from actrec_ros.runtime.incidents import Incident
from actrec_ros.runtime.input_kinds import InputKind
from actrec_ros.runtime.model_loading import DEFAULT_MODEL, open_model
from actrec_ros.runtime.recognizer import Recognizer
from actrec_ros.runtime.registry import check_input
from actrec_ros.teaching.take import LiveTake
from actrec_ros.teaching.teacher import Teacher

RecognitionSettingsT = TypeVar("RecognitionSettingsT", bound=RecognitionSettings)

logger = logging.getLogger(__name__)


class RecognitionNode(ReportingNode[RecognitionSettingsT, FrameT]):
    """Runs a recogniser, which a subclass creates, on the frames that the subclass receives."""

    input_kind: ClassVar[InputKind]
    recognizer: Recognizer[FrameT] | None

    @property
    def saves_images(self) -> bool:
        """Whether the evidence is to include the camera's images."""
        return bool(self.settings.evidence_directory) and self.settings.evidence_images

    @property
    def model(self) -> Model:
        """The model for this input, including everything that has been taught."""
        return self.teacher.model

    def create_take(self, path: Path) -> LiveTake[FrameT]:
        """Return a recorder, writing to `path`, for the frames of a teaching example."""
        raise NotImplementedError

    def on_recognized(self, frame: FrameT) -> None:
        """Add a frame that the recogniser has just processed to `evidence`."""
        raise NotImplementedError

    def diagnose_frame(self, frame: FrameT) -> InputError | None:
        """Return why no action could be recognised in frames like this one, or None."""
        return self._stamp_monitor.diagnose()

    def configure(self) -> None:
        """Load the model, and create the publishers and services."""
        self.recognizer = None
        data_directory = get_data_directory(self, self.settings.data_folder)
        self.teacher = Teacher(data_directory, self.create_take)
        self.teacher.load(self._open_base_models(self.settings.model))
        self.evidence = self._create_evidence_writer()
        self.cleanup_stack.callback(self.evidence.close)
        teaching_server = TeachingServer(
            self, self.log, self.teacher, self.evidence, self._reload_model
        )
        self.cleanup_stack.callback(teaching_server.close)
        self._warn_about_unknown_actions(self.settings)
        super().configure()

    def activate(self) -> None:
        """Register the reset of the recogniser at deactivation."""
        super().activate()
        self.deactivation_stack.callback(self.reset_recognizer)
        self._stamp_monitor = StampMonitor()
        self._frame_errors = ErrorDebouncer()

    def set_recognizer(self, recognizer: Recognizer[FrameT]) -> None:
        """Continue with a new recogniser, whose event ids follow those of the previous one."""
        if self.recognizer:
            recognizer.event_ids = self.recognizer.event_ids
        self.recognizer = recognizer

    def reset_recognizer(self) -> None:
        """Discard all tracks, and take the next frame as the first of a stream."""
        if self.recognizer:
            self.recognizer.reset()

    def process_frame(
        self, frame: FrameT, frame_id: str, sensor_position: Sequence[float] = (0, 0, 0)
    ) -> None:
        """Recognise `frame` and publish the result; ranges are measured from `sensor_position`."""
        recognizer = self.recognizer
        assert recognizer
        with self.meter.measure_frame():
            if (model := self.model) is not recognizer.model:
                recognizer.swap_model(model)
            new_events = recognizer.update(frame)
            self.on_recognized(frame)
            current_events = recognizer.current()
            for event in self.report_frame(
                frame, frame_id, new_events, current_events, sensor_position
            ):
                self.evidence.save(event, frame)
            self.teacher.record(frame, recognizer)
            self._stamp_monitor.add_frame(frame.time)
            self._frame_errors.update(self.diagnose_frame(frame))

    def poll(self) -> None:
        """Also finish the pending evidence."""
        super().poll()
        self.evidence.poll()

    def get_secondary_error(self) -> InputError | None:
        """Add a failure to save evidence."""
        error = self.evidence.error
        return (
            error.with_prefix("Evidence is not saved") if error else super().get_secondary_error()
        )

    def has_floor_positions(self) -> bool:
        """Return what the kind of input says of the last observations."""
        observations = self.recognizer.observations if self.recognizer else ()
        return any(map(self.input_kind.has_floor_position, observations))

    def on_incident(self, incident: Incident, frame: Frame) -> None:
        """Also save the change as evidence, with the incident's state as the action."""
        super().on_incident(incident, frame)
        event = Event(
            time=incident.time,
            person=incident.person,
            action=incident.state.value,
            confidence=1.0,
            start=incident.time,
            end=incident.time,
            event_id=incident.incident_id,
        )
        self.evidence.save(event, frame, "incident")

    def get_input_error(self) -> InputError | None:
        """Return the error that every frame has had for a while, as long as frames arrive."""
        error = self._frame_errors.error if self.meter.idle_s <= INPUT_TIMEOUT_S else None
        return error.with_prefix("The input cannot be used") if error else None

    def get_source(self, event: Event) -> str:
        """Return the name of this node's kind of input."""
        return self.input_kind.source

    def get_states(self) -> list[PersonState]:
        """Return the recogniser's states."""
        return self.recognizer.states() if self.recognizer else []

    def get_active_events(self) -> list[Event]:
        """Return all the recogniser's occurrences in progress."""
        return self.recognizer.get_active_events() if self.recognizer else []

    def get_known_actions(self) -> Collection[str]:
        """Return the model's actions."""
        return self.model.actions

    def get_diagnostic_values(self) -> dict[str, float | str]:
        """Add the model's name."""
        return {**super().get_diagnostic_values(), "model": self.settings.model}

    def prepare_settings(self, settings: RecognitionSettingsT) -> None:
        """Load the model that `settings` names, if it is another one."""
        if settings.model != self.settings.model:
            self.teacher.load(self._open_base_models(settings.model), wait=False)
        self._warn_about_unknown_actions(settings)

    def _create_evidence_writer(self) -> EvidenceWriter:
        """Return a writer even with no directory, because `~/correct_event` needs its clips."""
        settings = self.settings
        if not settings.evidence_directory:
            return EvidenceWriter()
        directory = Path(settings.evidence_directory).expanduser().absolute()
        return EvidenceWriter(directory, round(settings.evidence_max_mb * 1e6))

    def _open_base_models(self, name: str) -> list[Model]:
        """Open a model file, or for `default` every shipped model that this node may need."""
        if name == DEFAULT_MODEL:
            counts = sorted(self.input_kind.dimension_counts, reverse=True)
            return [open_model(name, self.input_kind.source, count) for count in counts]
        model = open_model(name)
        check_input(model, self.input_kind, self.teacher.dimensions or model.dimensions, name)
        return [model]

    def _reload_model(self) -> str:
        self.teacher.load(self._open_base_models(self.settings.model))
        return f"Reloaded {self.settings.model}: {', '.join(self.model.actions)}."

    def _warn_about_unknown_actions(self, settings: RecognitionSettings) -> None:
        known_actions = self.model.actions
        for parameter, actions in (
            ("actions", settings.actions),
            ("min_confidence", settings.min_confidence_by_action),
        ):
            for action in actions:  # Not an error, because it may be about to be taught.
                if normalize_action_name(action, known_actions) not in known_actions:
                    text = "parameter '%s': the model has no %r, only %s."
                    known = ", ".join(known_actions)
                    log_warning(logger, ErrorCode.UNKNOWN_ACTION, text, parameter, action, known)
