"""Labelled people in rendered rooms, and the camera path's tracks and events for them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import Prediction, match_predictions
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.track_manager import extract_tracks
from actrec_ros.core.tracks import merge_tracks
from actrec_ros.evaluation.streams import StreamResult
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.rendered import RenderedRecording, render_motions
from actrec_ros.models.model import Model
from actrec_ros.runtime.registry import create_volume_recognizer
from actrec_ros.simulation.actor import Performance
from actrec_ros.simulation.figure import polar_to_cartesian, rotate_about_z
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import generate_random_rig, get_default_rig
from actrec_ros.simulation.staging import interpolate_frames
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.observer import VolumeObserver
from corpora.labelled_motion import LabelledMotion

MIN_SEPARATION_M = 0.6


@dataclass(frozen=True)
class Scene:
    """People in one room. `room` is the seed and camera count of a random rig, or the default.

    The cameras' orientations are about `miscalibration_deg` off the rig's. With `has_mask_gap`, the
    first camera misses a band across its image, as against a wall of the clothes' colour.
    """

    people: Sequence[LabelledMotion]
    room: tuple[int, int] | None = None
    fps: float = 25.0
    noise: float = 1.0
    miscalibration_deg: float = 0.0
    seed: int = 0
    has_mask_gap: bool = False

    def render_recording(self) -> RenderedRecording:
        """Return the scene's masks; a person's id is their index in `people`."""
        motions = {str(index): person.motion for index, person in enumerate(self.people)}
        recording = render_motions(motions, _get_rig(self.room), self.seed, self.fps, self.noise)
        random = np.random.default_rng(self.seed)
        true_rig = _add_orientation_errors(recording.rig, self.miscalibration_deg, random)
        renderer_type = _MaskGapRenderer if self.has_mask_gap else Renderer
        recording.renderer = renderer_type(
            recording.renderer.motions, true_rig, recording.renderer.seed, self.noise
        )
        return recording

    def extract_labelled_tracks(self) -> list[LabelledTrack]:
        """Return each person's track for the method `mhv`, with their labels."""
        recording = self.render_recording()
        person_tracks = extract_tracks(
            recording.frames(), VolumeObserver(recording.create_finder())
        )
        labelled_tracks = []
        for index, person in enumerate(self.people):
            tracks = [track for ids, track in person_tracks if ids[0] == str(index)]
            if sum(len(track.times) for track in tracks) > 4:
                track = merge_tracks(tracks)
                labelled_tracks.append(
                    LabelledTrack(track, person.intervals, person.name, person.subject)
                )
        return labelled_tracks

    def evaluate_model(self, model: Model) -> StreamResult:
        """Play the scene through the live recognizer. A hit needs the right person too."""
        recording = self.render_recording()
        recognizer = create_volume_recognizer(model, recording.create_finder())
        events = [event for frame in recording.frames() for event in recognizer.update(frame)]
        intervals = [
            interval._replace(person=str(index))
            for index, person in enumerate(self.people)
            for interval in person.intervals
        ]
        predictions = [Prediction(event.time, event.action, event.person) for event in events]
        matches = match_predictions(predictions, intervals)
        return StreamResult(recording.path, *recording.times[[0, -1]], intervals, events, matches)


class _MaskGapRenderer(Renderer):
    def render_masks(self, times: FloatArray) -> Iterator[CameraFrames]:
        camera = self.rig.cameras[0]
        random = np.random.default_rng(self.seed)
        top, row_count = camera.height * random.uniform((0.35, 0.03), (0.65, 0.1))
        for frame in super().render_masks(times):
            frame.images[camera.name][int(top) : int(top + row_count)] = 0
            yield frame


def generate_crowd(
    seed: int, size: int, generate_performance: Callable[[int], Performance]
) -> list[LabelledMotion]:
    """Return `size` people `MIN_SEPARATION_M` apart; `generate_performance` takes a seed."""
    random = np.random.default_rng(seed)
    people: list[LabelledMotion] = []
    paths: list[FloatArray] = []
    for attempt in count():
        person_seed = 3 * (seed * 10_000 + attempt) + 1
        performance = generate_performance(person_seed)
        if attempt == 0:
            times = np.arange(0, performance.motion.times[-1] + 10, 0.2)
        # The radius grows with each attempt, so that the loop ends.
        offset = np.append(polar_to_cartesian(0.7 + 0.005 * attempt, random.uniform(0, 360)), 0)
        points = rotate_about_z(performance.motion.points, random.uniform(0, 360)) + offset
        path = interpolate_frames(performance.motion.times, points[:, 1, :2], times)
        if all(np.linalg.norm(path - other, axis=1).min() > MIN_SEPARATION_M for other in paths):
            person = LabelledMotion.from_performance(performance, f"generated {person_seed}")
            people.append(replace(person.with_points(points), subject=f"crowd {seed}"))
            paths.append(path)
        if len(people) == size:
            break
    return people


def group_into_triples(people: Sequence[LabelledMotion], seed: int) -> list[list[LabelledMotion]]:
    """Return recordings of similar length in threes, each at a corner of a triangle."""
    random = np.random.default_rng(seed)
    # Someone who crosses the room would walk through the others.
    stationary = [
        person for person in people if np.ptp(person.motion.points[:, 0, :2], axis=0).max() < 1.0
    ]
    stationary.sort(key=lambda person: person.motion.times[-1])
    positioned = [
        person.with_points(
            rotate_about_z(person.motion.points, random.uniform(0, 360))
            + np.append(polar_to_cartesian(1.0, 120 * index), 0)
        )
        for index, person in enumerate(stationary)
    ]
    return [positioned[first : first + 3] for first in range(0, len(positioned) - 2, 3)]


@lru_cache(maxsize=2)
def _get_rig(room: tuple[int, int] | None) -> Rig:
    return generate_random_rig(*room) if room else get_default_rig()


def _add_orientation_errors(rig: Rig, sigma_deg: float, random: np.random.Generator) -> Rig:
    cameras = []
    for camera in rig.cameras:
        error = Rotation.from_rotvec(random.normal(0, sigma_deg, 3), degrees=True)
        orientation = (error * Rotation.from_quat(camera.orientation)).as_quat()
        cameras.append(replace(camera, orientation=orientation))
    return replace(rig, cameras=tuple(cameras))
