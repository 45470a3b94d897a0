"""Scenes to send to a node, and a sender that is paced by the node's output."""

import dataclasses
from functools import cache
from itertools import islice

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray

from actrec_ros.msg import ActionLabel, ActionLabelArray
from actrec_ros.nodes.outputs.label_messages import make_header, to_seconds
from actrec_ros.nodes.tools.replay import RigPublisher, SkeletonPublisher
from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.motion_generator import apply_motion
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.skeleton.frames import SkeletonFrame

CAMERA_FPS = 15
# The actor faces +x, so from these positions they face the sensor at the origin, or face away.
FACING_SENSOR = (-2.5, 0.0)
FACING_AWAY = (2.5, 0.0)


@cache
def generate_motion(*script, position=(0.5, 0.5)):
    """Return one person's motion at 30 Hz: actions with the right side, or seconds of rest."""
    # These tests are about the nodes, so the seeds are chosen for unambiguous performances.
    seed = 6 if "wave_hands" in script else 3
    actor = Actor(np.random.default_rng(seed), position)
    for step in (1.0, *script):
        if isinstance(step, str):
            apply_motion(actor, step, "right")
        actor.wait(1.2 if isinstance(step, str) else step)
    return actor.build_performance(30.0).motion


def make_skeleton_frames(*motions):
    """Return the frames of people 1, 2 and so on, for the duration of the shortest motion."""
    people = tuple(str(number) for number in range(1, len(motions) + 1))
    bodies = zip(*(motion.points for motion in motions), strict=False)
    return [
        SkeletonFrame(index / 30, people, motions[0].joints, np.array(points), frame_id="room")
        for index, points in enumerate(bodies)
    ]


def make_renderer(motion, rig=None):
    return Renderer({"1": motion}, rig or get_default_rig())


def render_masks(motion):
    renderer = make_renderer(motion)
    return list(renderer.render_masks(renderer.get_frame_times(CAMERA_FPS)))


def get_labels(messages):
    return [message.label for message in messages]


class StatusListener:
    """Collects `/diagnostics`."""

    def __init__(self, graph):
        self._graph = graph
        self._reports = graph.listen(DiagnosticArray, "/diagnostics")

    def get_latest(self, name="input"):
        """Return the message and values of the last status of this name; empty if none."""
        for report in reversed(self._reports):
            for status in report.status:
                if status.name.endswith(f": {name}"):
                    values = {pair.key: pair.value for pair in status.values}
                    return {"message": status.message, **values}
        return {}

    def wait_for_next(self, name="input"):
        """As `get_latest`, after the next report."""
        report_count = len(self._reports)
        self._graph.wait_until(lambda: len(self._reports) > report_count, "diagnostics")
        return self.get_latest(name)


class Feed:
    """A sensor, and the output of the node in the root namespace."""

    def __init__(self, graph, sensor, batch, lag_s=0.0):
        self.graph = graph
        self.sensor = sensor
        self.time = 0.0
        self.actions = graph.listen(ActionLabel, "actions")
        self.states = graph.listen(ActionLabelArray, "current_actions")
        self.statuses = StatusListener(graph)
        self._batch_size = batch
        self._lag_s = lag_s
        sensor.origin_ns = 1000 * 10**9
        assert not sensor.wait_for_subscribers(60)

    @classmethod
    def from_skeletons(cls, graph, sample=None, batch=80):
        sample = sample or make_skeleton_frames(generate_motion())[0]
        return cls(graph, SkeletonPublisher(graph.node, sample), batch)

    @classmethod
    def from_cameras(cls, graph, rig=None):
        return cls(graph, RigPublisher(graph.node, rig or get_default_rig()), 15, lag_s=0.5)

    def send(self, frames, publish=None):
        """Send frames with their own times, and return the labels that they cause."""
        action_count = len(self.actions)
        frames = iter(frames)
        while batch := list(islice(frames, self._batch_size)):
            state_count = len(self.states)
            for frame in batch:
                (publish or self.sensor.publish)(frame)
            self._wait_for_frame(batch[-1].time, state_count)
        return self.actions[action_count:]

    def play(self, frames, publish=None):
        """As `send`, with the times shifted to follow those played before."""
        frames = [dataclasses.replace(frame, time=frame.time + self.time) for frame in frames]
        self.time = frames[-1].time + 0.04
        return self.send(frames, publish)

    def make_header(self, time, frame_id):
        return make_header(self.sensor.origin_ns + round(time * 1e9), frame_id)

    def to_seconds(self, stamp):
        return to_seconds(stamp, self.sensor.origin_ns)

    def get_status(self, name="input"):
        return self.statuses.wait_for_next(name)

    def _wait_for_frame(self, time, first_state_index):
        def has_arrived():
            states = self.states[first_state_index:]
            times = (self.to_seconds(state.header.stamp) for state in states)
            return any(abs(state_time - time) <= self._lag_s + 1e-6 for state_time in times)

        self.graph.wait_until(has_arrived, f"the frame at {time:.2f} s")
