"""A model's description as text, for the commands and the report."""

from actrec_ros.models.model import Model
from actrec_ros.models.training_summary import format_example_counts, format_training_summary
from actrec_ros.runtime.registry import get_input_kind


def format_model_summary(model: Model, with_credits: bool = True) -> list[str]:
    """Return the lines that describe `model`; `with_credits` adds its data's sources."""
    input_name = get_input_kind(model).get_display_name(model.dimensions)
    title = "Actions (examples)" if model.trained_on.get("examples") else "Actions"
    return [
        f"A {model.method} model for {input_name}.",
        f"{title}: {format_example_counts(model.actions, model.trained_on)}",
        *([f"Joints: {', '.join(model.joints)}"] if model.joints else []),
        *format_training_summary(model.trained_on, with_credits),
    ]
