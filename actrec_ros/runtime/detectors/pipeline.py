"""The step from tracks to events that the live recogniser and offline replay share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from actrec_ros.core.tracks import Features
from actrec_ros.models.model import Model
from actrec_ros.runtime.arbiter import Arbiter, Decision
from actrec_ros.runtime.detectors.base import Detector


@dataclass
class DetectorPipeline:
    """Runs `detectors` in order, and then each person's arbiter."""

    model: Model
    features: Features
    detectors: Sequence[Detector]

    def __post_init__(self) -> None:
        for detector in self.detectors:
            detector.set_model(self.model)

    def step(self, arbiters: Sequence[Arbiter], event_ids: Iterator[int]) -> list[Decision]:
        """Process one tick of each arbiter's person, and return the events that begin."""
        people = [arbiter.person for arbiter in arbiters]
        for person in people:
            person.tick_count += 1
            person.outputs = []
        for detector in self.detectors:
            for person, output in zip(people, detector.update(people), strict=True):
                person.outputs.append(output)
        return [
            decision
            for arbiter in arbiters
            for decision in arbiter.update(self.model, self.features, event_ids)
        ]
