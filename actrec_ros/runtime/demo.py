"""Runs the demo's scene through both recognisers, and matches their events to its script."""

import heapq
import math
from collections.abc import Generator, Iterator

from actrec_ros.core.events import Event
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.tracks import Frame
from actrec_ros.runtime.input_kinds import CAMERAS, SKELETONS
from actrec_ros.runtime.model_loading import DEFAULT_MODEL, load_model
from actrec_ros.runtime.registry import create_recognizer
from actrec_ros.simulation.demo_scene import DemoScene, ScriptedAction
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.people.finder import PeopleFinder

SOURCES: dict[type, str] = {SkeletonFrame: SKELETONS.source, CameraFrames: CAMERAS.source}
_MAX_CUE_DISTANCE_M = 1.0


def iter_scene_frames(scene: DemoScene) -> Iterator[Frame]:
    """Yield the tracker's frames and the cameras' in order of time."""
    streams: tuple[Iterator[Frame], ...] = (
        scene.generate_skeleton_frames(),
        scene.generate_camera_frames(),
    )
    return heapq.merge(*streams, key=lambda frame: frame.time)


def recognize_scene(scene: DemoScene) -> Generator[tuple[str, Event], None, None]:
    """Yield each event with the source that found it."""
    finders = {SKELETONS.source: None, CAMERAS.source: PeopleFinder(scene.rig)}
    recognizers = {
        source: create_recognizer(load_model(DEFAULT_MODEL, source), finder)
        for source, finder in finders.items()
    }
    for frame in iter_scene_frames(scene):
        source = SOURCES[type(frame)]
        for event in recognizers[source].update(frame):
            yield source, event


def list_expected_cues(scene: DemoScene, source: str) -> list[ScriptedAction]:
    """Return the scripted actions that a source's shipped model can report."""
    actions = load_model(DEFAULT_MODEL, source).actions
    return [cue for cue in scene.script if cue.action in actions]


def find_cue(scene: DemoScene, event: Event) -> ScriptedAction | None:
    """Return the scripted action at the position and time of `event`, if there is one."""
    cues = [
        cue
        for cue in scene.script
        if cue.start <= event.time <= LabelInterval(cue.action, cue.start, cue.end).deadline
        and math.dist((cue.x, cue.y), (event.position or (math.inf, 0))[:2]) < _MAX_CUE_DISTANCE_M
    ]
    return cues[-1] if cues else None
