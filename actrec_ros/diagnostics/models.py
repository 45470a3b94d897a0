"""The check that a model suits its input."""

from collections.abc import Iterator

from actrec_ros.diagnostics.findings import Finding
from actrec_ros.models.model import Model
from actrec_ros.runtime.input_kinds import CAMERAS, SKELETONS
from actrec_ros.runtime.registry import get_input_kind


def check_camera_model(model: Model | None) -> Iterator[Finding]:
    """Yield a finding if `model` cannot read a rig. None stands for the shipped models."""
    if model and get_input_kind(model) is not CAMERAS:
        cause = "The input is cameras, but the model is for skeletons."
        yield Finding("wrong model", cause, "Use the model `default`, or an mhv model.")


def check_skeleton_model(model: Model | None, source: str, dimensions: int) -> Iterator[Finding]:
    """Yield a finding if `model` cannot read skeletons of 2 or 3 `dimensions`."""
    if model and get_input_kind(model) is not SKELETONS:
        cause = f"{source} holds skeletons, but the model is for cameras."
        yield Finding("wrong model", cause, "Use the model `default`, or a skeleton model.")
    elif model and model.dimensions != dimensions:
        cause = f"{source} is {dimensions}D input, but the model is for {model.dimensions}D."
        fix = f"Use the model `default`, which suits either, or train on {dimensions}D recordings."
        yield Finding("wrong model", cause, fix)
