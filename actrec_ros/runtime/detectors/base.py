"""The detector protocol, with its input and output."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from actrec_ros.core.observations import Observation
from actrec_ros.core.states import Detection, Measurement, Posture
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Track
from actrec_ros.models.model import Model


class DetectorOutput(NamedTuple):
    """One detector's result for one person at one tick.

    Attributes:
        detections: The actions in progress. One occurrence keeps one `action` and `start`.
        posture: The network's posture.
        embedding: The network's `(width,)` summary of the last few seconds.
        measurement: The monitor's result, in the input's coordinates.
        excluded_actions: The actions that no other detector may begin at this tick.
        idle_confidence: The probability that none of this detector's actions is beginning.
        is_classified: Whether the actions are among `Model.classes`. Other detections count only
            if they are among `Model.detectors`.
    """

    detections: tuple[Detection, ...] = ()
    posture: Posture = Posture.UNKNOWN
    embedding: FloatArray | None = None
    measurement: Measurement | None = None
    excluded_actions: frozenset[str] = frozenset()
    idle_confidence: float = 1.0
    is_classified: bool = False


@dataclass(eq=False)
class TrackedPerson:
    """One continuous track, as the detectors see it at a tick.

    Attributes:
        first_seen: The time of the track's first frame.
        time: The time of its latest frame.
        observation: Its latest observation.
        history: At least its last `DecodingStrategy.memory_s` seconds.
        tick_count: The number of ticks so far, this one included.
        outputs: This tick's outputs of the detectors that have already run.
    """

    first_seen: float
    time: float
    observation: Observation
    history: Track
    tick_count: int = 0
    outputs: list[DetectorOutput] = field(default_factory=list)

    @property
    def measurement(self) -> Measurement | None:
        """The monitor's result among `outputs`."""
        return next((output.measurement for output in self.outputs if output.measurement), None)

    @property
    def embedding(self) -> FloatArray | None:
        """The network's `(width,)` embedding among `outputs`."""
        embeddings = (output.embedding for output in self.outputs if output.embedding is not None)
        return next(embeddings, None)


class Detector(Protocol):
    """Detects actions, or measures state, for all people at once.

    It keeps each person's state in a `WeakKeyDictionary`, which drops it when the track ends.
    """

    def set_model(self, model: Model) -> None:
        """Use `model` from now on. It is called first, and again for a model of the same method."""

    def update(self, people: Sequence[TrackedPerson]) -> Sequence[DetectorOutput]:
        """Return an output for each person. Each person is passed ten times a second."""
