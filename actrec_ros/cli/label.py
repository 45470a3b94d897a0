"""`actrec label`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Optional

import typer

from actrec_ros.cli.options import BrowserOption, PortOption, RecordingArgument, add_read_options
from actrec_ros.cli.terminal import print_lines
from actrec_ros.io.messages.options import ReadOptions


@add_read_options
def label_recording(
    recording: RecordingArgument,
    labels: Annotated[
        Optional[Path],
        typer.Option(
            "--labels",
            "-o",
            help="The labels file to add to; by default labels.csv beside the recording.",
        ),
    ] = None,
    model: Annotated[
        str, typer.Option(help="Propose this model's events (a file, or default), not all motion.")
    ] = "",
    port: PortOption = 0,
    browser: BrowserOption = True,
    *,
    options: ReadOptions,
) -> None:
    """Mark and name the actions in a recording, on a page in your browser."""
    from actrec_ros.visualization.labelling.page import LabellingPage
    from actrec_ros.visualization.web.server import PageServer

    labels_path = labels or recording.resolve().parent / "labels.csv"
    with (
        closing(LabellingPage(recording, labels_path, model, options)) as page,
        PageServer(page, port) as server,
    ):
        print_lines(f"Labels go to {labels_path}. Ctrl-C ends this.", server.url)
        server.serve_until_interrupted(open_browser=browser)
