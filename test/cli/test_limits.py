"""Input past each limit is refused by a process that has too little memory to take it in."""

import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import yaml

from actrec_ros.core.support import limits
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.volume.frames import CameraFrames
from test.nodes.feeding import generate_motion, make_skeleton_frames

CAP_BYTES = 700 * 2**20
CAPPED = ("sh", "-c", f'ulimit -d {CAP_BYTES >> 10} && exec "$@"', "sh")


def write_many_people(directory):
    rows = (f"0,{person},1,2,3\n" for person in range(200_000))
    (directory / "a.csv").write_text("time,person,head_x,head_y,head_z\n" + "".join(rows))
    return ["people", "a.csv"], limits.MAX_PEOPLE


def write_many_joints(directory):
    headings = ",".join(f"j{joint}_x,j{joint}_y" for joint in range(20_000))
    (directory / "a.csv").write_text(f"time,{headings}\n0{',1' * 40_000}\n")
    return ["recognize", "a.csv"], limits.MAX_JOINTS


def write_endless_line(directory):
    with (directory / "a.csv").open("w") as file:
        file.write("time,head_x,head_y\n0,1,2\n" + "1" * 2**21)
        file.truncate(2 * CAP_BYTES)
    return ["recognize", "a.csv"], "a.csv"


def write_many_actions(directory):
    write_skeleton_csv(make_skeleton_frames(generate_motion()), directory / "a.csv")
    rows = (f"a.csv,action {number}\n" for number in range(20_000))
    (directory / "labels.csv").write_text("recording,action\n" + "".join(rows))
    return ["train", "labels.csv", "-o", "model"], limits.MAX_ACTIONS


def write_room(directory, change=lambda cameras: None):
    masks = dict.fromkeys(get_default_rig().names, np.zeros((576, 768), np.uint8))
    write_camera_directory(directory / "room", get_default_rig(), [CameraFrames(0, masks)], 25)
    rig = yaml.safe_load((directory / "room/rig.yaml").read_text())
    change(rig["cameras"])
    (directory / "room/rig.yaml").write_text(yaml.safe_dump(rig))
    return ["people", "room"]


def write_many_cameras(directory):
    def multiply(cameras):
        cameras.update({f"more{number}": cameras["cam1"] for number in range(2000)})

    return write_room(directory, multiply), limits.MAX_CAMERAS


def write_large_rig_image(directory):
    def enlarge(cameras):
        cameras["cam1"].update(image_width=100_000, image_height=100_000)

    return write_room(directory, enlarge), limits.MAX_IMAGE_SIDE_PX


def write_large_image_file(directory):
    command = write_room(directory)
    header = b"IHDR" + struct.pack(">IIBBBBB", 30_000, 30_000, 8, 2, 0, 0, 0)
    image_path = directory / "room/cam1/000000.png"
    png = image_path.read_bytes()
    image_path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    return command, limits.MAX_IMAGE_SIDE_PX


def write_large_volume(directory):
    rig = ["-p", f"rig:={write_room(directory)[1]}/rig.yaml", "-p", "bounds:=-400,-400,400,400"]
    return ["volume_node", "--ros-args", *rig], limits.MAX_VOXELS


def write_large_model(directory):
    archive = zipfile.ZipFile(directory / "model", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("model.json", "w") as member:
        for _ in range(limits.MAX_MODEL_BYTES // 2**20 + 1):
            member.write(bytes(2**20))
    return ["info", "model"], limits.MAX_MODEL_BYTES >> 20


def write_large_model_array(directory):
    with zipfile.ZipFile(directory / "model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format_version": 1, "classes": []}))
        with archive.open("0/weights.npy", "w") as member:
            header = {"descr": "<f8", "fortran_order": False, "shape": (10**5, 10**5)}
            np.lib.format.write_array_header_1_0(member, header)
    return ["info", "model"], "damaged"


def write_nested_rig_aliases(directory):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)]
    command = write_room(directory)
    path = directory / "room/rig.yaml"
    path.write_text("a0: &a0 [1]\n" + "".join(lines) + "cameras: {cam1: {camera_matrix: *a11}}")
    return command, "rig.yaml"


@pytest.mark.parametrize(
    "write_input",
    [
        write_many_people,
        write_many_joints,
        write_endless_line,
        write_many_actions,
        write_many_cameras,
        write_large_rig_image,
        write_large_image_file,
        write_large_volume,
        write_large_model,
        write_large_model_array,
        write_nested_rig_aliases,
    ],
)
def test_oversized_input_is_refused_under_a_memory_cap(graph, tmp_path, write_input):
    command, expected_text = write_input(tmp_path)
    module = f"actrec_ros.nodes.{command.pop(0)}" if "--ros-args" in command else "actrec_ros"
    process = subprocess.run(
        [*CAPPED, sys.executable, "-m", module, *command],
        cwd=tmp_path,
        env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=90,
    )
    assert process.returncode == 2 and "Traceback" not in process.stderr, process.stderr[-2000:]
    assert str(expected_text) in process.stderr.replace(",", "") and len(process.stderr) < 500
