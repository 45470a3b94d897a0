from dataclasses import replace
from itertools import islice

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageSequence

from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.playback import FrameSource, play_recording
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.simulation.falls import FALLS, generate_descent
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.simulation.pointing import generate_pointing
from actrec_ros.visualization.gif import write_gif
from actrec_ros.visualization.video import write_annotated_video
from test.visualization.conftest import make_frames, write_performance


def read_gif(path):
    with Image.open(path) as gif:
        return [np.array(frame.convert("RGB"))[..., ::-1] for frame in ImageSequence.Iterator(gif)]


def test_an_event_is_captioned_when_it_is_decided(tmp_path):
    write_skeleton_csv(islice(DemoScene().generate_skeleton_frames(), 120), tmp_path / "take.csv")
    recording = open_recording(tmp_path / "take.csv")
    model = load_model("default", "skeleton")
    first = next(event for _, events, _ in play_recording(recording, model) for event in events)
    write_annotated_video(
        tmp_path / "out.gif", FrameSource(recording), play_recording(recording, model)
    )
    # A caption is the only broad patch of the person's colour.
    captioned = [
        cv2.erode((image[..., 0] > 200).view(np.uint8), np.ones((2, 60), np.uint8)).any()
        for image in read_gif(tmp_path / "out.gif")
    ]
    assert captioned.index(True) / 10 == pytest.approx(first.time, abs=0.15)


def annotate_motion(motion, directory):
    """Return the images of a motion's GIF, and when each action was decided."""
    write_skeleton_csv(make_frames(motion), directory / "take.csv")
    recording = open_recording(directory / "take.csv")
    model = load_model("default", "skeleton")
    event_times = {
        item.action: item.time
        for _, events, _ in play_recording(recording, model)
        for item in events
    }
    write_annotated_video(
        directory / "out.gif", FrameSource(recording), play_recording(recording, model)
    )
    return np.array(read_gif(directory / "out.gif")), event_times


def test_a_fall_is_captioned_in_red(tmp_path):
    images, event_times = annotate_motion(
        generate_descent(next(iter(FALLS)), fps=15).motion, tmp_path
    )
    red = ((images[..., 2] > 200) & (images[..., 1] < 70)).sum(axis=(1, 2)) > 200
    assert red.argmax() / 10 == pytest.approx(event_times["fall"], abs=0.15)


def test_a_ray_is_drawn_while_someone_points(tmp_path):
    images, event_times = annotate_motion(generate_pointing(fps=15)[0].motion, tmp_path)
    yellow = ((images[..., 2] > 180) & (images[..., 0] < 100)).sum(axis=(1, 2)) > 20
    assert yellow[[0, round(10 * event_times["point"]) + 1, -1]].tolist() == [False, True, False]


@pytest.mark.parametrize(("fps", "pause_s", "seconds"), [(5, 0, 2), (120, 0, 2), (30, 3600, 4)])
def test_a_video_runs_at_true_speed_less_long_pauses(actrec, tmp_path, fps, pause_s, seconds):
    frames = make_frames(perform(["standing"], fps=fps).motion)[: 2 * fps + 1]
    frames[fps:] = [replace(frame, time=frame.time + pause_s) for frame in frames[fps:]]
    write_skeleton_csv(frames, tmp_path / "take.csv")
    assert actrec("recognize", tmp_path / "take.csv", "--video", tmp_path / "%d.MP4")[0] == 0
    with av.open((tmp_path / "%d.MP4").open("rb")) as video:
        (stream,) = video.streams
        pixel_format = next(video.decode(stream)).format.name
        assert (stream.codec_context.codec_tag, pixel_format) == (
            "avc1",
            "yuv420p",
        )  # Browsers play this.
        assert stream.frames / stream.average_rate == pytest.approx(seconds, abs=0.07)


def test_camera_footage_shows_motion_only_once_there_is_some(actrec, tmp_path):
    scene = DemoScene()
    write_camera_directory(
        tmp_path / "room", scene.rig, islice(scene.generate_camera_frames(10), 20), 10
    )
    assert actrec("recognize", tmp_path / "room", "--video", tmp_path / "out.gif")[0] == 0
    images = np.array(read_gif(tmp_path / "out.gif"), int)
    warm = (images[..., 2] - images[..., 1] > 30).sum(axis=(1, 2))
    assert (len(images), warm[0]) == (20, 0)
    assert warm[-1] > 200


def test_a_gif_reads_back_as_it_was_written(tmp_path):
    blocks = np.random.default_rng(0).choice([0, 128, 255], (6, 3, 4, 3)).astype(np.uint8)
    images = blocks.repeat(8, axis=1).repeat(8, axis=2)
    images[1:, :8] = images[0, :8]
    write_gif(tmp_path / "out.gif", images, 10)
    assert np.array_equal(read_gif(tmp_path / "out.gif"), images)


def test_another_suffix_is_refused_and_nothing_is_left(actrec, tmp_path):
    write_performance(tmp_path / "take.csv", ["kick"])
    status, output, error = actrec(
        "recognize", tmp_path / "take.csv", "--video", tmp_path / "x.txt"
    )
    assert (status, output, ".mp4 or .gif" in error) == (2, "", True)
    assert [path.name for path in tmp_path.iterdir()] == ["take.csv"]
