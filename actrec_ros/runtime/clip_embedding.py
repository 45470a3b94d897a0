"""The streaming network's embedding of a cut clip, which complements the clip's descriptor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Track
from actrec_ros.models.stream_network import StreamNetwork
from actrec_ros.runtime.detectors.stream import StreamEncoder, run_on_track

_PHASE_COUNT = 3


class ClipEmbedder(NamedTuple):
    """Gives the shipped network, and the encoder of its input for 2 or 3 dimensions."""

    load_network: Callable[[], StreamNetwork]
    create_encoder: Callable[[int], StreamEncoder]

    def encode(self, network: StreamNetwork, dimensions: int, clip: Track) -> FloatArray:
        """Return `(5 * width,)`: the embedding's mean, deviation and mean in each third."""
        steps = run_on_track(network, self.create_encoder(dimensions), clip)[1].embedding[0]
        phases = np.array_split(steps.repeat(_PHASE_COUNT, axis=0), _PHASE_COUNT)
        statistics = [steps.mean(axis=0), steps.std(axis=0)]
        return np.concatenate([*statistics, *(phase.mean(axis=0) for phase in phases)])
