from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from actrec_ros.core.errors import InputError
from actrec_ros.geometry.rig import Rig
from actrec_ros.simulation.rooms import get_default_rig, make_look_at_camera
from actrec_ros.volume.hull.carving import MAX_NOISE_PIXELS, Carver
from actrec_ros.volume.hull.connectivity import extract_voxels, filter_connected, make_lattice
from actrec_ros.volume.hull.hole_filling import close_pinholes
from actrec_ros.volume.hull.space import WorkingVolume
from test.volume.scenes import make_ring_rig, make_walker, render_masks

HALF_SIDE = 48  # voxels of 5 cm
MIN_CORNER = np.array([-HALF_SIDE, -HALF_SIDE, 0])
SHAPE = (2 * HALF_SIDE, 2 * HALF_SIDE, 60)


def make_small_volume(rig):
    return WorkingVolume(rig, 0.05, (-2.39, -2.39, 2.39, 2.39))


def carve_masks(carver, masks):
    carver.load_masks(masks)
    return carver.carve()


def convert_to_dense(hull):
    voxels = extract_voxels(hull, np.zeros(len(hull.bits), np.int64), 0)[0]
    volume = np.zeros(SHAPE, bool)
    volume[tuple((voxels - MIN_CORNER).T)] = True
    return volume


def remove_noise_tiles(mask):
    height, width = mask.shape
    padded = np.pad(mask != 0, ((0, -height % 8), (0, -width % 8)))
    counts = padded.reshape(len(padded) // 8, 8, -1, 8).sum(axis=(1, 3))
    return padded & np.kron(counts > MAX_NOISE_PIXELS, np.ones((8, 8), bool))


def carve_by_definition(rig, masks):
    centres = (np.indices(SHAPE).reshape(3, -1).T + MIN_CORNER + 0.5) * 0.05
    view_counts = np.zeros(len(centres), int)
    is_rejected = np.zeros(len(centres), bool)
    for camera, mask in zip(rig.cameras, masks, strict=True):
        if mask is not None:
            is_visible = camera.is_visible(centres)
            columns, rows = np.floor(camera.project(centres[is_visible])[0] + 0.5).astype(int).T
            is_rejected[is_visible] |= ~remove_noise_tiles(mask)[rows, columns]
            view_counts += is_visible
    return ((view_counts >= 2) & ~is_rejected).reshape(SHAPE)


def generate_blob_mask(camera, random):
    field = ndimage.zoom(random.random((9, 12)), (camera.height / 9, camera.width / 12), order=1)
    is_flipped = random.random(field.shape) < 0.02
    return ((field > 0.6) ^ is_flipped) * random.integers(1, 256, field.shape, np.uint8)


@pytest.mark.parametrize("seed", range(3))
def test_carving_equals_its_definition(seed):
    random = np.random.default_rng(seed)
    inside = make_look_at_camera(
        "inside", (0.5, 0.3, 2.2), (0, 1, 0), 322, 243, 110.0, "equidistant", (0,) * 4
    )
    rig = Rig((*make_ring_rig(seed, 3 + seed).cameras, inside))
    carver = Carver(make_small_volume(rig))
    people = render_masks(
        rig, make_walker([(0, 0, 0)], seconds=0.2), make_walker([(0, -1, 1)], seconds=0.2)
    )[0]
    with_dead_camera = [None, *(generate_blob_mask(camera, random) for camera in rig.cameras[1:])]
    for masks in (list(people.images.values()), with_dead_camera):
        expected = carve_by_definition(rig, masks)
        assert expected.sum() > 500
        assert np.array_equal(convert_to_dense(carve_masks(carver, masks)), expected)


def test_a_full_projection_cache_changes_nothing():
    rig = make_ring_rig(0, 3)
    large_carver = Carver(make_small_volume(rig))
    small_carver = Carver(make_small_volume(rig))
    cache = small_carver.cache
    small_carver.cache = cache._replace(
        addresses=cache.addresses[:400], visible_bits=cache.visible_bits[:400]
    )
    for frame in render_masks(rig, make_walker([(0, -2, 0), (2, 2, 0)], seconds=2)):
        masks = list(frame.images.values())
        assert np.array_equal(
            convert_to_dense(carve_masks(small_carver, masks)),
            convert_to_dense(carve_masks(large_carver, masks)),
        )
    assert large_carver.cache.used_slot_count[0] > 400


def test_the_connectivity_filter_equals_its_definition():
    random = np.random.default_rng(0)
    rig = make_ring_rig(0, 3)
    carver = Carver(make_small_volume(rig))
    lattice = make_lattice(carver.volume)
    cells = np.zeros(0, np.int64)
    previous = np.zeros(SHAPE, bool)
    faces = ndimage.generate_binary_structure(3, 1).astype(int)
    faces[1, 1, 1] = 0
    for _ in range(3):
        hull = carve_masks(carver, [generate_blob_mask(camera, random) for camera in rig.cameras])
        occupied = convert_to_dense(hull)
        neighbours = ndimage.convolve(occupied.astype(int), faces, mode="constant") + previous
        filtered, cells = filter_connected(hull, lattice, cells)
        assert np.array_equal(convert_to_dense(filtered), occupied & (neighbours >= 2))
        assert 0 < convert_to_dense(filtered).sum() < occupied.sum()
        previous = occupied


def test_closing_pinholes_is_a_closing_by_five_pixels():
    pixels = np.pad(np.random.default_rng(0).random((40, 56)) < 0.08, ((16, 8), (8, 8)))

    def pack_tiles(image):
        by_tile = image.reshape(8, 8, 9, 8).swapaxes(1, 2).reshape(8, 9, 64)
        return np.packbits(by_tile, axis=2, bitorder="little").view(np.int64)[..., 0].copy()

    atlas = pack_tiles(pixels)
    close_pinholes(atlas)
    assert np.array_equal(atlas, pack_tiles(ndimage.binary_closing(pixels, np.ones((5, 5)))))


def move_cameras(change):
    cameras = get_default_rig().cameras
    return Rig(tuple(replace(camera, position=change(camera.position)) for camera in cameras))


@pytest.mark.parametrize(
    ("rig", "voxel_m", "bounds", "message"),
    [
        (Rig(get_default_rig().cameras[:1]), 0.03, None, "one camera"),
        (move_cameras(lambda position: position * 1000), 0.03, None, "millimetres"),
        (move_cameras(lambda position: position * (1, 1, -1)), 0.03, None, "not above the floor"),
        (move_cameras(lambda position: position * (0.01, 0.01, 1)), 0.03, None, "no two cameras"),
        (move_cameras(lambda position: np.add(position, (5000, 0, 0))), 0.03, None, "too far"),
        (get_default_rig(), 0.0, None, "voxel size"),
        (get_default_rig(), 0.03, (-500, -500, 500, 500), "voxels"),
        (get_default_rig(), 0.03, (1, 1, 0, np.nan), "bounds"),
        (get_default_rig(), 0.03, (30, 30, 32, 32), "within the bounds"),
    ],
)
def test_unusable_working_volumes_are_rejected(rig, voxel_m, bounds, message):
    with pytest.raises(InputError, match=message):
        WorkingVolume(rig, voxel_m, bounds)
