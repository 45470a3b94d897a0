from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.video.camera_directory import CameraDirectory
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import get_default_rig, make_look_at_camera
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.people.finder import PeopleFinder
from test.volume.scenes import get_joints_at, make_ring_rig, make_walker, render_masks

RIGS = {
    "five": get_default_rig(),
    "three": make_ring_rig(3, 3),
    "four": make_ring_rig(2, 4),
    "eight": make_ring_rig(5, 8),
}
parametrize_rig = pytest.mark.parametrize("rig", RIGS.values(), ids=RIGS)


def assert_tracked(rig, frames, people, tolerance_m=0.3):
    """Check that everyone is found in every frame under one id; return their bodies in order."""
    finder = PeopleFinder(rig)
    names = None
    frame_bodies = []
    for frame in frames:
        bodies = finder.update(frame)
        assert len(bodies) == len(people), frame.time
        positions = [get_joints_at(motion, frame.time).mean(axis=0)[:2] for motion in people]
        nearest = [
            min(bodies, key=lambda body: np.hypot(body.x - x, body.y - y)) for x, y in positions
        ]
        names = names or [body.person for body in nearest]
        assert [body.person for body in nearest] == names, frame.time
        assert (
            np.abs(np.subtract([(body.x, body.y) for body in nearest], positions)).max()
            < tolerance_m
        )
        frame_bodies.append(nearest)
    return frame_bodies


def replace_image(frames, name, change):
    """Return the frames with one camera's image changed, or gone if `change` gives None."""
    changed = []
    for frame in frames:
        images = {**frame.images, name: change(frame.images[name].copy())}
        changed.append(
            replace(
                frame, images={key: image for key, image in images.items() if image is not None}
            )
        )
    return changed


@parametrize_rig
@pytest.mark.parametrize("fps", [5, 25])
def test_people_who_cross_and_act_keep_their_ids(rig, fps):
    people = (
        make_walker([(0, -1.6, 0.3), (3, 1.6, 0.3)], seconds=4),
        make_walker([(0, 1.6, -0.3), (3, -1.6, -0.3)], heading=180, seed=1, seconds=4),
        make_walker([(0, 0.2, 1.3)], ("jump", "crouch"), seed=2, seconds=4),
    )
    assert_tracked(rig, render_masks(rig, *people, fps=fps), people)


def test_sixty_frames_a_second():
    people = (
        make_walker([(0, -1, 0), (1, 0.5, 0)], seconds=1),
        make_walker([(0, 0, 0.7)], seconds=1),
    )
    assert_tracked(RIGS["four"], render_masks(RIGS["four"], *people, fps=60), people)


@parametrize_rig
def test_two_who_hug_stay_two_and_part_as_themselves(rig):
    people = [
        make_walker(
            [(0, side, 0), (1.2, 0.15 * side, 0), (4.5, 0.15 * side, 0), (5.7, side, 0)],
            (),
            heading,
            seed,
        )
        for seed, (side, heading) in enumerate([(-1, 0), (1, 180)])
    ]
    assert_tracked(rig, render_masks(rig, *people), people)


@parametrize_rig
def test_someone_who_sits_and_bends_stays_one_person(rig):
    people = [make_walker([(0, 0.5, 0)], ("sit_down", "stand_up", "picking_up"), seconds=9)]
    heights = [body.height for (body,) in assert_tracked(rig, render_masks(rig, *people), people)]
    assert min(heights) < heights[0] - 0.3


def test_someone_enters_and_leaves():
    rig = get_default_rig()
    passing = make_walker([(0, -7, 0.4), (8, 7, 0.4)], seconds=8)
    standing = make_walker([(0, 0, -0.5)], seconds=8)
    finder = PeopleFinder(rig)
    names = [
        tuple(body.person for body in finder.update(frame))
        for frame in render_masks(rig, passing, standing)
    ]
    assert set(names) == {("1",), ("1", "2")}
    assert set(names[:8] + names[-8:]) == {("1",)}
    assert set(names[28:52]) == {("1", "2")}


@pytest.mark.parametrize("action", ["punch", "kick", "wave_hands"])
def test_limbs_stay_with_their_owner_and_out_of_a_neighbour(action):
    beside = (0, 0, 1.15) if action == "wave_hands" else (0, 1.3, 0)
    people = (
        make_walker([(0, 0, 0)], (action, action), seconds=4),
        make_walker([beside], (), 180, 1, 4),
    )
    frames = render_masks(get_default_rig(), *people, noise=0)
    extremity_indices = [
        index for index, joint in enumerate(people[0].joints) if joint.endswith(("wrist", "ankle"))
    ]
    for frame, (actor, neighbour) in zip(
        frames, assert_tracked(get_default_rig(), frames, people), strict=True
    ):
        limbs = get_joints_at(people[0], frame.time)[extremity_indices]
        assert np.linalg.norm(actor.points[:, None] - limbs, axis=2).min(axis=0).max() < 0.08
        assert np.linalg.norm(neighbour.points[:, None] - limbs, axis=2).min() > 0.08


def erase_waist(mask):
    rows = np.flatnonzero((mask > 0).sum(axis=1) > 15)
    mask[int(np.percentile(rows, 30)) : int(np.percentile(rows, 55))] = 0
    return mask


@parametrize_rig
@pytest.mark.parametrize("fault", [erase_waist, np.zeros_like, np.ones_like, lambda mask: None])
def test_one_faulty_camera_does_not_cut_a_body(rig, fault):
    people = [make_walker([(0, 0.2, 0.1)], seconds=0.4)]
    frames = render_masks(rig, *people, noise=0)
    (intact,), (repaired,) = (
        assert_tracked(rig, case_frames, people)[-1]
        for case_frames in (frames, replace_image(frames, "cam2", fault))
    )
    kept = set(map(tuple, intact.voxels)) & set(map(tuple, repaired.voxels))
    assert len(kept) > 0.85 * len(intact.voxels)
    assert set(repaired.voxels[:, 2]) >= set(range(3, intact.voxels[:, 2].max() - 1))


def test_cameras_that_each_see_part_of_a_hall():
    mounts = [(-4.5 + 3 * (index // 2), (-1) ** index) for index in range(8)]
    rig = Rig(
        tuple(
            make_look_at_camera(
                f"cam{index}", (x, 2.5 * side, 2.6), (x + 1.2 * side, 0, 1), 640, 480, 400.0
            )
            for index, (x, side) in enumerate(mounts)
        )
    )
    people = (
        make_walker([(0, -4, 0.5), (6, 4, 0.5)]),
        make_walker([(0, 4, -0.5), (6, -4, -0.5)], seed=1),
    )
    assert_tracked(rig, render_masks(rig, *people), people)


@pytest.mark.parametrize(
    "convert",
    [
        lambda mask: cv2.resize(mask, None, fx=0.5, fy=0.5),
        lambda mask: cv2.resize(mask, None, fx=2, fy=2),
        lambda mask: mask > 0,
        lambda mask: mask // 255,
        lambda mask: mask / 255.0,
        np.asfortranarray,
    ],
)
def test_masks_of_any_size_and_type_are_accepted(convert):
    frames = render_masks(get_default_rig(), make_walker([(0, 0, 0)], seconds=0.1), noise=0)
    converted = CameraFrames(0.0, {name: convert(mask) for name, mask in frames[0].images.items()})
    (reference,), (other,) = (
        PeopleFinder(get_default_rig()).update(frame) for frame in (frames[0], converted)
    )
    assert len(other.voxels) == pytest.approx(len(reference.voxels), rel=0.2)


def test_an_image_of_another_shape_is_left_out_with_one_warning(caplog):
    people = [make_walker([(0, 0, 0)], seconds=0.5)]
    frames = replace_image(
        render_masks(get_default_rig(), *people), "cam1", lambda mask: mask[:400]
    )
    assert_tracked(get_default_rig(), frames, people)
    assert [(record.code, "cam1" in record.message) for record in caplog.records] == [
        (ErrorCode.WRONG_IMAGE_SIZE, True)
    ]


@pytest.mark.parametrize("fraction", [0.0, 0.01, 0.5, 1.0])
def test_masks_without_people_give_nobody(fraction):
    random = np.random.default_rng(0)
    finder = PeopleFinder(get_default_rig())
    for time in range(4):
        images = {name: random.random((576, 768)) < fraction for name in get_default_rig().names}
        assert finder.update(CameraFrames(time / 10, images)) == []


def test_bounds_keep_out_who_is_beyond_them():
    frames = render_masks(
        get_default_rig(), *(make_walker([(0, x, 0)], seconds=0.1) for x in (-1, 1))
    )
    (body,) = PeopleFinder(get_default_rig(), bounds=(0, -2, 2, 2)).update(frames[0])
    assert body.x == pytest.approx(1, abs=0.1)


def test_equal_rigs_share_their_working_volume_and_others_do_not():
    first, *others = get_default_rig().cameras
    copy, moved = (
        replace(
            get_default_rig(), cameras=(replace(first, position=first.position + shift), *others)
        )
        for shift in (0.0, 0.01)
    )
    assert PeopleFinder(copy).volume is PeopleFinder(get_default_rig()).volume
    assert PeopleFinder(moved).volume is not PeopleFinder(get_default_rig()).volume


def test_a_reset_finder_repeats_itself():
    frames = render_masks(
        get_default_rig(), *(make_walker([(0, x, 0), (1, 0, x)], seconds=1) for x in (-1, 1))
    )
    finder = PeopleFinder(get_default_rig())
    laps = []
    for _ in range(2):
        laps.append(
            [
                (body.person, body.voxels.tobytes())
                for frame in frames
                for body in finder.update(frame)
            ]
        )
        finder.reset()
    assert laps[0] == laps[1]


def test_without_an_empty_room_the_first_position_leaves_no_ghost():
    walker = make_walker([(0, -1, 0), (0.3, -1, 0), (1.8, 1, 0)], seconds=4)
    renderer = Renderer({"1": walker}, get_default_rig())
    finder = PeopleFinder(get_default_rig())
    frame_bodies = [
        finder.update(frame) for frame in renderer.render_images(renderer.get_frame_times(10))
    ]
    for (body,) in frame_bodies[-15:]:
        assert (body.x, body.y) == pytest.approx((1, 0), abs=0.15)


@pytest.fixture(scope="module")
def four_people(data):
    directory = CameraDirectory(data / "cameras" / "utrecht_4persons")
    return directory.rig, list(directory.frames())


def erase_band(mask):
    mask[170:200] = 0
    return mask


@pytest.mark.parametrize(
    ("fault", "tolerance_m"), [(np.copy, 0.08), (erase_band, 0.2), (lambda mask: None, 0.2)]
)
def test_four_real_people_are_four_ids_throughout(four_people, fault, tolerance_m):
    rig, frames = four_people
    finder = PeopleFinder(rig)
    frame_bodies = [finder.update(frame) for frame in replace_image(frames, "cam1", fault)]
    assert Counter(body.person for bodies in frame_bodies for body in bodies) == dict.fromkeys(
        "1234", 272
    )
    positions = sorted((body.x, body.y) for body in frame_bodies[150])
    expected = [(-2.50, 0.85), (-1.53, -0.08), (-0.56, 0.81), (0.76, 0.82)]
    np.testing.assert_allclose(positions, expected, atol=tolerance_m)


def test_a_real_person_who_sits_still_is_found_from_colour_to_the_end(data):
    directory = CameraDirectory(data / "cameras" / "utrecht_1person")
    finder = PeopleFinder(directory.rig, backgrounds=directory.backgrounds)
    frame_count = 0
    for frame in directory.frames():
        (body,) = finder.update(frame)
        assert (body.x, body.y, body.height) == pytest.approx((0.35, -0.05, 1.43), abs=0.08)
        frame_count += 1
    assert frame_count == 426
