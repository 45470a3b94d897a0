"""The detector that runs a method's `Monitor`: geometric state and hand signals."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from actrec_ros.core.events import POINT
from actrec_ros.core.states import NO_CUES, Cues, Monitor
from actrec_ros.models.model import Model
from actrec_ros.runtime.detectors.base import DetectorOutput, TrackedPerson


class MonitorDetector:
    """A `Detector`. `create_monitor` makes one person's monitor for 2 or 3 dimensions."""

    def __init__(self, create_monitor: Callable[[int], Monitor]) -> None:
        self._create_monitor = create_monitor
        self._monitors: WeakKeyDictionary[TrackedPerson, Monitor] = WeakKeyDictionary()

    def set_model(self, model: Model) -> None:
        """Use `model` from now on; everyone's monitor continues."""
        self._dimensions = model.dimensions
        self._uses_hands = model.network is not None
        self._needs_vetoes = model.defers_to_detectors

    def update(self, people: Sequence[TrackedPerson]) -> list[DetectorOutput]:
        """Return each person's measurement, given the outputs of the detectors before this one."""
        return [self._measure(person) for person in people]

    def _measure(self, person: TrackedPerson) -> DetectorOutput:
        if (monitor := self._monitors.get(person)) is None:
            monitor = self._monitors[person] = self._create_monitor(self._dimensions)
        measurement = monitor.update(person.history, self._collect_cues(person.outputs))
        measurement = measurement.transform(person.observation)
        hand_signal = measurement.hand_signal if self._uses_hands else None
        return DetectorOutput(
            tuple(detection for detection in (measurement.detection, hand_signal) if detection),
            measurement=measurement,
            excluded_actions=measurement.excluded_by_hand if self._uses_hands else frozenset(),
        )

    def _collect_cues(self, outputs: Sequence[DetectorOutput]) -> Cues:
        if not outputs:
            return NO_CUES
        (network_output,) = outputs
        sides = {detection.action: detection.side for detection in network_output.detections}
        return Cues(
            network_output.posture,
            sides.get(POINT),
            actions=frozenset(sides),
            needs_vetoes=self._needs_vetoes,
        )
