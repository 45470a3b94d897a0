"""`actrec recognize`."""

from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Optional

import typer

from actrec_ros.cli.options import JsonOption, ModelOption, RecordingArgument, add_read_options
from actrec_ros.cli.terminal import print_json, print_lines, show_progress
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import Event
from actrec_ros.core.support.files import check_output_path
from actrec_ros.io.messages.options import ReadOptions

if TYPE_CHECKING:
    from actrec_ros.core.tracks import Frame
    from actrec_ros.runtime.playback import Playback


@add_read_options
def recognize_actions(
    recording: RecordingArgument,
    options: ReadOptions,
    model: ModelOption = "default",
    output: Annotated[
        Optional[Path], typer.Option("--output", "-o", help="A bag of ActionLabel to write.")
    ] = None,
    video: Annotated[
        Optional[Path], typer.Option(help="An annotated .mp4 or .gif to write.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Play a recording through the live recogniser, and print a line for each event."""
    from actrec_ros.io.opening import open_recording
    from actrec_ros.runtime.model_loading import open_model_for_recording
    from actrec_ros.runtime.playback import FrameSource

    inputs = (recording, Path(model), options.rig, options.camera_info)
    for path in filter(None, (output, video)):
        check_output_path(path, filter(None, inputs))
    if output and output.exists():
        raise InputError(f"{output}: this exists already; name a new bag.", ErrorCode.OUTPUT_EXISTS)
    opened = open_recording(recording, options)
    loaded_model = open_model_for_recording(model, opened, options)
    source = FrameSource(opened, loaded_model.method, options)
    playback = source.play(loaded_model)
    event_frames: list[tuple[Frame, list[Event]]] = []

    def print_events() -> "Playback":
        frame_count = source.recording.frame_count
        for frame, events, recognizer in show_progress(playback, "Recognising", frame_count):
            for event in events:
                if as_json:
                    print_json(_serialize_event(event))
                else:
                    print_lines(format_event(event))
            if events and output:
                event_frames.append((frame, events))
            yield frame, events, recognizer

    if video:
        from actrec_ros.visualization.video import write_annotated_video

        write_annotated_video(video, source, print_events())
    else:
        deque(print_events(), maxlen=0)
    if output:
        from actrec_ros.io.bags.event_bag import write_event_bag

        write_event_bag(output, source.recording, event_frames, fused=options.pose)


def _serialize_event(event: Event) -> dict[str, object]:
    fields: dict[str, object] = {
        "time": round(event.time, 6),
        "person": event.person,
        "action": event.action,
        "confidence": round(event.confidence, 6),
        "start": round(event.start, 6),
        "end": round(event.end, 6),
        "side": event.side.name.lower(),
    }
    if event.direction:
        fields["direction"] = [round(component, 6) for component in event.direction]
    if event.source:
        fields["source"] = event.source
    return fields


def format_event(event: Event) -> str:
    """Return an event as one line of text."""
    side = f" ({event.side.name.lower()})" if event.side else ""
    return (
        f"{event.time:8.2f} s  person {event.person}  {event.action}{side}  "
        f"confidence {event.confidence:.2f}, from {event.start:.2f} s"
    )
