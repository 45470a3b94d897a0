"""A trained model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from actrec_ros.core.events import IDLE
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.models.classifiers.base import Classifier
from actrec_ros.models.model_file import FORMAT_VERSION, read_model, write_model
from actrec_ros.models.stream_network import StreamNetwork
from actrec_ros.models.training_summary import TrainingRecord
from actrec_ros.models.verifier import Verifier

Selection = Mapping[str, FloatArray | IntArray]

SHIPPED_DIRECTORY = Path(__file__).resolve().parent


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that a method needs to recognise actions.

    Attributes:
        classes: The names of the score columns: actions, and `idle` if the method learns it.
        classifiers: The window classifiers. Each reads a shorter descriptor than the one before,
            for bodies that are partly out of view. There are none if `classes` is empty.
        threshold: The minimum window score that raises an event.
        calibration: The slope and offset that turn a score into the log odds of being right.
        selection: What the features themselves learnt, such as the chosen triangles.
        trained_on: The training record, as JSON data.
        detectors: The actions that are reported from the network or the monitor.
        taught: The tracks added after training, which are learnt again with the next addition.
        calibrations: Replacements for `calibration`, by action. A third number is the slope on
            window agreement.
        network: The streaming network, if the model has its own.
        verifier: What corrections and taught gestures have added to check each detection.
        format_version: That of the file that the model was read from.
    """

    method: str
    dimensions: int
    joints: tuple[str, ...]
    classes: tuple[str, ...]
    classifiers: tuple[Classifier, ...]
    threshold: float = 0.45
    calibration: tuple[float, float] = (6.0, -2.0)
    selection: Selection = field(default_factory=dict)
    trained_on: TrainingRecord = field(default_factory=TrainingRecord)
    detectors: tuple[str, ...] = ()
    taught: tuple[LabelledTrack, ...] = ()
    calibrations: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    network: StreamNetwork | None = None
    verifier: Verifier | None = None
    format_version: int = FORMAT_VERSION

    @property
    def actions(self) -> tuple[str, ...]:
        """The actions that it can report."""
        names = dict.fromkeys((*self.classes, *self.detectors))
        return tuple(name for name in names if name != IDLE)

    @property
    def defers_to_detectors(self) -> bool:
        """Whether the monitor's vetoes, and a detector's event, suppress the classifiers."""
        return bool(self.detectors) and self.network is None

    def compute_scores(self, descriptors: FloatArray) -> FloatArray:
        """Return `(n, classes)` scores for `(n, size)` descriptors.

        Each is scored by the first classifier whose columns are all finite.
        """
        scores = np.zeros((len(descriptors), len(self.classes)), np.float32)
        is_unscored = np.ones(len(descriptors), bool)
        for classifier in self.classifiers:
            is_complete = is_unscored & np.isfinite(descriptors[:, classifier.size - 1])
            if is_complete.all():
                return classifier.decision_function(descriptors[:, : classifier.size])
            if is_complete.any():
                selected = descriptors[is_complete, : classifier.size]
                scores[is_complete] = classifier.decision_function(selected)
                is_unscored &= ~is_complete
        return scores

    def compute_confidence(
        self, score: float, action: str = "", window_agreement: float = 0.0
    ) -> float:
        """Return the probability that an event with this window score is right."""
        slope, offset, *agreement_slopes = self.calibrations.get(action, self.calibration)
        log_odds = slope * score + offset + sum(agreement_slopes) * window_agreement
        return 0.5 + 0.5 * math.tanh(log_odds / 2)

    def save(self, path: Path | str) -> None:
        """Write the model atomically; raise `InputError` if `path` cannot be written."""
        write_model(Path(path), vars(self))

    @classmethod
    def load(cls, path: Path | str) -> "Model":
        """Read a model without running any code from it; raise `InputError` if it is invalid."""
        return cls(**read_model(path))
