"""From the images of one frame to the people in the room."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from actrec_ros.core.errors import ErrorCode, log_warning
from actrec_ros.core.support.arrays import ImageArray, IntArray
from actrec_ros.geometry.rig import Rig
from actrec_ros.volume.foreground import BackgroundSubtractor
from actrec_ros.volume.frames import Body, CameraFrames
from actrec_ros.volume.health import CameraHealth
from actrec_ros.volume.hull.carving import Carver
from actrec_ros.volume.hull.connectivity import (
    UNASSIGNED,
    compute_cell_indices,
    extract_voxels,
    filter_connected,
    make_lattice,
)
from actrec_ros.volume.hull.hole_filling import close_pinholes, fill_holes
from actrec_ros.volume.hull.space import Bounds, get_working_volume
from actrec_ros.volume.people.analysis import HullAnalysis
from actrec_ros.volume.people.backgrounds import Backgrounds
from actrec_ros.volume.people.ownership import assign_limbs, remove_phantom_voxels
from actrec_ros.volume.people.tracking import HullTracker, TrackedHull
from actrec_ros.volume.people.trunks import Trunks

_log = logging.getLogger(__name__)


class PeopleFinder:
    """Detects and tracks the people that a rig sees, in colour images or masks.

    `bounds` is the floor to watch, `(x_min, y_min, x_max, y_max)` in metres; by default, wherever
    the cameras can locate a person. `backgrounds` holds BGR images of the empty room by camera.
    `masks` and `bodies` are the last frame's, and `health` tells which cameras are excluded.
    A second finder on an equal rig shares the working volume, and is cheap to create.
    """

    def __init__(
        self,
        rig: Rig,
        voxel_m: float = 0.03,
        bounds: Bounds | None = None,
        backgrounds: Mapping[str, Sequence[ImageArray]] | None = None,
    ) -> None:
        self.rig = rig
        self.voxel_m = voxel_m
        self.volume = get_working_volume(rig, voxel_m, None if bounds is None else tuple(bounds))
        self.masks: dict[str, ImageArray] = {}
        self.backgrounds = Backgrounds(rig.names, backgrounds or {})
        self._carver = Carver(self.volume)
        self._reported_size_mismatches: set[str] = set()
        self.reset()

    def reset(self) -> None:
        """Delete all tracks, and number people from 1 again. The background is kept."""
        self.bodies: list[Body] = []
        self.health = CameraHealth(self._carver)
        self._tracker = HullTracker()
        self._lattice = make_lattice(self.volume)
        self._previous_cells: IntArray = np.zeros(0, np.int64)
        self._owned_cells: IntArray = np.zeros(0, np.int64)

    def relearn_background(self) -> None:
        """Take each camera's next colour image as the empty room."""
        self.backgrounds.reset()

    def warm_up(self) -> None:
        """Load the compiled kernels, so that the first frame is not slow. Calls `reset`."""
        camera = self.rig.cameras[0]
        black_image = np.zeros((camera.height, camera.width, 3), np.uint8)
        self.update(CameraFrames(0.0, {camera.name: BackgroundSubtractor().apply(black_image, 0)}))
        extract_voxels(self._carver.carve(), np.zeros(0, np.int64), 0)
        self.reset()

    def update(self, frames: CameraFrames) -> list[Body]:
        """Return everyone in view in the next frame, ordered by id."""
        carver = self._carver
        backgrounds = self.backgrounds
        time = float(frames.time)
        images = self._select_calibrated_images(frames)
        colour_images = {name: image for name, image in images.items() if image.ndim == 3}
        masks = images | backgrounds.subtract(colour_images, time)
        self.masks = {name: _convert_to_bytes(mask) for name, mask in masks.items()}
        carver.load_masks([self.masks.get(name) for name in self.rig.names])
        close_pinholes(carver.atlas)
        coverage = self.health.carve(
            images, time, backgrounds.covered_cameras, backgrounds.contains_person
        )
        hull, self._previous_cells = filter_connected(
            fill_holes(carver, coverage), self._lattice, self._previous_cells
        )
        analysis = HullAnalysis(hull, carver)
        tracks, trunks = self._tracker.update(
            analysis, time, delay_confirmation=backgrounds.contains_person
        )
        if colour_images and len(tracks) > 1 and any(track.is_new for track in tracks):
            for index in backgrounds.remove_ghosts(
                analysis.project_trunks(trunks),
                len(tracks),
                self.volume.camera_arrays,
                carver.active_cameras,
            ):
                self._tracker.remove_ghost(tracks[index])
        self.bodies = self._extract_bodies(analysis, tracks, trunks)
        return self.bodies

    def _select_calibrated_images(self, frames: CameraFrames) -> dict[str, ImageArray]:
        """Return the images whose size fits their camera's calibration; warn once of any other."""
        images = {}
        for camera in self.rig.cameras:
            if (image := frames.images.get(camera.name)) is None:
                continue
            if not (mismatch := camera.describe_size_mismatch(image.shape[1], image.shape[0])):
                images[camera.name] = image
            elif camera.name not in self._reported_size_mismatches:
                self._reported_size_mismatches.add(camera.name)
                message = "Camera %s is left out: %s."
                log_warning(_log, ErrorCode.WRONG_IMAGE_SIZE, message, camera.name, mismatch)
        return images

    def _extract_bodies(
        self, analysis: HullAnalysis, tracks: list[TrackedHull], trunks: Trunks
    ) -> list[Body]:
        lattice = self._lattice
        carver = self._carver
        voxel_m = self.voxel_m
        hull = analysis.hull
        track_numbers = np.array([track.number for track in tracks], np.int64)
        owners, is_detached = assign_limbs(
            hull, analysis.centroids, trunks, track_numbers, lattice, voxel_m
        )
        bits = remove_phantom_voxels(
            hull,
            owners,
            is_detached,
            trunks,
            carver.cache.addresses,
            carver.active_cameras,
            carver.atlas.size,
        )
        hull = hull._replace(bits=bits)
        is_owned = (owners != UNASSIGNED) & (bits != 0)
        lattice.previous_owners[self._owned_cells] = 0
        self._owned_cells = compute_cell_indices(lattice, hull.blocks)[is_owned]
        lattice.previous_owners[self._owned_cells] = track_numbers[owners[is_owned]]

        bodies = []
        for index, track in enumerate(tracks):
            voxels, x, y, top = extract_voxels(hull, owners, index)
            if track.person and len(voxels):
                bodies.append(
                    Body(track.person, voxels, voxel_m, x * voxel_m, y * voxel_m, top * voxel_m)
                )
        return sorted(bodies, key=lambda body: int(body.person))


def _convert_to_bytes(mask: ImageArray) -> ImageArray:
    """Return a mask as `uint8`; a library user may pass any numeric type."""
    return mask if mask.dtype == np.uint8 else (mask > 0).view(np.uint8)
