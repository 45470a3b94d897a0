"""The labelling page, the report and `--video` show a video's own images."""

import base64
import shutil

import cv2
import numpy as np
import pytest

from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.io.video.encoding import write_video
from actrec_ros.visualization.drawing import decode_jpeg
from actrec_ros.visualization.image_scene import pair_with_images
from actrec_ros.visualization.labelling.proposals import ProposalFinder
from test.pose import planar_rig
from test.visualization.conftest import serve_labelling_page
from test.visualization.label_page import hash_image, open_page, press_keys


@pytest.fixture(scope="module")
def clip(data, tmp_path_factory):
    """Someone who waves before a wall, and each image of it."""
    path = tmp_path_factory.mktemp("video") / "wave.mp4"
    shutil.copy(data / "videos" / "weizmann" / "clips" / "042.mp4", path)
    return path, [image for _, image in open_recording(path).read_images()]


def measure_skeleton_fraction(image):
    """Return how much of an image has the first person's blue."""
    return (image[..., 0].astype(int) - image[..., 2] > 90).mean()


def assert_annotates(drawn, original):
    small = cv2.resize(drawn, original.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert np.median(cv2.absdiff(small, original)) < 8
    assert measure_skeleton_fraction(drawn) > measure_skeleton_fraction(original) + 3e-4


def test_the_page_shows_every_image(page, clip):
    path, images = clip
    with serve_labelling_page(path) as server:
        open_page(page, server.url)
        press_keys(page, "End")
        hash_image(page)
        assert page.inner_text("#clock").endswith(f"frame {len(images) - 1}")
        response = page.request.get(server.url + page.get_attribute("#image", "src"))
    assert_annotates(decode_jpeg(response.body()), images[-1])


def test_an_annotated_video_keeps_its_images_and_length(actrec, clip, tmp_path):
    path, images = clip
    assert actrec("recognize", path, "--video", tmp_path / "out.mp4")[0] == 0
    *_, (seconds, last) = open_recording(tmp_path / "out.mp4").read_images()
    assert seconds == pytest.approx((len(images) - 1) / 25, abs=0.05)
    assert_annotates(last, images[-1])


def test_the_report_shows_a_clips_frames(actrec, page, clip, tmp_path):
    path, images = clip
    (tmp_path / "labels.csv").write_text(f"recording,action\n{path},kick\n")
    report = tmp_path / "report.html"
    assert actrec("evaluate", "default", tmp_path / "labels.csv", "--report", report)[0] == 0
    page.goto(report.as_uri())
    strip = decode_jpeg(base64.b64decode(page.get_attribute("#worst img", "src").partition(",")[2]))
    assert np.median(strip) == pytest.approx(np.median(images[0]), abs=40)
    assert min(map(measure_skeleton_fraction, np.hsplit(strip, 7))) > 2e-3


def test_a_video_without_a_person_is_a_miss_in_the_report(actrec, page, clip, tmp_path):
    path, images = clip
    write_video(tmp_path / "empty.mp4", [np.full_like(images[0], 128)] * 10, 10)
    (tmp_path / "labels.csv").write_text(f"recording,action\n{path},wave_hands\nempty.mp4,kick\n")
    report = tmp_path / "report.html"
    assert actrec("evaluate", "default", tmp_path / "labels.csv", "--report", report)[0] == 0
    page.goto(report.as_uri())
    assert "nobody is in view" in page.inner_text("#worst figcaption")


def test_an_image_takes_the_latest_skeleton_unless_that_is_stale():
    timed_items = iter([(0.1, "a"), (0.3, "b"), (9, "c"), (10, "d")])
    paired = pair_with_images([(time, None) for time in (0, 0.1, 0.2, 0.3, 2)], timed_items)
    assert [item for _, _, item in paired] == [None, "a", "a", "b", None]
    assert not list(timed_items)


def test_label_pose_proposes_the_fused_events(data, networks, tmp_path):
    frames = planar_rig.render_rig_frames(data / "videos/weizmann/clips/042.mp4")[:60]
    write_camera_directory(tmp_path / "rig", planar_rig.RIG, frames, planar_rig.FPS)
    options = ReadOptions(pose=True, networks=networks)
    finder = ProposalFinder(open_recording(tmp_path / "rig", options), "", options)
    *_, last_frame = finder.read_frames()
    assert [(proposal.person, proposal.action) for proposal in finder.proposals] == [
        ("1", "wave_hands")
    ]
    assert [*(body.person for body in last_frame.bodies), *last_frame.other_people] == ["1"]
