"""2D skeletons through `skeleton_node`: position, depth, ROS4HRI's topics and camera errors."""

import array
import dataclasses
import math

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Float32
from visualization_msgs.msg import MarkerArray

from actrec_ros.msg import PersonAttentionArray, PersonStateArray, SkeletonSource
from actrec_ros.nodes.inputs.tf_listener import STATIC_TF_QOS
from actrec_ros.nodes.inputs.topics import LATCHED_QOS
from actrec_ros.nodes.outputs.label_messages import get_coordinates, make_header, set_coordinates
from test import standins
from test.nodes.feeding import Feed, generate_motion, get_labels, make_skeleton_frames

WIDTH = 640
HEIGHT = 480
FOCAL_PX = 400.0
CAMERA_POSITION = np.array([0.0, 0.0, 1.2])
CAMERA_ROTATION = Rotation.from_matrix([[0, 0, -1], [1, 0, 0], [0, -1, 0]])  # looks along -x
PERSON_POSITION = (-3.0, -1.0)  # 3 m ahead of the camera, and 1 m to its left
BEARING = math.atan2(1, 3)


def project_motion(*script):
    frames = []
    for frame in make_skeleton_frames(generate_motion(*script, position=PERSON_POSITION)):
        optical = (frame.points - CAMERA_POSITION) @ CAMERA_ROTATION.as_matrix()
        pixels = FOCAL_PX * optical[..., :2] / optical[..., 2:] + (WIDTH / 2, HEIGHT / 2)
        frames.append(dataclasses.replace(frame, points=pixels, frame_id="optical"))
    return frames


STILL = project_motion()
WAVE = project_motion("wave_hands")


def make_camera_info(focal_px=FOCAL_PX):
    matrix = [focal_px, 0.0, WIDTH / 2, 0.0, focal_px, HEIGHT / 2, 0.0, 0.0, 1.0]
    return CameraInfo(header=make_header(0, "optical"), width=WIDTH, height=HEIGHT, k=matrix)


def test_position_from_camera_info_and_tf_and_ros4hri_output(graph, monkeypatch):
    standins.use(monkeypatch, "tf2_msgs", "hri_msgs")
    from hri_msgs.msg import IdsList, NormalizedRegionOfInterest2D, Skeleton2D
    from tf2_msgs.msg import TFMessage

    graph.start("answer_wave", ready=None)
    node = graph.start("skeleton_node")
    people = graph.listen(PersonStateArray, "people")
    attention = graph.listen(PersonAttentionArray, "attention")
    markers = graph.listen(MarkerArray, "markers")
    turns = graph.listen(Float32, "turn_by")
    feed = Feed.from_skeletons(graph, STILL[0])

    def play_until(condition, description):
        graph.wait_until(lambda: feed.play(STILL[:10]) or condition(), description)

    (wave,) = feed.play(WAVE)
    assert wave.label == "wave_hands" and not wave.has_position
    assert any(marker.points for message in markers for marker in message.markers)
    (entry,) = attention[-1].people
    assert entry.attending and entry.has_bounding_box and math.isnan(entry.bearing)

    source = SkeletonSource(image_topic="/front/image_raw", width=WIDTH, height=HEIGHT)
    source_topic = "/body_tracking_data/source"
    source_publisher = graph.create_publisher(SkeletonSource, source_topic, LATCHED_QOS, False)
    source_publisher.publish(source)
    tracked = graph.listen(IdsList, "/humans/bodies/tracked")
    for topic, focal_px in (("/rear/camera_info", 90.0), ("/front/camera_info", FOCAL_PX)):
        graph.create_publisher(CameraInfo, topic, LATCHED_QOS, False).publish(
            make_camera_info(focal_px)
        )
    play_until(lambda: people[-1].people[0].has_position, "a position")
    (wave,) = feed.play(WAVE)
    assert wave.header.frame_id == "optical"
    assert (wave.position.x, wave.position.z) == pytest.approx((-1, 3), rel=0.2)
    (entry,) = attention[-1].people
    assert abs(entry.distance - math.hypot(3, 1)) < 2 * entry.position_std < 1.5
    assert graph.wait_until(lambda: turns)[-1].data == pytest.approx(BEARING, abs=0.04)

    mount = TransformStamped(header=make_header(0, "odom"), child_frame_id="optical")
    set_coordinates(mount.transform.translation, CAMERA_POSITION)
    rotation = mount.transform.rotation
    rotation.x, rotation.y, rotation.z, rotation.w = CAMERA_ROTATION.as_quat().tolist()
    static_tf = graph.create_publisher(TFMessage, "/tf_static", STATIC_TF_QOS, False)
    static_tf.publish(TFMessage(transforms=[mount]))
    play_until(lambda: people[-1].header.frame_id == "odom", "the camera's pose")
    feed.play(STILL)
    position = get_coordinates(people[-1].people[0].position)
    assert position == pytest.approx((*PERSON_POSITION, 0.9), abs=0.25)
    bones = [point for marker in markers[-1].markers for point in marker.points]
    assert np.mean([get_coordinates(point) for point in bones], 0) == pytest.approx(
        position, abs=0.3
    )

    skeletons = graph.listen(Skeleton2D, "/humans/bodies/id_1/skeleton2d", matched=False)
    regions = graph.listen(NormalizedRegionOfInterest2D, "/humans/bodies/id_1/roi", matched=False)
    transforms = graph.listen(TFMessage, "/tf")
    play_until(lambda: skeletons and regions and transforms, "ROS4HRI's topics")
    assert tracked[-1].ids == ["id_1"]
    right_wrist = skeletons[-1].skeleton[4]
    expected = STILL[5].points[0, STILL[0].joints.index("right_wrist")] / (WIDTH, HEIGHT)
    assert (right_wrist.x, right_wrist.y, right_wrist.c) == pytest.approx((*expected, 1), abs=0.02)
    assert skeletons[-1].skeleton[14].c == 0  # The input has no eyes.
    region = regions[-1]
    assert 0 < region.xmin < right_wrist.x < region.xmax < 0.5 and region.ymin < 0.5 < region.ymax
    (body,) = transforms[-1].transforms
    assert (body.header.frame_id, body.child_frame_id) == ("optical", "body_id_1")
    assert get_coordinates(body.transform.translation) == pytest.approx((-1, 0.3, 3), abs=0.25)
    axes = Rotation.from_quat([getattr(body.transform.rotation, axis) for axis in "xyzw"])
    front, _, up = axes.as_matrix().T
    assert front[2] < -0.8 and up == pytest.approx((0, -1, 0), abs=0.01)

    source.error_code = "frozen_camera"
    source.error_message = "/front/image_raw: the camera is frozen."
    source_publisher.publish(source)
    play_until(lambda: feed.statuses.get_latest().get("code") == "frozen_camera", "a warning")

    graph.create_publisher(IdsList, "/humans/bodies/tracked", matched=False)
    play_until(lambda: not graph.node.count_publishers("/humans/bodies/id_1/roi"), "it to yield")
    assert node.stop() == 0 and "Traceback" not in node.log


def test_distance_from_depth_and_a_field_of_view(graph):
    fov_deg = math.degrees(2 * math.atan(WIDTH / 2 / FOCAL_PX))
    node = graph.start(
        "skeleton_node", horizontal_fov_deg=fov_deg, depth_topic="depth", camera_info_topic="info"
    )
    attention = graph.listen(PersonAttentionArray, "attention")
    uncalibrated = CameraInfo(header=make_header(0, "optical"), width=WIDTH, height=HEIGHT)
    graph.create_publisher(CameraInfo, "info").publish(uncalibrated)
    depth_publisher = graph.create_publisher(Image, "depth")
    feed = Feed.from_skeletons(graph, STILL[0], batch=5)
    # Nearer than the body's size suggests, as a child would be.
    millimetres = np.full((HEIGHT // 4, WIDTH // 4), 2000, np.uint16)
    depth = Image(height=HEIGHT // 4, width=WIDTH // 4, encoding="16UC1", step=WIDTH // 2)
    depth.data = array.array("B", millimetres.tobytes())

    def publish_with_depth(frame):
        depth.header = feed.make_header(frame.time, "optical")
        depth_publisher.publish(depth)
        feed.sensor.publish(frame)

    assert get_labels(feed.play(WAVE, publish_with_depth)) == ["wave_hands"]
    (entry,) = attention[-1].people
    assert entry.bearing == pytest.approx(BEARING, abs=0.04)
    assert entry.distance == pytest.approx(2.1 / math.cos(BEARING), abs=0.15)
    graph.wait_until(lambda: feed.play(STILL[:5]) or "No input on /depth" in node.log, "a warning")
