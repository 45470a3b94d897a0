"""`actrec demo`."""

from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Optional

import typer

from actrec_ros.cli.terminal import print_lines

_ROW_FORMAT = "{:>7}  {:<9} {:<7} {:<11} {:<8} {:>10}   {}"
_HEADINGS = ("time", "source", "person", "label", "side", "confidence", "acted")


def run_demo(
    ros: Annotated[
        bool, typer.Option(help="Run the nodes as processes, or the recognisers in this one.")
    ] = True,
    camera: Annotated[
        str,
        typer.Option(
            help="A webcam to watch instead, such as 0; an RTSP or HTTP address; a video."
        ),
    ] = "",
    model: Annotated[str, typer.Option(help="With --camera: a 2D model file.")] = "default",
    networks: Annotated[
        Optional[Path], typer.Option(help="With --camera: a directory with the pose networks.")
    ] = None,
) -> None:
    """Show both paths recognising two animated people, or what people do before a webcam."""
    if camera:
        with suppress(KeyboardInterrupt):
            _watch_camera(camera, model, networks)
    else:
        _play_scene(ros)


def _watch_camera(camera: str, model_name: str, networks: Path | None) -> None:
    from actrec_ros.cli.recognize import format_event
    from actrec_ros.io.video.image_recording import track_images
    from actrec_ros.io.video.live_camera import open_live_camera
    from actrec_ros.pose.networks import load_shared_networks
    from actrec_ros.runtime.model_loading import load_model
    from actrec_ros.runtime.registry import skeleton_recognizer
    from actrec_ros.runtime.warmup import warm_up

    load_shared_networks(networks)
    model = load_model(model_name, "skeleton", dimensions=2)
    warm_up(model)
    recognizer = skeleton_recognizer(model)
    images = open_live_camera(camera)  # last, because a stream must be read as soon as it is open
    seen_people: set[str] = set()
    # `camera` is not printed, because an address may hold a password.
    print_lines("Watching the camera. Wave, raise a hand or show a palm. Ctrl-C stops.")
    for frame in track_images(images, networks):
        for person in sorted(set(frame.people) - seen_people):
            print_lines(f"{frame.time:8.2f} s  person {person}  is in view")
            seen_people.add(person)
        for event in recognizer.update(frame):
            print_lines(format_event(event))
    if not seen_people:
        print_lines("Nobody was in view.")


def _play_scene(use_ros: bool) -> None:
    from actrec_ros.runtime.demo import find_cue, list_expected_cues, recognize_scene
    from actrec_ros.simulation.demo_scene import DemoScene, ScriptedAction

    iterate_events = recognize_scene
    introduction = "Running both recognisers in one process, without ROS."
    if use_ros:
        try:
            from actrec_ros.nodes.tools.demo import iterate_ros_events
        except ImportError as error:
            print_lines(f"ROS 2 is not available here ({error}).")
        else:
            iterate_events = partial(iterate_ros_events, on_speech=_print_speech)
            introduction = "Starting skeleton_node and volume_node, on loopback."
    scene = DemoScene()
    print_lines(
        introduction,
        f"Two people act for {scene.seconds:.0f} s before a tracker and five cameras.",
        "The first run compiles kernels before it begins.",
        "",
        _ROW_FORMAT.format(*_HEADINGS),
    )
    # For each event of a source, the scripted action that it hits, or None.
    hits: dict[str, list[ScriptedAction | None]] = {"skeleton": [], "volume": []}
    with closing(iterate_events(scene)) as events:
        for source, event in events:
            cue = find_cue(scene, event)
            hits[source].append(cue if cue and cue.action == event.action else None)
            row = _ROW_FORMAT.format(
                f"{event.time:.1f} s",
                source,
                event.person,
                event.action,
                event.side.name.lower(),
                f"{event.confidence:.2f}",
                f"{cue.action}, {cue.start:.1f} to {cue.end:.1f} s" if cue else "nothing",
            )
            print_lines(row)
    print_lines("")
    for source, cues in hits.items():
        hit_count = len(set(cues) - {None})
        expected_count = len(list_expected_cues(scene, source))
        false_count = len(cues) - hit_count
        print_lines(
            f"{source}: {hit_count} of {expected_count} actions found, {false_count} false."
        )


def _print_speech(text: str) -> None:
    print_lines(f"answer_wave says: {text}")
