"""Images stay on the cameras' computer, and only masks are sent to the recogniser's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from actrec_ros.geometry.rig import Rig
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.volume.frames import CameraFrames
from test.conftest import skip_or_fail
from test.nodes.feeding import generate_motion, make_renderer

FPS = 10


@pytest.fixture
def computers():
    """Two network namespaces that are connected by one veth pair, and to nothing else."""
    names = [f"actrec-{os.getpid()}-{role}" for role in ("cameras", "robot")]

    def run_ip(*words):
        return subprocess.run(["ip", *words], capture_output=True).returncode == 0

    try:
        if not (shutil.which("ip") and all(run_ip("netns", "add", name) for name in names)):
            skip_or_fail("root and iproute2, to make network namespaces")
        peer_arguments = ("peer", "name", "veth", "netns", names[1])
        assert run_ip("-n", names[0], "link", "add", "veth", "type", "veth", *peer_arguments)
        for number, name in enumerate(names, 1):
            assert run_ip("-n", name, "address", "add", f"192.0.2.{number}/24", "dev", "veth")
            assert all(run_ip("-n", name, "link", "set", link, "up") for link in ("lo", "veth"))
        yield names
    finally:
        for name in names if shutil.which("ip") else ():
            run_ip("netns", "delete", name)


def test_masks_cross_a_network_under_the_shipped_transport(computers, graph, tmp_path):
    rig = Rig(get_default_rig().cameras[:4])
    renderer = make_renderer(generate_motion("crouch"), rig)
    room = {name: images[0] for name, images in renderer.backgrounds.items()}
    images = list(renderer.render_images(renderer.get_frame_times(FPS)))
    write_camera_directory(tmp_path / "hall", rig, [CameraFrames(0, room)] * FPS + images, FPS)

    # With no profile named, the nodes choose the shipped one, as on a robot.
    environment = {
        name: value for name, value in os.environ.items() if not name.endswith("_PROFILES_FILE")
    }

    def run_on(computer, module, *arguments):
        command = ("ip", "netns", "exec", computer, sys.executable, "-m", module, *arguments)
        return graph.run(*command, env=environment)

    cameras, robot = computers
    parameters = ("-p", f"rig:={tmp_path}/hall/rig.yaml", "-p", "image_topic:=/{camera}/mask")
    volume = run_on(robot, "actrec_ros.nodes.volume_node", "--ros-args", *parameters)
    silhouettes = [
        run_on(cameras, "actrec_ros.nodes.silhouette_node", "--ros-args", "-r", f"__ns:=/{name}")
        for name in rig.names
    ]
    for node in (volume, *silhouettes):
        node.wait_for_log("Active")
    run_on(cameras, "actrec_ros", "replay", tmp_path / "hall", "--loop")
    volume.wait_for_log("1: crouch")

    traffic = Path(f"/proc/{volume.popen.pid}/net/dev").read_text()
    received_bytes = int(traffic.partition("veth:")[2].split()[0])
    assert 0 < received_bytes < 2 * sum(image.nbytes for image in room.values())
    assert [node.stop() for node in silhouettes] == [0] * 4
