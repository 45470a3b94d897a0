"""The protocol through which corrections and taught gestures overrule a detector."""

from typing import NamedTuple, Protocol

from actrec_ros.core.states import Detection
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Features, Track


class EventContext(NamedTuple):
    """What is known of a person when an event is decided.

    Attributes:
        history: Their last few seconds, ending at `time`. Later frames do not overwrite it.
        embedding: The network's `(width,)` embedding, if the model's method runs a network.
        rivals: Their other detections in progress.
        features: The model's window features.
    """

    time: float
    history: Track
    embedding: FloatArray | None
    rivals: tuple[Detection, ...]
    features: Features


class Verifier(Protocol):
    """A stored dataclass that checks each detection, at every tick until it is published."""

    def verify(self, detection: Detection, context: EventContext) -> Detection | None:
        """Return `detection`, a copy with another action or confidence, or None to hold it back."""

    def get_costs(self) -> dict[str, float]:
        """Return, by action, the estimated fraction of true events that it holds back."""
