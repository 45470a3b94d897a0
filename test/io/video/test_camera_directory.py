import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from actrec_ros.core.errors import InputError
from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.io.video.camera_directory import CameraDirectory, write_camera_directory
from actrec_ros.io.video.encoding import write_video
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.volume.frames import CameraFrames
from test.io.video.clips import encode_clip

RIG = Rig(tuple(camera.resize(128, 96) for camera in get_default_rig().cameras[:3]))


def make_mask(index):
    image = np.zeros((96, 128), np.uint8)
    image[20:70, 4 * index : 4 * index + 16] = 255
    return image


def read_indices(directory, name="cam1"):
    images = (frame.images.get(name) for frame in CameraDirectory(directory).frames())
    return [None if image is None else round(image[40].argmax() / 4) for image in images]


@pytest.fixture
def directory(tmp_path):
    frames = (
        CameraFrames(index / 10, dict.fromkeys(RIG.names, make_mask(index))) for index in range(24)
    )
    write_camera_directory(tmp_path / "take", RIG, frames, 10.0)
    return tmp_path / "take"


@pytest.fixture
def videos(tmp_path):
    write_rig(RIG, tmp_path / "rig.yaml")
    for name in RIG.names:
        write_video(tmp_path / f"{name}.mp4", map(make_mask, range(24)), 20)
    return tmp_path


def test_a_written_directory_reads_back(directory):
    recording = CameraDirectory(directory)
    frames = list(recording.frames())
    assert (recording.frame_count, len(frames), recording.backgrounds) == (24, 24, None)
    assert frames[7].time == pytest.approx(0.7)
    assert np.array_equal(frames[7].images["cam2"], make_mask(7))


def test_files_are_taken_in_the_order_of_their_numbers_and_stray_files_are_ignored(directory):
    for file in (directory / "cam1").iterdir():
        file.rename(file.with_name(f"frame{int(file.stem)}.PNG"))
    for stray_name in ("._frame1.png", "Thumbs.db"):
        (directory / "cam1" / stray_name).write_text("litter")
    assert read_indices(directory) == list(range(24))


def test_a_missing_or_damaged_file_shifts_no_other(directory, caplog):
    (directory / "cam1" / "000003.png").unlink()
    for name in ("000005.png", "000006.png"):
        (directory / "cam1" / name).write_bytes(b"")
    assert read_indices(directory) == [None if index in (3, 5, 6) else index for index in range(24)]
    assert ["000005.png" in message for message in caplog.messages] == [True]


def test_a_frame_that_every_camera_lacks_keeps_its_time(directory):
    for name in RIG.names:
        (directory / name / "000003.png").unlink()
    last = list(CameraDirectory(directory).frames())[-1]
    assert last.time == pytest.approx(2.3)


def test_lossy_mask_videos_are_masks_at_their_own_rate(videos):
    frames = list(CameraDirectory(videos).frames())
    assert frames[10].time == 0.5
    assert np.array_equal(frames[10].images["cam3"], make_mask(10))


def test_a_truncated_video_gives_what_it_holds(videos, caplog):
    content = (videos / "cam1.mp4").read_bytes()
    (videos / "cam1.mp4").write_bytes(content[:-150])
    indices = read_indices(videos)
    assert indices[:8] == list(range(8))
    assert indices[-1] is None and len(indices) == 24
    assert ["cam1.mp4: this video is" in message for message in caplog.messages] == [True]


def test_frames_that_one_video_lacks_shift_no_others(videos):
    indices = [index for index in range(24) if index not in (5, 6)]
    encode_clip(
        videos / "cam1.mp4", list(map(make_mask, indices)), [index / 20 for index in indices], 20
    )
    write_rig(replace(RIG, frame_rate=20.0), videos / "rig.yaml")
    assert read_indices(videos) == [None if index in (5, 6) else index for index in range(24)]


def test_a_background_is_a_video_a_directory_or_one_image(directory):
    room = np.full((96, 128, 3), (90, 120, 150), np.uint8)
    (directory / "background" / "cam2").mkdir(parents=True)
    write_video(directory / "background" / "cam1.avi", [room] * 4, 20)
    cv2.imwrite(str(directory / "background" / "cam2" / "a.png"), room)
    cv2.imwrite(str(directory / "background" / "cam3.jpg"), room)
    counts = {name: len(images) for name, images in CameraDirectory(directory).backgrounds.items()}
    assert counts == {"cam1": 4, "cam2": 1, "cam3": 1}


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda path: shutil.rmtree(path / "cam2"), "names the camera cam2"),
        (lambda path: (path / "rig.yaml").unlink(), "rig.yaml: No such file"),
        (lambda path: write_rig(RIG, path / "rig.yaml"), "add frame_rate"),
        (lambda path: (path / "cam1.mp4").touch(), "both camera cam1"),
        (
            lambda path: cv2.imwrite(str(path / "cam3/000002.png"), make_mask(0)[:50]),
            "2.png: .*128 x 50",
        ),
        (lambda path: [file.write_text("") for file in path.glob("cam1/*")], "cam1: .*no image"),
    ],
)
def test_errors_are_named(directory, corrupt, cause):
    corrupt(directory)
    with pytest.raises(InputError, match=cause):
        list(CameraDirectory(directory).frames())


def test_a_file_that_is_no_video_is_named(videos):
    (videos / "cam2.mp4").write_text("not a video")
    with pytest.raises(InputError, match=r"cam2\.mp4"):
        CameraDirectory(videos)


def test_a_camera_name_is_never_a_path(tmp_path):
    rig = Rig((replace(RIG.cameras[0], name="../outside"),))
    with pytest.raises(InputError, match="cannot be a directory"):
        write_camera_directory(tmp_path / "take", rig, [], 10.0)
