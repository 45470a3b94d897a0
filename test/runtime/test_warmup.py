import subprocess
import sys

import pytest

# Run in a new process, where no other test has loaded a kernel yet.
SCRIPT = """
import dataclasses, gc, sys
from numba.core.dispatcher import Dispatcher
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import create_recognizer
from actrec_ros.runtime.warmup import warm_up

def list_loaded_kernels():
    return {
        (kernel.py_func.__name__, str(signature))
        for kernel in gc.get_objects()
        if isinstance(kernel, Dispatcher)
        and kernel.py_func.__module__.startswith("actrec_ros.")
        and not kernel.py_func.__module__.startswith("actrec_ros.simulation")
        for signature in kernel.signatures
    }

model = load_model("default", sys.argv[1])
if sys.argv[1] == "skeleton":
    warm_up(model)
    assert "actrec_ros.simulation" not in sys.modules

from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.volume.people.finder import PeopleFinder

scene = DemoScene()
finder = None
frames = scene.generate_skeleton_frames()
if sys.argv[1] == "volume":
    finder = PeopleFinder(scene.rig, backgrounds=scene.renderer.backgrounds)
    frames = scene.generate_camera_frames(15.0, True)
    warm_up(model, finder)
expected = list_loaded_kernels()
recognizer = create_recognizer(model, finder)
assert expected and any(recognizer.update(frame) for frame in frames)
if sys.argv[1] == "skeleton":  # The node changes its model when the input turns out to be 2D.
    recognizer = create_recognizer(load_model("default", "skeleton", 2))
    for frame in scene.generate_skeleton_frames():
        points = frame.points[..., 1:] * -200 + 900
        points[0, frame.joints.index("left_hip")] = float("nan")
        recognizer.update(dataclasses.replace(frame, points=points, up=None))
assert list_loaded_kernels() == expected, list_loaded_kernels() - expected
"""


@pytest.mark.parametrize("source", ["skeleton", "volume"])
def test_no_kernel_is_left_for_the_first_action_to_load(source):
    result = subprocess.run([sys.executable, "-c", SCRIPT, source], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
