"""`actrec replay`."""

import re
from contextlib import suppress
from typing import Annotated

import typer

from actrec_ros.cli.options import RecordingArgument, add_read_options
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.messages.options import ReadOptions

_NAMESPACE_PATTERN = re.compile(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", re.ASCII)


@add_read_options
def replay_recording(
    recording: RecordingArgument,
    options: ReadOptions,
    rate: Annotated[float, typer.Option(help="The playback speed; 1 is real time.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Play again until Ctrl-C.")] = False,
    to: Annotated[
        str, typer.Option(help="Publish here, not on body_tracking_data or <camera>/image_raw.")
    ] = "",
    namespace: Annotated[str, typer.Option(help="The namespace of the topics.")] = "",
    wait: Annotated[float, typer.Option(help="Seconds to wait for a subscriber.")] = 30.0,
) -> None:
    """Publish a recording on the topics that its sensor would use."""
    from actrec_ros.io.opening import open_recording
    from actrec_ros.io.recording_types import is_bag

    if not rate >= 1e-3:
        raise InputError(f"--rate: {rate} is not 0.001 or more.", ErrorCode.INVALID_ARGUMENT)
    if not _NAMESPACE_PATTERN.fullmatch(namespace):
        message = f"--namespace: {namespace!r} is not a valid ROS name."
        raise InputError(message, ErrorCode.INVALID_ARGUMENT)
    if options.up:
        message = f"--up {options.up}: messages cannot carry this; set the node's parameter up."
        raise InputError(message, ErrorCode.INVALID_ARGUMENT)
    if options.camera_info or options.horizontal_fov:
        raise InputError(
            "--camera-info and --horizontal-fov: replay publishes no CameraInfo for one camera; "
            "set the node's parameter horizontal_fov_deg.",
            ErrorCode.INVALID_ARGUMENT,
        )
    opened = open_recording(recording, options)

    from actrec_ros.nodes.tools import replay
    from actrec_ros.nodes.tools.session import open_command_node

    # Only a bag has topics to choose from, so elsewhere --topic can only mean where to publish.
    topic = to or ("" if is_bag(recording) else options.topic)
    with suppress(KeyboardInterrupt), open_command_node("actrec_replay", namespace) as node:
        replay.replay_recording(node, opened, topic=topic, rate=rate, loop=loop, wait_s=wait)
