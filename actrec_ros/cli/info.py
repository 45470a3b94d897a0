"""`actrec info`."""

from typing import Annotated

import typer

from actrec_ros.cli.options import JsonOption
from actrec_ros.cli.terminal import print_json, print_lines


def show_model_info(
    model: Annotated[
        str, typer.Argument(help="A model file, or 'default' for the shipped 3D one.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Show a model's actions and what it was trained on."""
    from actrec_ros.runtime.model_loading import get_model_info, open_model
    from actrec_ros.visualization.model_summary import format_model_summary

    loaded_model = open_model(model)
    if as_json:
        print_json(get_model_info(loaded_model))
    else:
        print_lines(*format_model_summary(loaded_model))
