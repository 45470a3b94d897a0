"""The `actrec` entry point."""

import importlib
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from actrec_ros.cli.terminal import format_error, print_error
from actrec_ros.core.errors import InputError
from actrec_ros.core.support.text import escape_control_characters

# Each command's function, in the module of the command's name. Those modules import anything slow
# only when the command runs.
COMMANDS = {
    "demo": "run_demo",
    "train": "train_model",
    "evaluate": "evaluate_model",
    "recognize": "recognize_actions",
    "people": "list_people",
    "incidents": "list_incidents",
    "track": "track_skeletons",
    "info": "show_model_info",
    "teach": "teach_node",
    "label": "label_recording",
    "review": "review_events",
    "simulate": "simulate_cameras",
    "rig": "create_rig",
    "replay": "replay_recording",
    "doctor": "run_doctor",
    "networks": "download_networks",
}
# Status 1 is reserved for a failed gate and for the doctor's findings.
_INPUT_ERROR_STATUS = 2
_INTERNAL_ERROR_STATUS = 3
_BROKEN_PIPE_STATUS = 128 + 13  # as for a process that SIGPIPE has ended


class _WarningFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return format_error(record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    """Run one command, and exit. Invalid input gives one message and exit status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(help="Tell who just did what, from a camera, a skeleton tracker or a rig.")(
        lambda: None
    )
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        command = getattr(importlib.import_module(f"actrec_ros.cli.{name}"), COMMANDS[name])
        # The command itself is wrapped, because typer gives some exceptions status 1.
        app.command(name)(_exit_on_error()(command))
    handler = logging.StreamHandler()
    handler.setFormatter(_WarningFormatter())
    logging.basicConfig(handlers=[handler])
    app(arguments, prog_name="actrec")


@contextmanager
def _exit_on_error() -> Iterator[None]:
    try:
        yield
    except typer.Exit:
        raise
    except ModuleNotFoundError as error:
        from actrec_ros.core.support.installation import describe_missing_package

        print_error(describe_missing_package(error))
        sys.exit(_INPUT_ERROR_STATUS)
    except BrokenPipeError:
        sys.exit(_BROKEN_PIPE_STATUS)
    except InputError as error:
        print_error(str(error))
        sys.exit(_INPUT_ERROR_STATUS)
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(_INPUT_ERROR_STATUS)
    except Exception:
        lines = traceback.format_exc().split("\n")
        sys.stderr.write("\n".join(map(escape_control_characters, lines)))
        print_error("this is an internal error; please report it with the traceback above.")
        sys.exit(_INTERNAL_ERROR_STATUS)
