"""`actrec networks`."""

from pathlib import Path
from typing import Annotated, Optional

import typer

from actrec_ros.cli.terminal import print_lines


def download_networks(
    directory: Annotated[
        Optional[Path], typer.Argument(help="Where to put them, if not in your cache.")
    ] = None,
) -> None:
    """Download the pose networks, which find people and their hands in camera images."""
    from actrec_ros.pose.network_files import fetch_networks

    print_lines(f"The pose networks are in {fetch_networks(directory)}.")
