from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.states import Ray
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.simulation.falls import generate_descent
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.skeleton.joints import BACKGROUND_JOINTS, HAND_JOINTS
from actrec_ros.skeleton.layouts import LAYOUTS
from actrec_ros.visualization.camera_scene import CameraScene
from actrec_ros.visualization.captions import Caption
from actrec_ros.visualization.drawing import BACKGROUND_COLOUR
from actrec_ros.visualization.image_scene import ImageScene
from actrec_ros.visualization.skeleton_scene import SkeletonScene
from actrec_ros.visualization.stick_figure import StickFigure
from actrec_ros.volume.people.finder import PeopleFinder
from test.visualization.conftest import make_frames

SIZE = (320, 240)


@pytest.fixture(scope="module")
def motion():
    return perform(["wave_hands"]).motion


def draw_frame(frames, index=60):
    return SkeletonScene(frames).draw(frames[index], SIZE, {})


def is_similar(first, second):
    return (abs(first.astype(int) - second).max(axis=2) > 40).mean() < 0.002


def find_coloured_pixels(image):
    return np.ptp(image, axis=2) > 60


def test_the_sensors_axes_and_units_change_no_image(motion):
    reference = draw_frame(make_frames(motion))
    assert not is_similar(reference, draw_frame(make_frames(motion), index=0))
    for rotation in Rotation.create_group("O").as_matrix()[::3]:
        moved = make_frames(motion, lambda points, rotation=rotation: 1000 * points @ rotation + 77)
        assert is_similar(reference, draw_frame(moved))


def test_2d_points_stand_upright_whichever_way_y_runs(motion):
    up, down = (make_frames(motion, lambda p, y=y: p[..., 1:] * (300, y)) for y in (300, -300))
    assert is_similar(draw_frame(up), draw_frame(down))
    rows = np.flatnonzero(find_coloured_pixels(draw_frame(up, index=0)).any(axis=1))
    assert np.ptp(rows) > SIZE[1] / 2


def test_someone_who_lies_for_most_of_a_recording_is_drawn_lying():
    frames = make_frames(generate_descent("topple").motion)
    heights = [
        np.ptp(np.nonzero(find_coloured_pixels(draw_frame(frames, index)))[0]) for index in (0, -1)
    ]
    assert heights[1] < 0.6 * heights[0]


def test_someone_who_goes_far_away_stays_in_the_image(motion):
    frames = make_frames(motion)
    scene = SkeletonScene(frames)
    far = replace(frames[0], points=frames[0].points + 500)
    near_px, far_px = (
        find_coloured_pixels(scene.draw(item, SIZE, {})).sum() for item in (frames[0], far)
    )
    assert far_px == pytest.approx(near_px, rel=0.15)


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("seed", range(12))
def test_lost_joints_unknown_names_and_nobody_can_be_drawn(motion, seed):
    random = np.random.default_rng(seed)
    frames = make_frames(motion)[:20]
    names = tuple(name if random.random() < seed / 8 else f"{name}?" for name in motion.joints)
    for index, frame in enumerate(frames):
        points = frame.points[..., : 2 + seed % 2].copy()
        points[random.random(points.shape[:2]) < seed % 4 / 3] = random.choice([np.nan, np.inf, 0])
        people = frame.people[: index % 5 > 0]
        frames[index] = replace(frame, joints=names, people=people, points=points[: len(people)])
    scene = SkeletonScene(frames)
    caption = Caption("grüßen\n" * 30, "lying", Ray((0, 0, 0), (0.6, -0.8, 0)[: 2 + seed % 2]))
    for frame in frames:
        image = scene.draw(frame, SIZE, {"1": caption})
        assert (
            find_coloured_pixels(image).any()
            == (np.isfinite(frame.points) & (frame.points != 0)).any()
        )


def test_a_skeleton_its_ray_and_an_alarm_are_drawn_on_a_copy_of_the_image(motion):
    frame = make_frames(motion, lambda points: points[..., 1:] * (80, -80) + (100, 220))[0]
    grey = np.full((240, 320), 90, np.uint8)
    scene = ImageScene()
    plain = scene.draw(grey, frame, size=(640, 480))
    wrist = 2 * frame.points[0, frame.joints.index("left_wrist")].round().astype(int)
    assert (plain[wrist[1], wrist[0]] != 90).any()
    assert (grey == 90).all()
    assert (plain[:, 320:] == 90).all()
    caption = Caption("fall 99%", "lying", Ray((0, 0), (1, 0)), is_alarm=True)
    marked = scene.draw(grey, frame, {"1": caption}, (640, 480))
    assert np.nonzero(find_coloured_pixels(marked[:, 320:]))[0].mean() == pytest.approx(
        wrist[1], abs=5
    )
    assert ((marked[..., 2] > 200) & (marked[..., 1] < 60)).sum() > 300


def test_fingers_are_drawn_and_background_points_are_not(motion):
    frame = make_frames(motion, lambda points: points[..., 1:] * (80, -80) + (100, 220))[0]
    hands = np.full((len(HAND_JOINTS), 2), np.nan)
    hands[:21] = np.column_stack([np.linspace(200, 240, 21), np.full(21, 50)])
    points = np.vstack([frame.points[0], hands, [(300, 200), (300, 150)]])[None]
    frame = replace(frame, joints=frame.joints + HAND_JOINTS + BACKGROUND_JOINTS, points=points)
    image = ImageScene().draw(np.zeros((240, 320), np.uint8), frame)
    rows, columns = np.nonzero(image[:, 190:].max(axis=2) > 100)
    assert (rows.min(), rows.max()) == pytest.approx((50, 50), abs=1)
    assert (columns.min() + 190, columns.max() + 190) == pytest.approx((200, 240), abs=1)


def test_a_tracker_without_a_trunk_gets_one():
    figure = StickFigure.from_joints(LAYOUTS["coco"], np.random.default_rng(0).random((17, 2)))
    assert [len(figure.get_bones(side)) for side in ("left", "middle", "right")] == [6, 3, 6]
    assert np.isfinite(figure.get_bones("middle")).all()


def test_a_hull_is_drawn_on_its_silhouette_and_a_dead_camera_is_blank():
    scene = DemoScene()
    finder = PeopleFinder(scene.rig)
    views = CameraScene(scene.rig, 1440)
    for frame in islice(scene.generate_camera_frames(), 12):
        bodies = finder.update(frame)
    single_camera_frame = replace(frame, images={"cam1": frame.images["cam1"]})
    bare = views.draw(single_camera_frame, [], {}, {})
    silhouettes = bare[30:360, :480].min(axis=2) > 48
    hulls = (views.draw(frame, bodies, {}, {}) != bare).any(axis=2)[30:360, :480]
    assert (hulls & silhouettes).sum() > 0.6 * (hulls | silhouettes).sum()
    plan = views.draw(frame, bodies, {}, {})[360:, 960:]
    assert find_coloured_pixels(plan).sum() > 400
    assert (bare[30:360, 480:960] == BACKGROUND_COLOUR).all()
