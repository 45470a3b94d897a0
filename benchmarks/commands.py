"""Every command's time and peak memory, on usual input and on ten times that.

Each runs as a user's would: a new process, with its kernels cached. `teach` is in teaching.py.
All input is generated, but for one real clip. This needs GNU `time`.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated
from urllib.request import ProxyHandler, build_opener

import psutil
import typer

from actrec_ros.io.tables.labels import Label, write_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.io.video.encoding import write_video
from actrec_ros.nodes.base.transport import acquire_private_domain, get_loopback_environment
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.simulation.motion_generator import ACTIONS, perform
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import generate_random_rig
from actrec_ros.skeleton.frames import SkeletonFrame
from benchmarks.bags import generate_crowd
from benchmarks.table import print_row
from corpora.paths import DATA
from test.io.messages import wire
from test.pose import planar_rig

_FPS = 15
_WAVE = DATA / "videos" / "weizmann" / "clips" / "042.mp4"
# What grows, at its usual size, and the commands that it is tried on; {n} is 1 or 10.
_CASES = {
    "nothing": ("--help", "info default", "demo --no-ros"),
    "32 clips": (
        "train clips{n}.csv -o clips{n}.actrec",
        "evaluate default clips{n}.csv",
        "evaluate default clips{n}.csv --stream",
        "evaluate default clips{n}.csv --stream --baseline default",
        "evaluate default clips{n}.csv --report report.html",
    ),
    "8 actions, and clips with them": ("train actions{n}.csv -o actions{n}.actrec",),
    "1 recording of 8 clips": (
        "train few{n}.csv -o added{n}.actrec --base default",
        "simulate few{n}.csv -o rendered{n}",
        "train few{n}.csv -o few{n}.actrec --method mhv",
    ),
    "60 s of two skeletons": (
        "recognize long{n}.csv",
        "recognize bag{n}",
        "people long{n}.csv",
        "doctor long{n}.csv",
        "incidents long{n}.csv",
        "label long{n}.csv --no-browser",
        "label long{n}.csv --no-browser --model default",
        "replay long{n}.csv --rate 1000 --wait 0",
    ),
    "6 s of two skeletons": ("recognize short{n}.csv --video clip.mp4",),
    "2 people for 20 s": ("recognize crowd{n}.csv",),
    "8 s of five cameras": ("recognize room{n}", "people room{n}", "doctor room{n}"),
    "3 s of video": (
        "track video{n}.mp4 -o video.csv",
        "recognize video{n}.mp4",
        "recognize video{n}.mp4 --video clip.mp4",
    ),
    "3 s of three colour cameras": ("recognize colour{n} --pose", "track colour{n} -o rig.csv"),
    "3 cameras for 4 s": ("recognize cameras{n}", "rig cameras{n}/rig.yaml -o rig.yaml"),
}


def main(only: Annotated[str, typer.Option(help="A pattern of the commands to run.")] = "") -> None:
    """Print the table."""
    with tempfile.TemporaryDirectory() as name, acquire_private_domain() as domain:
        os.environ.update(get_loopback_environment(), ROS_DOMAIN_ID=str(domain), ROS_HOME=name)
        directory = Path(name)
        scene = DemoScene()
        for scale in (1, 10):
            _write_inputs(directory, scene, scale)
        _run_command(directory, "demo --no-ros")  # Fills the caches.
        headings = ("s", "CPU s", "MB")
        print_row("command", "usual input", *headings, *(f"tenfold, {item}" for item in headings))
        for input_size, commands in _CASES.items():
            for command in (item for item in commands if re.search(only, item)):
                sizes = (1, 10) if "{n}" in command else (1,)
                measurements = [
                    value
                    for scale in sizes
                    for value in _run_command(directory, command.format(n=scale))
                ]
                print_row(f"`{command.format(n='')}`", input_size, *measurements)


def _write_inputs(directory: Path, scene: DemoScene, scale: int) -> None:
    labels = list(_write_clips(directory, 4 * scale))
    write_labels(labels, directory / f"clips{scale}.csv")
    write_labels(
        [item for item in labels if int(item.subject) < scale], directory / f"few{scale}.csv"
    )
    renamed = [
        Label(item.recording, f"{item.action} {int(item.subject) % scale}", item.start, item.end)
        for item in labels
    ]
    write_labels(renamed, directory / f"actions{scale}.csv")
    for name, people, seconds in (
        ("long", 2, 60 * scale),
        ("short", 2, 6 * scale),
        ("crowd", 2 * scale, 20),
    ):
        write_skeleton_csv(generate_crowd(scene, people, seconds), directory / f"{name}{scale}.csv")
    messages = wire.SENDERS["skeleton_array"].serialize(generate_crowd(scene, 2, 60 * scale))
    wire.write_bag(directory / f"bag{scale}", messages)
    masks = list(islice(scene.generate_camera_frames(_FPS), 8 * _FPS))
    there_and_back = islice(cycle(masks + masks[::-1]), 8 * scale * _FPS)
    write_camera_directory(directory / f"room{scale}", scene.rig, there_and_back, _FPS)
    frames = planar_rig.render_rig_frames(_WAVE)[:25]
    frames = list(islice(cycle(frames + frames[::-1]), 75 * scale))
    write_camera_directory(directory / f"colour{scale}", planar_rig.RIG, frames, planar_rig.FPS)
    write_video(directory / f"video{scale}.mp4", (item.images["cam3"] for item in frames), 25)
    renderer = Renderer(scene.renderer.motions, generate_random_rig(0, 3 * scale))
    masks_of_many = renderer.render_masks(renderer.get_frame_times(_FPS)[: 4 * _FPS])
    write_camera_directory(directory / f"cameras{scale}", renderer.rig, masks_of_many, _FPS)


def _write_clips(directory: Path, people: int) -> Iterator[Label]:
    for person in range(people):
        motion, intervals = perform(ACTIONS, seed=person)
        frames = (
            SkeletonFrame(time_s, ("1",), motion.joints, points[None])
            for time_s, points in zip(motion.times, motion.points, strict=True)
        )
        write_skeleton_csv(frames, path := directory / f"takes/{person}.csv")
        yield from (Label(path, *item[:3], subject=str(person)) for item in intervals)


def _run_command(directory: Path, command: str) -> tuple[float, float, float]:
    """Return the seconds, the CPU seconds, and the megabytes of the largest process."""
    measured = ["time", "--format=%e %U %S %M", sys.executable, "-m", "actrec_ros"]
    with (directory / "errors.txt").open("w+") as errors:
        child = subprocess.Popen(
            [*measured, *command.split()],
            cwd=directory,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        if command.startswith("label"):
            _stop_after_proposals(child)
        child.communicate()
    report = (directory / "errors.txt").read_text()
    allowed_status = {"doctor": 1, "label": 128 + 15}.get(
        command.split()[0]
    )  # Findings, and our `kill`.
    assert child.returncode in (0, allowed_status), f"{command}: {report}"
    seconds, user_s, system_s, kilobytes = map(float, report.splitlines()[-1].split())
    return seconds, user_s + system_s, kilobytes / 1000


def _stop_after_proposals(page: subprocess.Popen) -> None:
    address = list(islice(page.stdout, 2))[-1].strip()
    while json.load(build_opener(ProxyHandler({})).open(f"{address}reading?after=0"))["busy"]:
        time.sleep(0.1)
    psutil.Process(page.pid).children()[0].terminate()


if __name__ == "__main__":
    typer.run(main)
