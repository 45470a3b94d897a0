import sys

import pytest
from rclpy.validate_full_topic_name import validate_full_topic_name
from std_msgs.msg import Header

from actrec_ros.core.events import Event, Side
from actrec_ros.nodes.outputs.hri_output import HriOutput, get_body_topic
from test import standins
from test.nodes.feeding import Feed, generate_motion, make_skeleton_frames

BODY = "/humans/bodies/id_1"
STILL = make_skeleton_frames(generate_motion())
# In another process, because this one can load only one of the two layouts of `Gesture`.
LISTENER_PROGRAM = f"""
import rclpy
from hri_msgs.msg import BodyPosture, Gesture
rclpy.init()
node = rclpy.create_node("listener")
def print_gesture(message):
    print("gesture", message.gesture, getattr(message, "handedness", "absent"), flush=True)
def print_posture(message):
    print("posture", message.posture, flush=True)
node.create_subscription(Gesture, "{BODY}/gesture", print_gesture, 99)
node.create_subscription(BodyPosture, "{BODY}/posture", print_posture, 99)
node.create_publisher(Gesture, "/humans/bodies/id_2/gesture", 1)
print("listening", flush=True)
rclpy.spin(node)
"""


@pytest.mark.parametrize(("layout", "hand"), [("hri_msgs", 0), ("hri_msgs.humble", "absent")])
def test_gesture_and_posture_in_both_layouts(graph, monkeypatch, layout, hand):
    standins.use_in_children(monkeypatch, layout)
    listener = graph.run(sys.executable, "-c", LISTENER_PROGRAM)
    graph.start("skeleton_node")
    listener.wait_for_log("listening")
    feed = Feed.from_skeletons(graph)

    def get_publishers(person, name):
        infos = graph.node.get_publishers_info_by_topic(get_body_topic(person, name))
        return {info.node_name for info in infos}

    graph.wait_until(
        lambda: feed.play(STILL) or f"gesture 0 {hand}" in listener.log, "the first gesture"
    )
    graph.wait_until(lambda: feed.play(STILL) or "posture 1" in listener.log, "the first posture")
    feed.play(make_skeleton_frames(generate_motion("wave_hands")))
    listener.wait_for_log("gesture 6")
    feed.play(make_skeleton_frames(generate_motion("sit_down")))
    listener.wait_for_log("posture 2")
    assert not graph.node.count_publishers("/humans/bodies/tracked")

    # The listener publishes person 2's gestures, so the node leaves that topic to it.
    pair = make_skeleton_frames(generate_motion(), generate_motion(position=(3, 0)))
    graph.wait_until(lambda: feed.play(pair) or get_publishers("2", "posture"), "a publisher")
    assert get_publishers("2", "gesture") == {"listener"}
    graph.wait_until(lambda: not get_publishers("1", "gesture"), "the publisher's removal")


def test_signals_become_their_gestures(graph, monkeypatch):
    standins.use(monkeypatch, "hri_msgs")
    from hri_msgs.msg import Gesture

    output = HriOutput(graph.node, yields_to_others=False)
    output.update_bodies(["1"])
    output.update_bodies(["1"])
    gestures = graph.listen(Gesture, f"{BODY}/gesture")
    expected = {
        ("raise_hand", Side.RIGHT): (Gesture.RIGHT_HAND_RAISED, Gesture.RIGHT),
        ("stop", Side.BOTH): (Gesture.OPEN_PALM, Gesture.INDEPENDENT),
        ("thumbs_up", Side.LEFT): (Gesture.THUMB_UP, Gesture.LEFT),
        ("thumbs_down", Side.RIGHT): (Gesture.THUMB_DOWN, Gesture.RIGHT),
        ("kick", Side.LEFT): (Gesture.OTHER, Gesture.INDEPENDENT),
    }
    events = [Event(0, "1", action, 1, 0, 0, side=side) for action, side in expected]
    graph.wait_until(lambda: output.publish_gestures(Header(), events) or len(gestures) >= 10)
    assert {(message.gesture, message.handedness) for message in gestures} == set(expected.values())


def test_every_id_has_a_valid_and_distinct_topic():
    people = ["abcde", "7", "a_b", "a__b", "a/b", "../x", "é", "", "{node}", "~", "a b", "x" * 500]
    topics = [get_body_topic(person, "gesture") for person in people]
    assert all(validate_full_topic_name(topic) and topic.count("/") == 4 for topic in topics)
    assert len(set(topics)) == len(people)
    assert topics[0] == "/humans/bodies/abcde/gesture"
