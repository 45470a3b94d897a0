"""Real clips as images, altered in the ways that users' cameras differ, and their skeletons."""

import cv2
import numpy as np

from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.pose.networks import load_shared_networks
from actrec_ros.pose.tracker import PoseTracker
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import skeleton_recognizer

FPS = 25
WAVE = "weizmann/clips/042.mp4"  # with the right hand
WALKS = ("weizmann/clips/036.mp4", "weizmann/clips/037.mp4")  # leftwards and rightwards
FALL = "le2i/clips/001.mp4"  # from 1.9 to 3.2 s
DESK_STOP = "tv_gestures_dev/recordings/0273.mp4"  # with the right hand, at 15 fps


def read_images(path):
    return list(VideoReader(path).read_images())


def create_tracker():
    return PoseTracker(load_shared_networks(None))


def track_skeletons(images, fps=FPS, tracker=None):
    tracker = tracker or create_tracker()
    return [
        tracker.track(image, index / fps)
        for index, image in enumerate(images)
        if tracker.is_due(index / fps)
    ]


def recognize_actions(frames):
    recognizer = skeleton_recognizer(load_model("default", "skeleton", dimensions=2))
    return [event.action for frame in frames for event in recognizer.update(frame)]


def collect_ids(frames):
    return {person for frame in frames for person in frame.people}


def compute_fraction_with(person_count, frames):
    return np.mean([len(frame.people) == person_count for frame in frames])


def get_problem_codes(tracker):
    return [problem.code for problem in tracker.get_problems()]


def get_joint(frames, name, person="1"):
    """Return the `(frames, 2)` pixels of a joint, in the frames that have `person`."""
    return np.array(
        [
            frame.points[frame.people.index(person), frame.joints.index(name)]
            for frame in frames
            if person in frame.people
        ]
    )


def warp_image(image, matrix):
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def simulate_shaking(images, seed=0):
    """Return the images of a camera that pans, bounces, rolls and vibrates."""
    random = np.random.default_rng(seed)
    shaken = []
    for index, image in enumerate(images):
        height, width = image.shape[:2]
        phases = np.sin(2 * np.pi * index / FPS * np.array([0.4, 1.3, 0.7]))
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 3 * phases[2], 1)
        matrix[:, 2] += (phases[:2] * (0.2, 0.07) + random.normal(0, 0.005, 2)) * height
        shaken.append(warp_image(image, matrix))
    return shaken


def add_noise(images, seed=0):
    random = np.random.default_rng(seed)
    noise = random.normal(0, 3, (5, *images[0].shape))
    return [
        (image + noise[index % len(noise)]).clip(0, 255).astype(np.uint8)
        for index, image in enumerate(images)
    ]
