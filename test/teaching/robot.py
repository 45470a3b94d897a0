"""A recogniser with a teacher, and generated motion to teach it."""

from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.motion_bank import SkeletonBank
from actrec_ros.runtime.registry import skeleton_recognizer
from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.motion_generator import apply_motion
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import mirror_joint_name
from actrec_ros.teaching.take import SkeletonTake
from actrec_ros.teaching.teacher import Teacher

FPS = 15
NEW_MOTION = "picking_up"
ONE_HANDED_MOTION = "drinking"
REST = ""


class SparseBank(SkeletonBank):
    def iter_negatives(self, dimensions):
        return islice(super().iter_negatives(dimensions), 40)

    def count_rate_samples(self):
        return 10

    def iter_examples(self, dimensions, action):
        return islice(super().iter_examples(dimensions, action), 6)


@cache
def load_shipped(dimensions=3):
    return load_model("default", "skeleton", dimensions)


@cache
def generate_motion(name, seed=3):
    """Return one action between two rests."""
    actor = Actor(np.random.default_rng(seed))
    actor.wait(0.7)
    if name:
        apply_motion(actor, name, "right")
    actor.wait(0.8)
    return actor.build_performance(FPS).motion


def generate_frames(name, repetitions=1, with_bystander=False):
    motion = generate_motion(name)
    points = np.concatenate([motion.points] * repetitions)[:, None]
    if with_bystander:
        bystander = np.resize(generate_motion(REST).points, points.shape)
        points = np.concatenate([bystander + np.array([2.0, 0, 0]), points], axis=1)
    people = ("other", "teacher")[-points.shape[1] :]
    points = np.random.default_rng(repetitions).normal(points, 0.003)
    return [
        SkeletonFrame(index / FPS, people, motion.joints, frame_points)
        for index, frame_points in enumerate(points)
    ]


def mirror_frames(frames):
    joints = frames[0].joints
    order = [joints.index(mirror_joint_name(joint)) for joint in joints]
    return [replace(frame, points=frame.points[:, order] * (1, -1, 1)) for frame in frames]


def recognize_frames(model, frames):
    recognizer = skeleton_recognizer(model)
    return [event.action for frame in frames for event in recognizer.update(frame)]


def recognize_motion(model, name):
    return recognize_frames(model, generate_frames(name))


class Robot:
    """A recogniser and its teacher, as a node holds them."""

    def __init__(self, directory, base=None):
        self.base = base or load_shipped()
        self.recognizer = skeleton_recognizer(self.base)
        self.teacher = Teacher(directory, SkeletonTake)
        self.teacher.load([self.base])
        self.time = 0.0

    @property
    def model(self):
        return self.teacher.model

    def show(self, frames):
        for frame in frames:
            self.time += 1 / FPS
            stamped = replace(frame, time=self.time)
            self.recognizer.update(stamped)
            self.teacher.record(stamped, self.recognizer)

    def teach(self, name, frames, repetitions=1, person=""):
        self.teacher.start(name, person)
        self.show(frames)
        return self.teacher.finish(repetitions)
