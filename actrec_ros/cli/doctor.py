"""`actrec doctor`."""

import dataclasses
from pathlib import Path
from typing import Annotated, Optional

import typer

from actrec_ros.cli.options import JsonOption, add_read_options
from actrec_ros.cli.terminal import print_json, print_lines
from actrec_ros.io.messages.options import ReadOptions


@add_read_options
def run_doctor(
    recording: Annotated[
        Optional[Path], typer.Argument(help="A recording or rig file; else the live system.")
    ] = None,
    model: Annotated[str, typer.Option(help="The model that is to read the input.")] = "",
    seconds: Annotated[float, typer.Option(min=1, max=60, help="How long to listen.")] = 4,
    as_json: JsonOption = False,
    *,
    options: ReadOptions,
) -> None:
    """Check a live system or a recording. The exit status is 1 if something is wrong."""
    from actrec_ros.runtime.model_loading import DEFAULT_MODEL, open_model

    custom_model = open_model(model) if model not in ("", DEFAULT_MODEL) else None
    if recording:
        from actrec_ros.diagnostics.recordings import diagnose_recording

        report = diagnose_recording(recording, options, custom_model)
    else:
        from actrec_ros.nodes.tools.doctor import diagnose_live_system
        from actrec_ros.nodes.tools.session import open_command_node

        with open_command_node("actrec_doctor") as node:
            report = diagnose_live_system(node, options, model, seconds)

    if as_json:
        print_json(dataclasses.asdict(report))
    else:
        lines = list(report.notes)
        for finding in report.findings:
            lines += ["", f"[{finding.kind}] {finding.cause}", f"  Fix: {finding.fix}"]
        print_lines(*lines if report.findings else (*lines, "Nothing wrong was found."))
    if report.findings:
        raise typer.Exit(1)
