"""Skeleton recordings as camera recordings, rendered in memory."""

import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from actrec_ros.core.association import associate
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.opening import collect_motions
from actrec_ros.io.recording import CameraRecording, SkeletonRecording
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.simulation.staging import transform_into_room
from actrec_ros.skeleton.frames import Motion
from actrec_ros.volume.frames import Body, CameraFrames
from actrec_ros.volume.people.finder import PeopleFinder

_DEFAULT_FPS = 25.0
_PRESENCE_MARGIN_S = 0.5
_MAX_MATCH_DISTANCE_M = 0.6


@dataclass
class RenderedRecording(CameraRecording):
    """A camera recording of rendered masks, on the time axis of the source skeletons."""

    path: Path
    renderer: Renderer
    fps: float

    def __post_init__(self) -> None:
        self.rig = self.renderer.rig
        self.times = self.renderer.get_frame_times(self.fps)
        self.frame_count: int | None = len(self.times)

    def frames(self) -> Iterator[CameraFrames]:
        """Yield the masks from the start; they are deterministic."""
        return self.renderer.render_masks(self.times)

    def create_finder(self, voxel_m: float = 0.03) -> PeopleFinder:
        """Return a finder that gives people their ids from the skeleton recording."""
        return _SourceIdFinder(self.rig, voxel_m, self.renderer)


def render_recording(
    recording: SkeletonRecording, rig: Rig | None = None, seed: int = 0
) -> RenderedRecording:
    """Return a skeleton recording as `rig` would see it, at a random position and heading."""
    return render_motions(collect_motions(recording), rig, seed, path=recording.path)


def render_motions(
    motions: Mapping[str, Motion],
    rig: Rig | None = None,
    seed: int = 0,
    fps: float | None = None,
    noise: float = 1.0,
    path: Path = Path("motion"),
) -> RenderedRecording:
    """Return people's motions as `rig` would see them, by default at the rig's frame rate.

    Raises:
        InputError: If no motion has a 3D trunk.
    """
    rig = rig or get_default_rig()
    # The placement and the bodies depend on the content, not on the recording's name or order.
    first_poses = [np.nan_to_num(motion.points[0]).round(3) for motion in motions.values()]
    content_hash = zlib.crc32(b"".join(pose.tobytes() for pose in first_poses))
    random = np.random.default_rng([seed % 2**32, content_hash])
    if not (people := transform_into_room(motions, rig, random)):
        raise InputError(
            f"{path}: rendering needs 3D skeletons with shoulders, and hips or a pelvis.",
            ErrorCode.MISSING_JOINTS,
        )
    renderer = Renderer(people, rig, int(random.integers(2**32)), noise)
    return RenderedRecording(path, renderer, fps or rig.frame_rate or _DEFAULT_FPS)


def find_person_at(renderer: Renderer, time: float, x: float, y: float) -> str | None:
    """Return the id of the rendered person at (`x`, `y`) metres, or None if there is none."""
    positions = _get_trunk_positions(renderer, time)
    costs = [[math.dist(position, (x, y)) for position in positions.values()]]
    matches = associate(costs, _MAX_MATCH_DISTANCE_M)
    return list(positions)[matches[0][1]] if matches else None


def _get_trunk_positions(renderer: Renderer, time: float) -> dict[str, list[float]]:
    """Return the x and y of each person who is present at `time`."""
    positions = {}
    for person, motion in renderer.motions.items():
        if motion.times[0] - _PRESENCE_MARGIN_S <= time <= motion.times[-1] + _PRESENCE_MARGIN_S:
            index = min(int(np.searchsorted(motion.times, time)), len(motion.times) - 1)
            positions[person] = motion.points[index, motion.joints.index("spine"), :2].tolist()
    return positions


class _SourceIdFinder(PeopleFinder):
    """Maps each track to a source id once, when it appears, so that an id swap stays an error."""

    def __init__(self, rig: Rig, voxel_m: float, renderer: Renderer) -> None:
        super().__init__(rig, voxel_m)
        self._renderer = renderer

    def reset(self) -> None:
        super().reset()
        self._source_ids: dict[str, str] = {}

    def update(self, frames: CameraFrames) -> list[Body]:
        bodies = super().update(frames)
        new_bodies = [body for body in bodies if body.person not in self._source_ids]
        self._source_ids = {
            body.person: self._source_ids.get(body.person, f"stray {body.person}")
            for body in bodies
        }
        if new_bodies:
            positions = _get_trunk_positions(self._renderer, frames.time)
            free_ids = [person for person in positions if person not in self._source_ids.values()]
            costs = [
                [math.dist(positions[person], (body.x, body.y)) for person in free_ids]
                for body in new_bodies
            ]
            for body_index, id_index in associate(costs, _MAX_MATCH_DISTANCE_M):
                self._source_ids[new_bodies[body_index].person] = free_ids[id_index]
        self.bodies = [replace(body, person=self._source_ids[body.person]) for body in bodies]
        return self.bodies
