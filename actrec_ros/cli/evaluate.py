"""`actrec evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Optional

import typer

from actrec_ros.cli.options import MODEL_HELP, JsonOption, add_read_options
from actrec_ros.cli.terminal import print_error, print_json, print_lines, show_progress
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.files import check_output_path
from actrec_ros.io.messages.options import ReadOptions

if TYPE_CHECKING:
    from actrec_ros.evaluation.streams import StreamSummary
    from actrec_ros.models.training_summary import ClipSummary


@add_read_options
def evaluate_model(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    labels: Annotated[Path, typer.Argument(help="A labels file, or a directory of actions.")],
    options: ReadOptions,
    stream: Annotated[bool, typer.Option("--stream", help="Score events, not cut clips.")] = False,
    actions: Annotated[
        str, typer.Option(help="Evaluate only these actions, with commas.", show_default=False)
    ] = "",
    min_f1: Annotated[
        Optional[float],
        typer.Option(min=0, max=1, help="With --stream: exit with 1 below this F1."),
    ] = None,
    min_recall: Annotated[
        Optional[float],
        typer.Option(min=0, max=1, help="Exit with 1 if any action's recall is below this."),
    ] = None,
    max_false_per_hour: Annotated[
        Optional[float],
        typer.Option(min=0, help="With --stream: exit with 1 above this rate of false events."),
    ] = None,
    max_delay_s: Annotated[
        Optional[float],
        typer.Option(help="With --stream: exit with 1 if the 90th percentile of delay is longer."),
    ] = None,
    baseline: Annotated[
        Optional[str], typer.Option(help="Exit with 1 if any action is worse than with this model.")
    ] = None,
    report: Annotated[Optional[Path], typer.Option(help="An HTML page to write.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Evaluate a model on labelled recordings."""
    from actrec_ros.cli.inputs import check_output_against_labels, read_required_labels
    from actrec_ros.evaluation.comparison import evaluate_models
    from actrec_ros.evaluation.gates import Gates
    from actrec_ros.io.opening import open_recording
    from actrec_ros.runtime.model_loading import open_model_for_recording

    gates = Gates(min_f1, min_recall, max_false_per_hour, max_delay_s)
    if gates.requires_stream and not stream:
        raise InputError(
            "--min-f1, --max-false-per-hour and --max-delay-s apply to events; add --stream.",
            ErrorCode.INVALID_ARGUMENT,
        )
    rows = read_required_labels(labels, options)
    model_names = [model, baseline] if baseline else [model]
    if report:
        check_output_against_labels(report, labels, rows, options)
        check_output_path(report, map(Path, model_names))
    first_recording = open_recording(rows[0].recording, options)
    models = [open_model_for_recording(name, first_recording, options) for name in model_names]
    evaluations = evaluate_models(
        models, rows, options, show_progress, actions.split(","), stream, for_report=bool(report)
    )
    if report:
        from actrec_ros.visualization.reporting.report import write_report

        write_report(report, labels, list(zip(model_names, evaluations, strict=True)), options)
    evaluation = evaluations[0]
    if as_json:
        baseline_summary = {"baseline": evaluations[1].summary()} if baseline else {}
        print_json({**evaluation.summary(), **baseline_summary})
    elif stream and evaluation.stream:
        print_lines(*_format_stream_summary(evaluation.stream.summary()))
    elif evaluation.clips:
        print_lines(*_format_clip_summary(evaluation.clips.summary()))
    if failures := gates.list_failures(*evaluations):
        for failure in failures:
            print_error(failure)
        raise typer.Exit(1)


def _format_clip_summary(summary: "ClipSummary") -> list[str]:
    return [
        f"accuracy {summary['accuracy']:.3f} on {summary['clips']} clips",
        *(f"  {recall:.3f}  {action}" for action, recall in summary["recall"].items()),
    ]


def _format_stream_summary(summary: "StreamSummary") -> list[str]:
    lines = [
        "F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}".format(**summary),
        "{false_per_hour:.1f} false events an hour over {minutes:.1f} minutes".format(**summary),
    ]
    if summary["hits"]:
        lines += [
            "median delay {median_delay:+.2f} s from the end, "
            "{median_delay_from_onset:+.2f} s from the onset".format(**summary),
            "90th percentile of delay {p90_delay:+.2f} s from the end".format(**summary),
        ]
    for action, counts in summary["actions"].items():
        lines.append(
            "  {hits:4} of {occurrences:4} found, {false:4} false  ".format(**counts) + action
        )
    return lines
