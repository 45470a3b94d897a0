"""Opens a model by its path, or the shipped model that suits an input."""

from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.recording import Recording
from actrec_ros.models.model import SHIPPED_DIRECTORY, Model
from actrec_ros.models.training_summary import TrainingRecord
from actrec_ros.runtime.input_kinds import CAMERAS, INPUTS
from actrec_ros.runtime.registry import check_input, create_pipeline, get_input_kind

DEFAULT_MODEL = "default"


class ModelInfo(TypedDict):
    """A model's description, as `actrec info --json` prints it."""

    format_version: int
    method: str
    dimensions: int
    actions: tuple[str, ...]
    joints: tuple[str, ...]
    threshold: float
    trained_on: TrainingRecord
    source: str


def get_shipped_path(source: str) -> Path:
    """Return the file of the shipped model for a kind of input."""
    return SHIPPED_DIRECTORY / INPUTS[source].model_file_name


def open_model(name: str | Path, source: str = "skeleton", dimensions: int = 3) -> Model:
    """Load a model of any kind; `source` and `dimensions` only choose which `default` is meant.

    Raises:
        InputError: If the file cannot be read, is damaged, or needs an unregistered method.
    """
    if str(name) == DEFAULT_MODEL:
        return _open_shipped_model(source, dimensions)
    path = Path(name).expanduser()
    model = Model.load(path)
    try:
        features = create_pipeline(model).features
        sizes = {features.size, *features.partial_sizes}
        if any(classifier.size not in sizes for classifier in model.classifiers):
            raise ValueError(f"its classifier does not fit the method {model.method}")
    except InputError as error:
        raise error.with_prefix(path) from None
    except (ValueError, IndexError, TypeError) as error:
        message = f"{path}: the model is damaged ({error})"
        raise InputError(message, ErrorCode.INVALID_MODEL) from None
    return model


def _open_shipped_model(source: str, dimensions: int) -> Model:
    if source not in INPUTS or dimensions not in (2, 3):
        raise InputError(
            f"there is no shipped model for source={source!r} and dimensions={dimensions!r}; "
            f"expected {' or '.join(INPUTS)}, and 2 or 3.",
            ErrorCode.INVALID_ARGUMENT,
        )
    model = Model.load(get_shipped_path(source))
    if dimensions in INPUTS[source].dimension_counts:
        return replace(model, dimensions=dimensions)
    return model


def open_model_for_recording(name: str | Path, recording: Recording, options: ReadOptions) -> Model:
    """Load a model. `default` suits the recording, or cameras if `options.rig` is to render it."""
    source = CAMERAS.source if options.rig else recording.source
    return open_model(name, source, recording.dimensions)


def load_model(name: str | Path, source: str, dimensions: int | None = None) -> Model:
    """Load a model that reads `source`, or raise `InputError`. `dimensions` may be unknown."""
    model = open_model(name, source, dimensions or 3)
    check_input(model, INPUTS[source], dimensions or model.dimensions, name)
    return model


def get_model_info(model: Model) -> ModelInfo:
    """Return a model's description as JSON data."""
    return ModelInfo(
        format_version=model.format_version,
        method=model.method,
        dimensions=model.dimensions,
        actions=model.actions,
        joints=model.joints,
        threshold=model.threshold,
        trained_on=model.trained_on,
        source=get_input_kind(model).source,
    )
