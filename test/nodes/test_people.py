import dataclasses

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, Twist, Vector3Stamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from actrec_ros.api import open_model, skeleton_recognizer
from actrec_ros.core.events import Event
from actrec_ros.core.states import PersonState, Posture, Ray
from actrec_ros.msg import ActionLabel, Incident, PersonStateArray
from actrec_ros.msg import PersonState as StateMessage
from actrec_ros.nodes.outputs.label_messages import get_coordinates, make_header
from actrec_ros.nodes.outputs.markers import DisplayedPerson, make_skeleton_markers
from actrec_ros.nodes.outputs.state_messages import (
    StateMessageBuilder,
    add_attention,
    read_states,
)
from actrec_ros.runtime.incidents import IncidentState
from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.falls import generate_descent
from actrec_ros.simulation.pointing import perform_point
from test.nodes.feeding import (
    FACING_AWAY,
    FACING_SENSOR,
    Feed,
    generate_motion,
    get_labels,
    make_skeleton_frames,
)

STILL = make_skeleton_frames(generate_motion())
FRAME = dataclasses.replace(STILL[0], time=2.0, stamp_ns=7 * 10**9)
RAY_3D = Ray((0.0, 0.0, 1.5), (0.8, 0.0, -0.6), (2.0, 0.0, 0.0))
RAY_2D = Ray((300.0, 200.0), (1.0, 0.0))
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def generate_pointing(elevation):
    actor = Actor(np.random.default_rng(5), FACING_SENSOR)
    actor.wait(1.5)
    perform_point(actor, "right", elevation, 30)
    actor.wait(1.0)
    return make_skeleton_frames(actor.build_performance(30.0).motion)


def hold_frame(frame, duration_s):
    return [dataclasses.replace(frame, time=index / 30) for index in range(round(30 * duration_s))]


def test_the_ray_does_not_follow_an_arm_that_is_lowered():
    recognizer = skeleton_recognizer(open_model("default"))
    heights = []
    for frame in generate_pointing(0):
        recognizer.update(frame)
        heights += [state.pointing.direction[2] for state in recognizer.states() if state.pointing]
    assert len(heights) > 10 and min(heights) > -0.35


def test_states_survive_a_round_trip_through_their_messages():
    from_one_camera = PersonState(
        *(2.0, "d", Posture.STANDING, 1.0),
        position=(0.5, 0.0, 3.0),
        pointing=RAY_2D,
        attending=False,
        attending_since=1.5,
        head_yaw=-0.5,
        bounding_box=(1, 2, 3, 4),
        bearing=0.25,
        distance=3.0,
        position_std=0.125,
    )
    states = [
        PersonState(2.0, "a", Posture.UNKNOWN, 2.0),
        PersonState(2.0, "b", Posture.LYING, 0.5, True, 0.25, (1, 2, 3), (0, 1, 0), RAY_3D),
        PersonState(2.0, "c", Posture.SITTING, 1.0, pointing=RAY_2D),
        from_one_camera,
    ]
    builder = StateMessageBuilder()
    header = make_header(FRAME.stamp_ns, "room")
    for expected in (states, states[::-1], states[:1]):  # A reused entry keeps no old field.
        people, attention = (
            deserialize_message(serialize_message(message), type(message))
            for build in (builder.build_people, builder.build_attention)
            for message in [build(expected, FRAME, header)]
        )
        pairs = zip(read_states(people, 5 * 10**9), attention.people, strict=True)
        assert [add_attention(state, entry, 5 * 10**9) for state, entry in pairs] == expected
    assert all(getattr(StateMessage, f"POSTURE_{posture.name}") == posture for posture in Posture)
    assert all(getattr(Incident, f"STATE_{state.name}") == state for state in IncidentState)


@pytest.mark.parametrize("ray", [RAY_3D, RAY_2D])
def test_rviz_is_given_the_posture_and_the_ray(ray):
    pixels = FRAME.points[..., 1:] * (200, -200) + 500
    frame = FRAME if ray is RAY_3D else dataclasses.replace(FRAME, points=pixels)
    state = PersonState(2.0, "1", Posture.SITTING, 0.0, pointing=ray)
    person = DisplayedPerson(Event(2, "1", "point", 1, 1, 2), state)
    *bones, label, arrow = make_skeleton_markers(frame, [person])
    assert label.text == "1: point 100%\nsitting" and 0 < label.scale.x < label.scale.z
    start, end = map(get_coordinates, arrow.points)
    if ray is RAY_3D:
        assert (start, end) == (ray.origin, ray.target)
    else:
        assert np.subtract(end, start) == pytest.approx((2, 0, 0))
        assert start[2] == bones[0].points[0].z


def test_the_example_greets_ignores_stops_and_follows_pointing(graph):
    graph.start("answer_wave", ready=None)
    graph.start("skeleton_node", up="z")
    speech = graph.listen(String, "speech")
    look_at = graph.listen(PointStamped, "look_at")
    look_along = graph.listen(Vector3Stamped, "look_along")
    velocities = graph.listen(Twist, "cmd_vel")
    people = graph.listen(PersonStateArray, "people")
    markers = graph.listen(MarkerArray, "markers")
    feed = Feed.from_skeletons(graph, batch=15)
    wave = make_skeleton_frames(generate_motion("wave_hands", position=FACING_SENSOR))
    graph.wait_until(lambda: feed.play(wave) and speech and look_at, "the nodes to connect")
    assert speech[0].data == "Hello, person 1!"
    assert look_at[0].point in [label.position for label in feed.actions]
    (person,) = people[-1].people
    assert (person.person_id, person.posture) == ("1", StateMessage.POSTURE_STANDING)
    assert get_coordinates(person.position)[:2] == pytest.approx(FACING_SENSOR, abs=0.3)
    assert people[-1].header == feed.states[-1].header and not person.pointing

    assert get_labels(feed.play(generate_pointing(-15))) == ["point"]
    targets = graph.wait_until(lambda: [look.point for look in look_at if abs(look.point.z) < 0.15])
    assert 3 < np.hypot(targets[0].x - FACING_SENSOR[0], targets[0].y) < 8
    assert any(marker.ns == "pointing" for array in markers for marker in array.markers)
    look_along.clear()
    assert get_labels(feed.play(generate_pointing(12))) == ["point"]
    graph.wait_until(lambda: any(look.vector.z > 0.1 for look in look_along), "a look upwards")

    speech.clear()
    feed.time += 100
    wave_away = make_skeleton_frames(generate_motion("wave_hands", position=FACING_AWAY))
    assert get_labels(feed.play(wave_away)) == ["wave_hands"]
    action_publisher = graph.create_publisher(ActionLabel, "actions")
    graph.wait_until(lambda: action_publisher.publish(ActionLabel(label="stop")) or speech)
    assert speech[0].data == "Stopping." and graph.wait_until(lambda: velocities)[0] == Twist()


def test_an_incident_from_the_fall_to_the_recovery(graph, tmp_path):
    zones = tmp_path / "zones.yaml"
    zones.write_text("hall: {floor: [[-9, -9], [9, -9], [9, 9], [-9, 9]], lying_expected: false}")
    graph.start("answer_wave", ready=None)
    node = graph.start(
        "skeleton_node", up="z", zones_file=zones, still_down_timeout_s=8, actions="wave_hands"
    )
    speech = graph.listen(String, "speech")
    people = graph.listen(PersonStateArray, "people")
    incidents = graph.listen(Incident, "incidents")
    feed = Feed.from_skeletons(graph)
    fall = make_skeleton_frames(generate_descent("trip").motion)

    def wait_for_state(state):
        graph.wait_until(lambda: incidents and incidents[-1].state == state, state)
        return incidents[-1]

    assert not feed.play(fall)  # The parameter `actions` hides the event, but not the incident.
    fallen = wait_for_state("fallen")
    assert (fallen.person_id, fallen.zone, fallen.has_position) == ("1", "hall", True)
    (person,) = people[-1].people
    assert person.posture == StateMessage.POSTURE_LYING
    assert 2 < feed.time - feed.to_seconds(person.posture_since) < 7

    feed.play(hold_frame(dataclasses.replace(fall[-1], people=("2",)), 8))
    still_down = wait_for_state("still_down")
    assert (still_down.person_id, still_down.since) == ("2", fallen.since)
    elapsed_s = feed.to_seconds(still_down.header.stamp) - feed.to_seconds(fallen.since)
    assert elapsed_s == pytest.approx(8, abs=0.2)
    graph.wait_until(lambda: speech and speech[-1].data == "Help! Person 2 has fallen.", "a call")
    late_incidents = graph.listen(Incident, "incidents", LATCHED)
    assert graph.wait_until(lambda: late_incidents)[0].state in ("still_down", "lost")

    wait_for_state("lost")  # because the input has stopped
    offset = (fall[-1].points - fall[0].points)[0, 0] * (1, 1, 0)
    standing = dataclasses.replace(fall[0], people=("2",), points=fall[0].points + offset)
    feed.play(hold_frame(standing, 4))
    wait_for_state("recovered")
    graph.wait_until(lambda: speech[-1].data.startswith("Cancel the call."), "a cancellation")
    assert sum("Help" in line.data for line in speech) == 1
    assert {incident.incident_id for incident in incidents} == {fallen.incident_id}
    late_incidents = graph.listen(Incident, "incidents", LATCHED)
    assert graph.wait_until(lambda: late_incidents)[0].state == "recovered"
    assert node.stop() == 0
