import itertools
import sys
from dataclasses import replace
from typing import NamedTuple

import pytest

from actrec_ros.core.events import Event
from actrec_ros.core.states import PersonState, Posture, Ray
from actrec_ros.msg import (
    ActionLabel,
    ActionLabelArray,
    Incident,
    PersonAttentionArray,
    PersonStateArray,
)
from actrec_ros.nodes.outputs.label_messages import get_coordinates, make_header, make_label_message
from actrec_ros.nodes.outputs.state_messages import StateMessageBuilder
from actrec_ros.srv import ListActions
from test import standins
from test.nodes.feeding import StatusListener, get_labels

# The robot stands at (2, 0) in the room, and faces +y.
STATIC_TF_PROGRAM = """
import rclpy
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage
rclpy.init()
node = rclpy.create_node("mount")
link = TransformStamped(child_frame_id="robot")
link.header.frame_id = "room"
link.transform.translation.x = 2.0
link.transform.rotation.z = link.transform.rotation.w = 0.5**0.5
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_publisher(TFMessage, "/tf_static", latched).publish(TFMessage(transforms=[link]))
rclpy.spin(node)
"""


class StampedTime(NamedTuple):
    time: float
    stamp_ns: int


class RecognizerTopics:
    """Publishes what a recogniser's node would, for people who stand still at `positions`."""

    def __init__(self, graph, source, frame_id, positions, origin_s=1000):
        self._source = source
        self._frame_id = frame_id
        self._positions = positions
        self._origin_s = origin_s
        self._attention = graph.create_publisher(PersonAttentionArray, f"{source}/attention")
        self._actions = graph.create_publisher(ActionLabel, f"{source}/actions")
        self._current = graph.create_publisher(ActionLabelArray, f"{source}/current_actions")
        self._people = graph.create_publisher(PersonStateArray, f"{source}/people")

    def publish_states(self, time, posture=Posture.STANDING, **fields):
        frame = self._make_frame(time)
        states = [
            PersonState(time, person, posture, 0, position=position, **fields)
            for person, position in self._positions.items()
        ]
        header = make_header(frame.stamp_ns, self._frame_id)
        self._attention.publish(StateMessageBuilder().build_attention(states, frame, header))
        self._people.publish(StateMessageBuilder().build_people(states, frame, header))
        labels = [self._make_label(time, person, "idle", 0) for person in self._positions]
        self._current.publish(ActionLabelArray(header=header, actions=labels))

    def publish_event(self, time, person, action, event_id, confidence=0.95):
        self._actions.publish(self._make_label(time, person, action, event_id, confidence))

    def _make_frame(self, time):
        return StampedTime(time, round((self._origin_s + time) * 1e9))

    def _make_label(self, time, person, action, event_id, confidence=0.95):
        event = Event(time, person, action, confidence, time - 0.5, time, event_id)
        event = replace(event, position=self._positions[person])
        return make_label_message(event, self._make_frame(time), self._frame_id, self._source)


def test_a_robot_and_a_room_are_fused_into_one_stream(graph, monkeypatch):
    standins.use_in_children(monkeypatch, "tf2_msgs")
    graph.run(sys.executable, "-c", STATIC_TF_PROGRAM)
    node = graph.start("fusion_node")
    robot = RecognizerTopics(graph, "skeleton", "robot", {"17": (1.0, 0.0, 0.9)})
    room = RecognizerTopics(graph, "volume", "room", {"1": (1.0, 0.0, 0.9), "2": (2.1, 1.0, 0.9)})
    actions = graph.listen(ActionLabel, "actions")
    people = graph.listen(PersonStateArray, "people")
    attention = graph.listen(PersonAttentionArray, "attention")
    statuses = StatusListener(graph)

    def publish_until_pointing():
        room.publish_states(0)
        ray = Ray((1.0, 0.0, 1.4), (1.0, 0.0, 0.0))
        robot.publish_states(0, pointing=ray, attending=True, attending_since=0)
        fused = people[-1].people if people and len(people[-1].people) == 2 else []
        has_attention = attention and any(entry.attending for entry in attention[-1].people)
        return has_attention and next((person for person in fused if person.pointing), None)

    person = graph.wait_until(publish_until_pointing, "the robot's person in the room's frame")
    assert get_coordinates(person.position) == pytest.approx((2.1, 1.0, 0.9))
    assert get_coordinates(person.pointing_direction) == pytest.approx((0, 1, 0), abs=1e-6)
    attending_ids = [entry.person_id for entry in attention[-1].people if entry.attending]
    assert attending_ids == [person.person_id]

    robot.publish_event(0.2, "17", "wave_hands", 1)
    graph.wait_until(lambda: actions)
    room.publish_event(0.4, "2", "wave_hands", 1)
    room.publish_event(0.4, "1", "wave_hands", 2)
    graph.wait_until(lambda: len(actions) > 1)
    assert [(label.person_id == person.person_id, label.source) for label in actions] == [
        (True, "skeleton"),
        (False, "volume"),
    ]

    def publish_until_timeout():
        room.publish_states(0.5)
        return "No input on /skeleton" in statuses.get_latest("skeleton").get("message", "")

    graph.wait_until(publish_until_timeout, "the stopped recogniser to be named")
    room.publish_event(0.6, "2", "sit_down", 3)
    graph.wait_until(lambda: len(actions) > 2)
    assert (actions[2].label, actions[2].person_id) == ("sit_down", person.person_id)
    assert node.stop() == 0


def test_a_clock_that_is_behind_is_reported_and_doubles_nothing(graph):
    lag_s = 3
    requests = []

    def list_actions(request, response):
        requests.append(request)
        response.actions = ["fall", "wave_hands"]
        return response

    # The peer node publishes for both recognisers, so it is asked for their actions.
    graph.node.create_service(ListActions, "~/teach/list", list_actions)
    node = graph.start("fusion_node")
    position = (1.0, 0.0, 0.9)
    tracker = RecognizerTopics(graph, "skeleton", "room", {"17": position}, 1000 - lag_s)
    cameras = RecognizerTopics(graph, "volume", "room", {"1": position})
    actions = graph.listen(ActionLabel, "actions")
    people = graph.listen(PersonStateArray, "people")
    incidents = graph.listen(Incident, "incidents")
    statuses = StatusListener(graph)
    times = (index * 0.02 for index in itertools.count())

    def publish_until(condition, posture):
        def publish_frame():
            time = next(times)
            cameras.publish_states(time, posture)
            tracker.publish_states(time, posture)
            return condition(time)

        graph.wait_until(publish_frame)

    publish_until(lambda _: statuses.get_latest().get("code") == "clock_offset", Posture.STANDING)
    assert f"skeleton recogniser's stamps are {lag_s}." in node.log and requests
    fall_time = next(times)
    tracker.publish_event(fall_time, "17", "fall", 1)
    cameras.publish_event(fall_time, "1", "fall", 1)
    publish_until(lambda time: incidents and time > fall_time + 2, Posture.LYING)
    assert get_labels(actions) == ["fall"]
    assert actions[0].header.stamp.sec == pytest.approx(1000 + fall_time, abs=1.5)
    assert [(incident.state, incident.person_id) for incident in incidents] == [
        ("fallen", actions[0].person_id)
    ]
    assert len(people[-1].people) == 1
