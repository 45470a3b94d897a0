"""The installed programs' entry points, which handle signals before the slow imports start."""

import importlib
import io
import os
import signal
import sys
from functools import partial


def actrec() -> None:
    """Run the command. Ctrl-C is the normal end of `replay`, as it is of a node."""
    _run("cli.main", runs_until_signal=sys.argv[1:2] == ["replay"])


def _run(module: str, runs_until_signal: bool = True) -> None:
    for signal_number in (signal.SIGINT, signal.SIGTERM) if runs_until_signal else ():
        signal.signal(signal_number, lambda *_: os._exit(0))  # until there is state to clean up
    if isinstance(sys.stdout, io.TextIOWrapper):  # An ASCII locale cannot encode every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        importlib.import_module(f"actrec_ros.{module}").main()
    except ModuleNotFoundError as error:
        from actrec_ros.core.support.installation import describe_missing_package

        print(f"actrec: {describe_missing_package(error)}", file=sys.stderr)
        sys.exit(2)


skeleton_node = partial(_run, "nodes.skeleton_node")
volume_node = partial(_run, "nodes.volume_node")
silhouette_node = partial(_run, "nodes.silhouette_node")
pose_node = partial(_run, "nodes.pose_node")
fusion_node = partial(_run, "nodes.fusion_node")
answer_wave = partial(_run, "nodes.answer_wave")
