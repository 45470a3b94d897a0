"""Prints the CPU seconds that one of MediaPipe's own pipelines takes on some videos.

python mediapipe_peer.py pose|holistic STEP VIDEO...

Every STEP-th frame is processed. MediaPipe needs older libraries than this project, so
`video_speed` runs this script in another environment.
"""

import sys
import time
from itertools import count

import cv2
from mediapipe.python.solutions.holistic import Holistic
from mediapipe.python.solutions.pose import Pose


def main(pipeline_name: str, step: str, *paths: str) -> None:
    """Time decoding and the pipeline, with its default settings, but not its loading."""
    cpu_s = 0.0
    for path in paths:
        with {"pose": Pose, "holistic": Holistic}[pipeline_name]() as pipeline:
            pipeline.process(cv2.VideoCapture(path).read()[1])  # This loads the networks.
            video = cv2.VideoCapture(path)
            indices = count()
            start_s = time.process_time()
            while video.grab():
                if next(indices) % int(step) == 0:
                    pipeline.process(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB))
            cpu_s += time.process_time() - start_s
    print(cpu_s)


if __name__ == "__main__":
    main(*sys.argv[1:])
