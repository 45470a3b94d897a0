"""The two small networks that read hands: shapes from one frame, signals from a window."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray

HAND_MODEL_PATH = Path(__file__).with_name("hand_model.npz")


class DenseNetwork(NamedTuple):
    """Fully connected layers with ReLU between them. A layer's last row is its bias."""

    layers: tuple[FloatArray, ...]

    def predict(self, features: FloatArray) -> FloatArray:
        """Return `(..., classes)` probabilities for `(..., features)` inputs."""
        values = features.astype(np.float32)
        for index, layer in enumerate(self.layers):
            values = (np.maximum(values, 0) if index else values) @ layer[:-1] + layer[-1]
        odds = np.exp(values - values.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


class HandModel(NamedTuple):
    """The networks for `skeleton.hands.features`."""

    shapes: DenseNetwork
    signals: DenseNetwork

    def save(self, path: Path) -> None:
        """Write the layers as `NETWORK_INDEX` arrays."""
        arrays = {
            f"{name}_{index}": layer.astype(np.float16)
            for name, network in self._asdict().items()
            for index, layer in enumerate(network.layers)
        }
        np.savez_compressed(path, **arrays)


@cache
def load_hand_model(path: Path = HAND_MODEL_PATH) -> HandModel:
    """Return the model that `HandModel.save` wrote to `path`."""
    with np.load(path) as arrays:
        layers = {key: arrays[key].astype(np.float32) for key in sorted(arrays.files)}
    return HandModel._make(
        DenseNetwork(tuple(layer for key, layer in layers.items() if key.startswith(name)))
        for name in HandModel._fields
    )
