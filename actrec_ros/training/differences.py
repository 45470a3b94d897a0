"""The shipped prior on how people differ when they perform the same action."""

from dataclasses import replace

import numpy as np

from actrec_ros.models.classifiers.whitening import Whitening
from actrec_ros.models.model import SHIPPED_DIRECTORY, Model
from actrec_ros.runtime.registry import create_features, get_input_kind

DIFFERENCES_PATH = SHIPPED_DIRECTORY / "differences.npz"


def get_descriptor_name(model: Model) -> str:
    """Return the key of the whitening axes of a model's descriptors in `DIFFERENCES_PATH`."""
    return f"{get_input_kind(model).source}_{model.dimensions}d_{create_features(model).size}"


def load_whitening(model: Model) -> Whitening:
    """Return the whitening of a model's descriptors; the identity if none is shipped.

    The file has no axes for a leading part that describes the hands, so that part is unchanged.
    """
    features = create_features(model)
    body_selection = {key: value for key, value in model.selection.items() if key != "hands"}
    name = get_descriptor_name(replace(model, selection=body_selection))
    with np.load(DIFFERENCES_PATH) as archive:
        if name not in archive:
            return Whitening.create_identity(features.size, features.part_size)
        axes = archive[name].astype(np.float32)
    axes = np.pad(axes, ((features.size // features.part_size - len(axes), 0), (0, 0), (0, 0)))
    return Whitening(axes, np.ones(len(axes), np.float32))
