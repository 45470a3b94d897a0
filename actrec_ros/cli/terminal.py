"""Terminal output. Commands print only through these functions, which escape control characters."""

import json
import os
import re
import sys
from collections.abc import Iterable

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.progress import Item
from actrec_ros.core.support.text import escape_control_characters

# An error message may end in a list of options or topics, one on each indented line.
_LIST_ITEM_BREAK = re.compile(r"\n(?=  (?:--|/)\w)")


def print_lines(*lines: str, ring_bell: bool = False) -> None:
    """Print each of `lines` as one line of standard output, and flush it.

    Raises:
        InputError: If standard output is a file on a full disk.
    """
    text = "\n".join(map(escape_control_characters, lines))
    try:
        print(f"\a{text}" if ring_bell else text, flush=True)
    except OSError as error:
        # Discard what is buffered, or the interpreter's final flush would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(f"standard output: {error.strerror}.", ErrorCode.WRITE_FAILED) from None


def print_json(value: object) -> None:
    """Print `value` as one line of ASCII JSON."""
    print_lines(json.dumps(value))


def format_error(message: str) -> str:
    """Return an error or a warning as it is written to standard error."""
    return "actrec: " + "\n".join(map(escape_control_characters, _LIST_ITEM_BREAK.split(message)))


def print_error(message: str) -> None:
    """Print `message` on standard error."""
    print(format_error(message), file=sys.stderr)


def show_progress(items: Iterable[Item], title: str, total: int | None) -> Iterable[Item]:
    """Yield `items`, with a progress bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    description = escape(escape_control_characters(title))
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=description)
