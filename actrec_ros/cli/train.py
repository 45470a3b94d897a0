"""`actrec train`."""

from pathlib import Path
from typing import Annotated

import typer

from actrec_ros.cli.options import EitherHandOption, JsonOption, add_read_options
from actrec_ros.cli.terminal import print_json, print_lines, show_progress
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.messages.options import ReadOptions

_METHOD_HELP = (
    "trisarea or mhv (the defaults); trisarea-bayes, trisarea-centroid or mhv-bayes (as published)."
)


@add_read_options
def train_model(
    labels: Annotated[
        Path, typer.Argument(help="A labels file, or a directory with one directory per action.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    options: ReadOptions,
    method: Annotated[str, typer.Option(help=_METHOD_HELP, show_default=False)] = "",
    base: Annotated[
        str, typer.Option(help="A model to add the actions to, or 'default'.", show_default=False)
    ] = "",
    either_hand: EitherHandOption = False,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn actions from labelled recordings."""
    from actrec_ros.cli.inputs import check_output_against_labels, read_required_labels
    from actrec_ros.io.opening import open_recording
    from actrec_ros.runtime.model_loading import get_model_info, open_model_for_recording
    from actrec_ros.teaching.extending import extend_from_labels
    from actrec_ros.training.train import train
    from actrec_ros.visualization.model_summary import format_model_summary

    rows = read_required_labels(labels, options)
    method = method.strip().lower()
    check_output_against_labels(output, labels, rows, options)
    if base:
        first_recording = open_recording(rows[0].recording, options)
        base_model = open_model_for_recording(base, first_recording, options)
        if method and method != base_model.method:
            raise InputError(
                f"{base} is a {base_model.method} model, so leave out --method {method}.",
                ErrorCode.MODEL_MISMATCH,
            )
        model = extend_from_labels(base_model, rows, options, either_hand, seed, show_progress)
    else:
        model = train(rows, method or None, seed, options, show_progress, either_hand)
    model.save(output)
    if as_json:
        print_json(get_model_info(model))
    else:
        print_lines(*format_model_summary(model, with_credits=False), f"Wrote {output}")
