"""The scene that `actrec demo` plays: two people who act, point and fall."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from actrec_ros.core.events import IGNORE
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.simulation.actions import perform_raise_hand
from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.everyday import perform_walk_to
from actrec_ros.simulation.falls import FALLS, TiltingActor
from actrec_ros.simulation.motion_generator import apply_motion
from actrec_ros.simulation.pointing import perform_point
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import FULL_BODY
from actrec_ros.volume.frames import CameraFrames

_SKELETON_FPS = 30.0
_TRACKER_JITTER_M = 0.004
_PAUSE_S = 1.6
_LYING_DURATION_S = 4.0  # longer than the demo's timeout for `still_down`


class ScriptedAction(NamedTuple):
    """One performed action, with its person's position in the room, in metres."""

    person: str
    action: str
    start: float
    end: float
    x: float
    y: float


class DemoScene:
    """About 25 s in the default rig's room. `script` lists the actions in order of time."""

    # The default seed gives clear motion: the scene is an illustration, not a measurement.
    def __init__(self, seed: int = 2) -> None:
        self.rig = get_default_rig()
        # The tracker is at the origin. The first person faces away from it, the second towards it.
        first = Actor(np.random.default_rng([seed, 7]), (-0.9, -0.7), -110)
        second = TiltingActor(np.random.default_rng([seed, 2]), (1.7, 1.3), 225)
        first.wait(1.5)
        perform_raise_hand(first, "right", hold_s=1.2)
        second.wait(0.5)
        perform_walk_to(second, (0.8, 0.6))
        for actor, names in (
            (first, ("sit_down", "stand_up", "jump", "crouch", "wave_hands")),
            (second, ("wave_hands", "kick", "punch")),
        ):
            for name in names:
                actor.wait(_PAUSE_S)
                apply_motion(actor, name)
        second.wait(_PAUSE_S)
        perform_point(second, "right", elevation=-20, outward=60)
        second.wait(_PAUSE_S)
        start = second.time
        FALLS["slip"](second)
        second.add_label("fall", start)
        self.seconds = max(first.time + _PAUSE_S, second.time + _LYING_DURATION_S)
        self.script: list[ScriptedAction] = []
        motions = {}
        for person, actor in (("1", first), ("2", second)):
            actor.wait(self.seconds - actor.time + 0.1)
            motions[person], intervals = actor.build_performance(_SKELETON_FPS)
            for action, start, end, _ in intervals:
                x, y, _ = motions[person].points[round(start * _SKELETON_FPS), 0].tolist()
                if action != IGNORE:
                    self.script.append(ScriptedAction(person, action, start, end, x, y))
        self.script.sort(key=lambda entry: entry.start)
        self.renderer = Renderer(motions, self.rig, seed)

    def generate_skeleton_frames(self) -> Iterator[SkeletonFrame]:
        """Yield both people at 30 Hz, in the room's frame, with a tracker's jitter."""
        random = np.random.default_rng(0)
        motions = self.renderer.motions
        for index, time in enumerate(self._get_frame_times(_SKELETON_FPS).tolist()):
            exact_points = [motion.points[index] for motion in motions.values()]
            points = random.normal(exact_points, _TRACKER_JITTER_M)
            stamp_ns = round(time * 1e9)
            yield SkeletonFrame(time, tuple(motions), FULL_BODY, points, None, "room", stamp_ns)

    def generate_camera_frames(
        self, fps: float = 15.0, colour: bool = False
    ) -> Iterator[CameraFrames]:
        """Yield the five cameras' masks, or colour images that match `renderer.backgrounds`."""
        return (self.renderer.render_images if colour else self.renderer.render_masks)(
            self._get_frame_times(fps)
        )

    def _get_frame_times(self, fps: float) -> FloatArray:
        return np.arange(0, self.seconds, 1 / fps)
