"""`actrec people`."""

import sys

from actrec_ros.cli.options import JsonOption, RecordingArgument, add_read_options
from actrec_ros.cli.terminal import print_json, print_lines, show_progress
from actrec_ros.core.support.progress import null_progress
from actrec_ros.io.messages.options import ReadOptions

_ROW_FORMAT = "{:>9}  {:<10} {:>8} {:>8} {:>8}  {}"


@add_read_options
def list_people(
    recording: RecordingArgument, options: ReadOptions, as_json: JsonOption = False
) -> None:
    """Print each person's position and posture in each frame of a recording."""
    from actrec_ros.io.opening import open_recording
    from actrec_ros.runtime.people import find_people

    # On a terminal the lines show the progress, and a bar would be interleaved with them.
    progress = null_progress if sys.stdout.isatty() else show_progress
    rows = find_people(open_recording(recording, options), options, progress)
    if not as_json:
        print_lines(_ROW_FORMAT.format("time", "person", "x", "y", "height", "posture"))
    for row in rows:
        if as_json:
            print_json(row._asdict())
        else:
            lengths = (
                "-" if value is None else f"{value:.2f}" for value in (row.x, row.y, row.height)
            )
            posture = "walking" if row.walking else row.posture
            print_lines(_ROW_FORMAT.format(f"{row.time:.2f}", row.person, *lengths, posture))
