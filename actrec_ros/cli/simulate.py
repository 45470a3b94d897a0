"""`actrec simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from actrec_ros.cli.options import add_read_options
from actrec_ros.cli.terminal import print_lines, show_progress
from actrec_ros.io.messages.options import ReadOptions


@add_read_options
def simulate_cameras(
    labels: Annotated[Path, typer.Argument(help="Labels of skeleton recordings.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The directory to write.")],
    options: ReadOptions,
    seed: Annotated[int, typer.Option(help="Selects positions, headings, bodies and noise.")] = 0,
) -> None:
    """Render skeleton recordings as camera recordings, through --rig or a built-in room."""
    from actrec_ros.io.tables.labels import read_labels
    from actrec_ros.training.rendered_dataset import simulate_labels

    path = simulate_labels(read_labels(labels, options), output, options, seed, show_progress)
    print_lines(f"Wrote {path}")
