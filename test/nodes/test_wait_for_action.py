"""The action server, directly and through the py_trees example in docs/behavior_trees.md."""

import math
import re
from pathlib import Path

import py_trees
import pytest
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rosgraph_msgs.msg import Clock

from actrec_ros.action import WaitForAction
from actrec_ros.msg import PersonAttentionArray
from test.nodes.feeding import (
    FACING_AWAY,
    FACING_SENSOR,
    Feed,
    generate_motion,
    get_labels,
    make_skeleton_frames,
)

ACTION_NAME = "/skeleton_node/wait_for_action"
STILL = make_skeleton_frames(generate_motion())[:5]
# Person 1 waves with their back turned, and person 2 then waves at the sensor.
TWO_WAVES = make_skeleton_frames(
    generate_motion("wave_hands", 9.0, position=FACING_AWAY),
    generate_motion(2.0, "wave_hands", position=FACING_SENSOR),
)


class Goal:
    def __init__(self, graph, client, **fields):
        self.feedback = []
        self._graph = graph
        future = graph.call_in_executor(
            client.send_goal_async, WaitForAction.Goal(**fields), self.feedback.append
        )
        self.handle = graph.wait_for_future(future, "the goal to be accepted")
        self.future = graph.call_in_executor(self.handle.get_result_async)

    def wait_for_result(self):
        response = self._graph.wait_for_future(self.future, "the result")
        return response.status, response.result


def connect_client(graph):
    """Return a function that sends a goal."""
    client = graph.call_in_executor(ActionClient, graph.node, WaitForAction, ACTION_NAME)
    graph.wait_until(client.server_is_ready, ACTION_NAME)
    return lambda **fields: Goal(graph, client, **fields)


def test_concurrent_goals_get_their_own_events_and_can_be_cancelled(feed):
    send_goal = connect_client(feed.graph)
    attention = feed.graph.listen(PersonAttentionArray, "attention")
    feed.play(STILL)
    goals = [
        send_goal(labels=["jump", "Wave Hands"], timeout_s=500.0),
        send_goal(labels=["wave_hands"], person_id="2"),
        send_goal(require_attention=True),
    ]
    jump_goal = send_goal(labels=["jump"])
    first, second = feed.play(TWO_WAVES)
    for goal, expected in zip(goals, (first, second, second), strict=True):
        status, result = goal.wait_for_result()
        assert (status, result.success) == (GoalStatus.STATUS_SUCCEEDED, True)
        assert result.action == expected
    assert (first.person_id, second.person_id) == ("1", "2")
    away, facing = next(message.people for message in reversed(attention) if message.people)
    assert (away.has_attending, away.attending, facing.attending) == (True, False, True)
    assert facing.distance == pytest.approx(2.6, abs=0.2) and not facing.has_bounding_box

    assert not jump_goal.future.done()
    assert math.isinf(jump_goal.feedback[0].feedback.remaining_s)
    feed.graph.call_in_executor(jump_goal.handle.cancel_goal_async)
    status, result = jump_goal.wait_for_result()
    assert (status, result.success) == (GoalStatus.STATUS_CANCELED, False)


def test_require_attention_holds_back_only_the_signals_of_someone_who_faces_away(feed):
    crouch = make_skeleton_frames(generate_motion("crouch", position=FACING_AWAY))
    assert feed.graph.set_parameter("/skeleton_node", "require_attention", True).successful
    try:
        assert [label.person_id for label in feed.play(TWO_WAVES)] == ["2"]
        assert get_labels(feed.play(crouch)) == ["crouch"]
    finally:
        feed.graph.set_parameter("/skeleton_node", "require_attention", False)


def test_an_impossible_goal_is_aborted_with_the_cause(feed):
    send_goal = connect_client(feed.graph)
    for fields, cause in (
        ({"labels": ["moonwalk"]}, "has no 'moonwalk'"),
        ({"timeout_s": math.nan}, "timeout_s is nan"),
        ({"timeout_s": 2.0}, "No input on /body_tracking_data"),
    ):
        status, result = send_goal(**fields).wait_for_result()
        assert (status, result.success) == (GoalStatus.STATUS_ABORTED, False)
        assert cause in result.message


def test_the_documented_py_trees_leaf(feed):
    page = (Path(__file__).parents[2] / "docs/behavior_trees.md").read_text()
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], namespace)
    statuses = py_trees.common.Status

    def tick_until_finished(frames, **fields):
        leaf = feed.graph.call_in_executor(
            namespace["WaitForActionLeaf"], "wait", feed.graph.node, ACTION_NAME, **fields
        )
        feed.play(STILL)
        feed.graph.wait_until(
            lambda: (
                feed.graph.call_in_executor(leaf.tick_once)
                or feed.play(STILL)
                or leaf.result_future
            )
        )
        feed.play(frames)

        def tick():
            feed.play(STILL)
            feed.graph.call_in_executor(leaf.tick_once)
            return leaf.status != statuses.RUNNING

        if leaf.status == statuses.RUNNING:
            feed.graph.wait_until(tick, "the leaf to finish")
        return leaf

    leaf = tick_until_finished(TWO_WAVES, labels=["wave_hands"], person_id="2")
    assert (leaf.status, leaf.action.person_id) == (statuses.SUCCESS, "2")
    leaf = tick_until_finished(STILL, labels=["jump"], timeout_s=0.5)
    assert leaf.status == statuses.FAILURE and "within 0.5 s" in leaf.feedback_message


def test_timeouts_follow_simulated_time_and_a_shutdown_aborts(graph):
    node = graph.start("skeleton_node", use_sim_time=True)
    feed = Feed.from_skeletons(graph)
    clock_publisher = graph.create_publisher(Clock, "/clock")
    send_goal = connect_client(graph)

    def set_clock(seconds):
        message = Clock()
        message.clock.sec = seconds
        clock_publisher.publish(message)
        feed.play(STILL)

    goal = send_goal(labels=["jump"], timeout_s=1000.0)
    endless_goal = send_goal(labels=["jump"])
    graph.wait_until(lambda: set_clock(5000) or goal.feedback, "feedback")
    feed.get_status()  # The first message on /clock is no elapsed time.
    graph.wait_until(lambda: set_clock(5999) or len(goal.feedback) > 1, "feedback")
    assert goal.feedback[-1].feedback.remaining_s == pytest.approx(1)
    graph.wait_until(lambda: set_clock(6001) or goal.future.done(), "the timeout")
    status, result = goal.wait_for_result()
    assert (status, result.success) == (GoalStatus.STATUS_SUCCEEDED, False)

    assert node.stop() == 0
    status, result = endless_goal.wait_for_result()
    assert status == GoalStatus.STATUS_ABORTED and "deactivated" in result.message
