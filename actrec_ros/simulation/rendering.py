"""People as a rig's cameras would see them: noisy masks, or colour images."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import cv2
import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray, IntArray
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.simulation.body_shape import (
    CAPSULE_MATERIALS,
    compute_capsule_endpoints,
    sample_capsule_radii,
)
from actrec_ros.simulation.painting import draw_capsules, project_spheres, render_empty_room
from actrec_ros.simulation.staging import interpolate_frames
from actrec_ros.skeleton.frames import Motion
from actrec_ros.volume.frames import CameraFrames

_BATCH_SIZE = 64
_MAX_GAP_S = 0.5
_SPECK_COUNT = 24
_EDGE_DEFECTS_PER_CAPSULE = 2
_SKIN_COLOURS = ((70, 100, 150), (45, 65, 105), (95, 125, 200))
_SHIRT_COLOURS = ((150, 80, 25), (40, 50, 185), (60, 125, 40), (120, 45, 110))
_SENSOR_NOISE_LEVELS = 6


class Renderer:
    """Renders `FULL_BODY` motions, in the room's frame, through a rig.

    `noise` scales the defects of the masks: ragged edges, specks, holes in the body, shadows at the
    feet, and outlines that are too wide or narrow in one camera. 0 gives exact masks.
    """

    def __init__(
        self, motions: Mapping[str, Motion], rig: Rig, seed: int = 0, noise: float = 1.0
    ) -> None:
        self.motions = motions
        self.rig = rig
        self.seed = seed
        self.noise = noise
        random = np.random.default_rng(seed)
        self._radii = np.concatenate([sample_capsule_radii(random) for _ in motions])
        self._outline_px = noise * random.uniform(-0.5, 1.0, len(rig.cameras))

    def get_frame_times(self, fps: float) -> FloatArray:
        """Return evenly spaced times from the first person's first frame to the last one's last."""
        start = min(motion.times[0] for motion in self.motions.values())
        end = max(motion.times[-1] for motion in self.motions.values())
        return np.asarray(start + np.arange(int((end - start) * fps + 0.01) + 1) / fps)

    def render_masks(self, times: FloatArray) -> Iterator[CameraFrames]:
        """Yield each camera's mask at each of `times`."""
        random = np.random.default_rng([self.seed, 1])
        for batch in _split_into_batches(times):
            endpoints = self._compute_endpoints(batch)
            views = [
                self._make_noisy_capsules(camera, outline, endpoints, batch, random)
                for camera, outline in zip(self.rig.cameras, self._outline_px, strict=True)
            ]
            for index, time in enumerate(batch):
                images = {}
                for camera, (capsules, values) in zip(self.rig.cameras, views, strict=True):
                    images[camera.name] = np.zeros((camera.height, camera.width), np.uint8)
                    draw_capsules(images[camera.name][..., None], capsules[index], values)
                yield CameraFrames(float(time), images, round(time * 1e9))

    def render_images(self, times: FloatArray) -> Iterator[CameraFrames]:
        """Yield each camera's BGR image at each of `times`, with sensor noise."""
        random = np.random.default_rng([self.seed, 2])
        outfits = [
            np.array(
                [_SKIN_COLOURS[number % 3], _SHIRT_COLOURS[number % 4], (75, 55, 45)], np.uint8
            )[CAPSULE_MATERIALS]
            for number in range(len(self.motions))
        ]
        colours = np.concatenate(outfits)
        for batch in _split_into_batches(times):
            endpoints = self._compute_endpoints(batch)
            views = [project_spheres(camera, endpoints, self._radii) for camera in self.rig.cameras]
            for index, time in enumerate(batch):
                images = {}
                for camera, capsules in zip(self.rig.cameras, views, strict=True):
                    image = self.room_images[camera.name].copy()
                    distances = np.linalg.norm(
                        endpoints[index].mean(axis=1) - camera.position, axis=1
                    )
                    draw_order = np.argsort(-distances)
                    draw_capsules(image, capsules[index, draw_order], colours[draw_order])
                    images[camera.name] = self._add_sensor_noise(image, random)
                yield CameraFrames(float(time), images, round(time * 1e9))

    @cached_property
    def backgrounds(self) -> dict[str, list[ImageArray]]:
        """Some colour images of the empty room, by camera."""
        random = np.random.default_rng([self.seed, 3])
        return {
            name: [self._add_sensor_noise(room, random) for _ in range(5)]
            for name, room in self.room_images.items()
        }

    @cached_property
    def room_images(self) -> dict[str, ImageArray]:
        """Each camera's image of the empty room; set it to draw people over other images."""
        return {camera.name: render_empty_room(camera) for camera in self.rig.cameras}

    @cached_property
    def _sensor_noise(self) -> ImageArray:
        size = 2 * max(room.size for room in self.room_images.values())
        return np.random.default_rng(self.seed).integers(0, _SENSOR_NOISE_LEVELS, size, np.uint8)

    def _add_sensor_noise(self, image: ImageArray, random: np.random.Generator) -> ImageArray:
        first = random.integers(image.size)
        noise = self._sensor_noise[first : first + image.size].reshape(image.shape)
        return np.asarray(cv2.add(image, noise), np.uint8)

    def _compute_endpoints(self, times: FloatArray) -> FloatArray:
        """Return `(frames, all people's capsules, 2, 3)`, NaN while a person is absent."""
        endpoints = []
        for motion in self.motions.values():
            points = interpolate_frames(motion.times, motion.points, times)
            nearest = np.interp(times, motion.times, np.arange(len(motion.times))).round()
            points[np.abs(motion.times[nearest.astype(int)] - times) > _MAX_GAP_S] = np.nan
            endpoints.append(compute_capsule_endpoints(points))
        return np.concatenate(endpoints, axis=1)

    def _make_noisy_capsules(
        self,
        camera: Camera,
        outline_px: float,
        endpoints: FloatArray,
        times: FloatArray,
        random: np.random.Generator,
    ) -> tuple[FloatArray, ImageArray]:
        """Return `(frames, n, 2, 3)` capsules and their `(n, 1)` values, for one camera's masks."""
        body = project_spheres(camera, endpoints, self._radii)
        body += random.normal(0, 0.3 * self.noise, body.shape)
        body[..., 2] += outline_px
        frame_count = len(times)
        person_count = len(self.motions)

        def interpolate_on_capsules(capsule_indices: IntArray, along: FloatArray) -> FloatArray:
            first, last = np.moveaxis(body[np.arange(frame_count)[:, None], capsule_indices], 2, 0)
            return np.asarray(first + along[..., None] * (last - first))

        def sample_persistent_values(count: int) -> FloatArray:
            """Sample numbers for each person that persist for a while, as these defects do."""
            periods = ((times - times[0]) / random.uniform(0.3, 1.5) + random.random()).astype(int)
            period_indices = np.unique(periods, return_inverse=True)[1]
            return random.random((count, period_indices.max() + 1, person_count))[:, period_indices]

        capsule_indices = np.repeat(np.arange(body.shape[1]), _EDGE_DEFECTS_PER_CAPSULE)
        along, around, size = random.random((3, frame_count, len(capsule_indices)))
        edge_defects = interpolate_on_capsules(capsule_indices, along)
        edge_defects[..., 0] += edge_defects[..., 2] * np.cos(2 * np.pi * around)
        edge_defects[..., 1] += edge_defects[..., 2] * np.sin(2 * np.pi * around)
        edge_defects[..., 2] = 2.0 * self.noise * size

        chance, capsule_fraction, along, size = sample_persistent_values(4)
        holes = interpolate_on_capsules(
            ((np.arange(person_count) + capsule_fraction) * len(CAPSULE_MATERIALS)).astype(int),
            along,
        )
        holes[..., 2] *= (0.3 + 0.8 * size) * (chance < 0.3 * self.noise)

        chance, x, y, size = sample_persistent_values(4)
        feet = endpoints.reshape(frame_count, person_count, -1, 3).mean(axis=2) * (1, 1, 0)
        shadow_tips = feet + 0.7 * np.stack([x - 0.5, y - 0.5, 0 * x], axis=-1)
        shadow_radii_m = (0.03 + 0.07 * size) * (chance < 0.3 * self.noise)
        shadows = project_spheres(
            camera, np.stack([feet, shadow_tips], axis=2), shadow_radii_m[..., None]
        )

        specks = random.random((frame_count, _SPECK_COUNT, 3)) * (
            camera.width,
            camera.height,
            3 * self.noise,
        )
        discs = [np.stack([circles, circles], axis=2) for circles in (edge_defects, holes, specks)]
        values = [
            np.full(body.shape[1] + person_count, 255),
            255 * (np.arange(len(capsule_indices)) % 2),
            np.zeros(person_count),
            np.full(_SPECK_COUNT, 255),
        ]
        capsules = np.concatenate([shadows, body, *discs], axis=1)
        return capsules, np.concatenate(values).astype(np.uint8)[:, None]


def _split_into_batches(times: FloatArray) -> Iterator[FloatArray]:
    return (times[start : start + _BATCH_SIZE] for start in range(0, len(times), _BATCH_SIZE))
