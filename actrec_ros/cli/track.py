"""`actrec track`."""

from pathlib import Path
from typing import Annotated

import typer

from actrec_ros.cli.options import RecordingArgument, add_read_options
from actrec_ros.cli.terminal import print_lines, show_progress
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.files import check_output_path
from actrec_ros.io.messages.options import ReadOptions


@add_read_options
def track_skeletons(
    recording: RecordingArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The skeleton CSV to write.")],
    options: ReadOptions,
) -> None:
    """Find the skeletons in a recording, and save them as a skeleton CSV."""
    from actrec_ros.io.opening import open_recording
    from actrec_ros.io.recording_types import is_video
    from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
    from actrec_ros.runtime.playback import read_skeleton_frames

    check_output_path(output, filter(None, (recording, options.rig, options.camera_info)))
    if is_video(output):
        raise InputError(
            f"{output}: skeletons are saved as CSV; for a video, use recognize --video.",
            ErrorCode.UNSUPPORTED_FORMAT,
        )
    opened = open_recording(recording, options)
    frames = read_skeleton_frames(opened, options)
    write_skeleton_csv(show_progress(frames, "Tracking", opened.frame_count), output)
    print_lines(f"Wrote {output}.")
