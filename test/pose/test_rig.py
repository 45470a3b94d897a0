import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from sensor_msgs.msg import Image

from actrec_ros.io.opening import collect_motions, open_recording
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.msg import ActionLabel, PersonStateArray, SkeletonArray
from actrec_ros.nodes.tools.replay import RigPublisher
from actrec_ros.pose.crops import Crop
from actrec_ros.pose.networks import JOINTS, BodyPose, load_shared_networks
from actrec_ros.pose.rig.lifting import (
    HIPS,
    NETWORK_INDICES,
    RIG_JOINTS,
    PoseView,
    triangulate_skeleton,
)
from actrec_ros.pose.rig.tracker import RigTracker
from actrec_ros.simulation.rooms import generate_random_rig
from actrec_ros.skeleton.joints import mirror_joint_name
from benchmarks.rig_pose import compute_ray_errors
from test.nodes.feeding import generate_motion, get_labels
from test.nodes.test_launching import plan_programs, start_program
from test.pose import planar_rig


def generate_body():
    motion = generate_motion("raise_hand")
    points = dict(zip(motion.joints, motion.points[len(motion.times) // 2], strict=True))
    return np.array([points.get(name, points["head"]) for name in JOINTS])


def make_view(camera, body, is_swapped=False):
    order = [JOINTS.index(mirror_joint_name(name) if is_swapped else name) for name in JOINTS]
    pixels = camera.project(body[order])[0]
    return PoseView(camera, BodyPose(pixels, np.full(len(JOINTS), 0.9), 1.0, 0.9, Crop(0, 0, 1)))


def make_views(cameras, body, swapped_index):
    return [make_view(camera, body, index == swapped_index) for index, camera in enumerate(cameras)]


@pytest.mark.parametrize("seed", range(6))
def test_a_view_that_swaps_left_and_right_is_outvoted(seed):
    body = generate_body()
    views = make_views(generate_random_rig(seed, 3).cameras, body, seed % 3)
    skeleton = triangulate_skeleton(views)
    assert skeleton.points == pytest.approx(body[NETWORK_INDICES], abs=1e-3)
    assert not skeleton.is_unanimous


@pytest.mark.parametrize("seed", range(6))
def test_between_two_views_the_prior_skeleton_decides(seed):
    body = generate_body()
    views = make_views(generate_random_rig(seed, 3).cameras[:2], body, seed % 2)
    expected = body[NETWORK_INDICES]
    assert triangulate_skeleton(views, expected + 0.03).points == pytest.approx(expected, abs=1e-3)


def test_views_of_two_people_make_no_skeleton():
    body = generate_body()
    first, second, _ = generate_random_rig(1, 3).cameras
    views = [make_view(first, body), make_view(second, body + np.array([0, 0, 0.8]))]
    assert triangulate_skeleton(views) is None


def track_skeletons(rig, frames):
    tracker = RigTracker(rig, load_shared_networks(None))
    return [skeletons for frame in frames if (skeletons := tracker.update(frame))]


@pytest.mark.usefixtures("networks")
def test_real_joints_lie_on_the_rays_of_a_held_out_camera(data):
    recording = open_recording(data / "cameras" / "utrecht_1person")
    frames = list(islice(recording.frames(), 0, 25, 5))
    for camera in recording.rig.cameras:
        others = tuple(other for other in recording.rig.cameras if other != camera)
        results = track_skeletons(replace(recording.rig, cameras=others), frames)
        assert [skeletons.people for skeletons in results] == [("1",)] * len(frames)
        errors = compute_ray_errors(camera, frames[-1].images[camera.name], results[-1].points[0])
        assert np.nanmedian(errors) < 0.04


def test_two_cameras_track_a_runner(data, networks):
    rig = replace(planar_rig.RIG, cameras=planar_rig.RIG.cameras[:2])
    frames = planar_rig.render_rig_frames(data / "videos/weizmann/clips/026.mp4", rig)
    results = track_skeletons(rig, frames)
    with_person = [skeletons for skeletons in results if skeletons.people]
    assert len(with_person) >= 0.9 * len(results)
    assert {skeletons.people for skeletons in with_person} == {("1",)}
    points = np.array([skeletons.points[0] for skeletons in with_person])
    assert np.ptp(points[:, HIPS[0], 0]) > 2
    assert np.nanmedian(np.abs(points[..., 1])) < 0.03


@pytest.fixture(scope="module")
def waving(data, networks, tmp_path_factory):
    directory = tmp_path_factory.mktemp("rig") / "waving"
    frames = planar_rig.render_rig_frames(data / "videos/weizmann/clips/042.mp4")[:60]
    write_camera_directory(directory, planar_rig.RIG, frames, planar_rig.FPS)
    return directory


def test_pose_gives_a_rig_one_event_with_its_side(actrec, waving):
    status, output, _ = actrec("recognize", waving, "--pose", "--json")
    (event,) = map(json.loads, output.splitlines())
    assert (status, event["action"], event["person"]) == (0, "wave_hands", "1")
    assert "skeleton" in event["source"]
    assert event["side"] in ("left", "right")


def test_track_writes_metres_for_every_frame(actrec, waving, tmp_path):
    assert actrec("track", waving, "-o", tmp_path / "joints.csv")[0] == 0
    (motion,) = collect_motions(open_recording(tmp_path / "joints.csv")).values()
    assert len(motion.times) == open_recording(waving).frame_count
    assert set(motion.joints) == set(RIG_JOINTS)
    assert 1.3 < np.median(motion.points[:, motion.joints.index("nose"), 2]) < 1.9


def test_masks_are_refused(actrec, data):
    status, _, message = actrec("recognize", data / "cameras" / "utrecht_4persons", "--pose")
    assert (status, "colour" in message) == (2, True)


def test_a_rig_as_launched_gives_one_event_with_one_id(graph, waving):
    processes = [
        start_program(graph, program)
        for program in plan_programs("cameras", rig=waving / "rig.yaml", pose=1)
    ]
    for process in processes:
        process.wait_for_log("Active")
    actions = graph.listen(ActionLabel, "/actrec/actions")
    people = graph.listen(PersonStateArray, "/actrec/people")
    skeletons = graph.listen(SkeletonArray, "/actrec/skeleton/skeletons")
    annotated = graph.listen(Image, "/actrec/skeleton/pose_node/image")
    sensor = RigPublisher(graph.node, planar_rig.RIG)
    graph.wait_until(
        lambda: all(p.get_subscription_count() == 2 for p in sensor.publishers.values())
    )
    for frame in islice(open_recording(waving).frames(), 0, None, 3):
        expected_count = len(skeletons) + bool(frame.time)
        sensor.publish(frame)
        graph.wait_until(lambda count=expected_count: len(skeletons) >= count, "skeletons")
    assert get_labels(graph.wait_until(lambda: actions)) == ["wave_hands"]
    assert {person.person_id for message in people for person in message.people} == {"1"}
    assert (skeletons[-1].header.frame_id, skeletons[-1].is_2d) == ("room", False)
    assert annotated[-1].width == 400
