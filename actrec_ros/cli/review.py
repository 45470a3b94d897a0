"""`actrec review`."""

from pathlib import Path
from typing import Annotated

import typer

from actrec_ros.cli.options import BrowserOption, PortOption
from actrec_ros.cli.terminal import print_lines


def review_events(
    directory: Annotated[Path, typer.Argument(help="A node's evidence_directory.")],
    port: PortOption = 0,
    browser: BrowserOption = True,
) -> None:
    """Play the events that a node has saved, and mark each right or wrong, in your browser."""
    from actrec_ros.visualization.review.page import ReviewPage
    from actrec_ros.visualization.web.server import PageServer

    page = ReviewPage(directory)
    with PageServer(page, port) as server:
        print_lines(f"Verdicts go to {page.verdicts.path}. Ctrl-C ends this.", server.url)
        server.serve_until_interrupted(open_browser=browser)
