"""Videos and image directories as recordings, and the cache of their skeletons."""

import os
import shutil
from unittest.mock import patch

import cv2
import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode, InputError, get_warning_code
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.video import skeleton_cache
from actrec_ros.io.video.encoding import write_video
from actrec_ros.io.video.skeleton_cache import CacheEntry, SkeletonCache
from actrec_ros.pose.tracker import PoseTracker
from actrec_ros.skeleton.frames import SkeletonFrame
from test.io.video.clips import generate_images, read_index

FRAMES = [
    SkeletonFrame(0.0, (), ("nose",), np.empty((0, 1, 2)), (0.0, -1.0, 0.0), "optical", 7),
    SkeletonFrame(
        0.1,
        ("1", "2"),
        ("nose",),
        np.array([[[1.5, 2]], [[np.nan, 4]]]),
        confidences=np.ones((2, 1)),
    ),
]


@pytest.fixture
def cached_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    path = tmp_path / "clip.mp4"
    path.write_bytes(b"first")
    SkeletonCache([path]).write(CacheEntry(FRAMES, [InputError("dark", ErrorCode.DARK_CAMERA)]))
    return path


@pytest.fixture
def image_directory(tmp_path):
    for index, image in enumerate(generate_images(12)):
        cv2.imwrite(str(tmp_path / f"img_{index + 1}.png"), image)
    return tmp_path


def test_a_cache_entry_keeps_its_frames_and_warnings(cached_file):
    frames, (warning,) = SkeletonCache([cached_file]).read()
    assert (str(warning), warning.code) == ("dark", ErrorCode.DARK_CAMERA)
    np.testing.assert_equal(vars(frames[1]), vars(FRAMES[1]))
    assert (frames[0].people, frames[0].up, frames[0].stamp_ns) == ((), (0, -1, 0), 7)


def test_new_content_with_the_same_size_and_time_misses_the_cache(cached_file):
    state = cached_file.stat()
    cached_file.write_bytes(b"other")
    os.utime(cached_file, ns=(state.st_atime_ns, state.st_mtime_ns))
    assert SkeletonCache([cached_file]).read() is None


def test_another_decoder_version_misses_the_cache(cached_file, monkeypatch):
    installed_version = skeleton_cache.version
    uncached = skeleton_cache._get_software_version.__wrapped__
    monkeypatch.setattr(skeleton_cache, "_get_software_version", uncached)
    monkeypatch.setattr(
        skeleton_cache, "version", lambda name: "0" if name == "av" else installed_version(name)
    )
    assert SkeletonCache([cached_file]).read() is None


def test_a_damaged_cache_entry_is_a_miss_or_intact(cached_file):
    (entry_path,) = cached_file.parent.rglob("*.npz")
    content = entry_path.read_bytes()
    cache = SkeletonCache([cached_file])
    for offset in range(0, len(content), 5):
        entry_path.write_bytes(content[:offset] + b"\xff" + content[offset + 1 :])
        if entry := cache.read():
            np.testing.assert_equal(vars(entry.frames[1]), vars(FRAMES[1]))
    np.savez(entry_path, other=[1])
    assert cache.read() is None


def test_an_image_directory_is_a_video_in_which_lost_files_keep_their_time(image_directory, caplog):
    (image_directory / "img_3.png").unlink()
    (image_directory / "img_5.png").write_bytes(b"damaged")
    images = list(open_recording(image_directory, ReadOptions(fps=10)).read_images())
    expected = [index for index in range(12) if index not in (2, 4)]
    assert [(round(time * 10), read_index(image)) for time, image in images] == [
        (index, index) for index in expected
    ]
    assert ["img_5.png" in message for message in caplog.messages] == [True]


def test_an_image_directory_needs_a_rate_and_one_sequence(image_directory):
    with pytest.raises(InputError, match="--fps"):
        open_recording(image_directory)
    shutil.copy(image_directory / "img_1.png", image_directory / "depth_1.png")
    with pytest.raises(InputError, match="same frame number"):
        open_recording(image_directory, ReadOptions(fps=10))


@pytest.mark.parametrize(
    ("code", "image"),
    [
        (ErrorCode.BLANK_CAMERA, np.zeros((48, 64, 3), np.uint8)),
        (ErrorCode.FROZEN_CAMERA, generate_images(20)[-1]),
    ],
)
def test_unusable_images_give_a_warning_also_from_the_cache(videos, tmp_path, caplog, code, image):
    directory = tmp_path / "images"
    directory.mkdir()
    for index in range(25):
        cv2.imwrite(str(directory / f"{index}.png"), image)
    list(open_recording(directory, ReadOptions(fps=5)).frames())
    with patch.object(PoseTracker, "track", side_effect=AssertionError("the cache was not used")):
        list(open_recording(directory, ReadOptions(fps=5)).frames())
    assert list(map(get_warning_code, caplog.records)).count(code) == 2


def test_a_field_of_view_gives_a_video_its_camera(videos, tmp_path):
    write_video(tmp_path / "clip.mp4", generate_images(2), 10)
    assert next(open_recording(tmp_path / "clip.mp4").frames()).view is None
    frame = next(open_recording(tmp_path / "clip.mp4", ReadOptions(horizontal_fov=90)).frames())
    assert (frame.view.camera.width, frame.view.camera.matrix[0, 0]) == (64, pytest.approx(32))
