import json
import shutil
import struct
from unittest.mock import patch

import cv2
import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode, get_warning_code
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.video.encoding import write_video
from actrec_ros.pose.networks import PoseNetworks
from test.io.messages import wire
from test.pose.clips import FPS, WALKS, WAVE, get_joint, read_images


def recognize_events(actrec, *arguments):
    status, output, error = actrec("recognize", "--json", *arguments)
    assert status == 0, error
    return [json.loads(line) for line in output.splitlines()]


def test_a_video_its_cache_and_its_csv_give_the_same_recognize_events(actrec, videos, tmp_path):
    (wave,) = recognize_events(actrec, videos / WAVE)
    assert (wave["action"], wave["side"], wave["person"]) == ("wave_hands", "right", "1")
    with patch.object(
        PoseNetworks, "estimate_pose", side_effect=AssertionError("the networks ran twice")
    ):
        assert recognize_events(actrec, videos / WAVE) == [wave]
        assert recognize_events(actrec, videos / WAVE, "--swap-sides")[0]["side"] == "left"
        assert actrec("track", videos / WAVE, "-o", tmp_path / "wave.csv")[0] == 0
    assert recognize_events(actrec, tmp_path / "wave.csv") == [wave]
    next(tmp_path.rglob("*.npz")).write_bytes(b"PK\3\4 damaged")
    assert recognize_events(actrec, videos / WAVE) == [wave]


def test_a_directory_of_videos_trains_and_a_changed_video_is_read_again(actrec, videos, tmp_path):
    for action, clip in (("hello", WAVE), ("stroll", WALKS[0])):
        (tmp_path / "clips" / action).mkdir(parents=True)
        shutil.copy(videos / clip, tmp_path / "clips" / action / "12:30.MP4")
    model = tmp_path / "mine.actrec"
    assert actrec("train", tmp_path / "clips", "-o", model)[0] == 0

    def evaluate_accuracy():
        return json.loads(actrec("evaluate", model, tmp_path / "clips", "--json")[1])["accuracy"]

    assert evaluate_accuracy() == 1
    shutil.copy(videos / WAVE, tmp_path / "clips" / "stroll" / "12:30.MP4")
    assert evaluate_accuracy() == 0.5


def test_a_phone_video_gives_upright_skeletons(videos, tmp_path):
    path = tmp_path / "phone.mov"
    write_video(path, [np.rot90(image).copy() for image in read_images(videos / WAVE)[:4]], FPS)
    content = bytearray(path.read_bytes())
    offset = content.index(b"tkhd") + 44  # the track's display matrix
    content[offset : offset + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
    path.write_bytes(content)
    nose = get_joint(open_recording(path).frames(), "nose")[0]
    assert nose == pytest.approx((75.5, 48.4), abs=3)


def test_time_is_that_of_the_file_unless_a_rate_is_given(tmp_path):
    path = tmp_path / "slow.avi"
    write_video(path, [np.zeros((48, 64, 3), np.uint8)] * 3, 10)
    for fps, expected_times in ((0, [0, 0.1, 0.2]), (50, [0, 0.02, 0.04])):
        images = open_recording(path, ReadOptions(fps=fps)).read_images()
        assert [time for time, _ in images] == expected_times


def test_a_dark_video_does_not_pass_for_one_without_actions(actrec, videos, tmp_path, caplog):
    path = tmp_path / "dark.mp4"
    write_video(path, [image // 8 for image in read_images(videos / WALKS[1])[-2:]] * 20, FPS)
    for _ in range(2):  # The second run reads the cache.
        caplog.clear()
        assert recognize_events(actrec, path) == []
        codes = set(map(get_warning_code, caplog.records))
        assert ErrorCode.NO_PERSON in codes
        assert codes & {ErrorCode.DARK_CAMERA, ErrorCode.BLANK_CAMERA}
    assert actrec("track", path, "-o", path)[0] == 2


def test_the_doctor_tells_a_good_video_from_a_slow_or_empty_one(actrec, videos, tmp_path):
    def get_finding_kinds(path):
        report = json.loads(actrec("doctor", "--json", path)[1])
        return [finding["kind"] for finding in report["findings"]]

    assert get_finding_kinds(videos / WAVE) == []
    write_video(tmp_path / "slow.mp4", read_images(videos / WAVE)[::6], 4)
    assert get_finding_kinds(tmp_path / "slow.mp4") == ["slow camera"]
    write_video(tmp_path / "black.mp4", [np.zeros((48, 64, 3), np.uint8)] * 8, FPS)
    assert get_finding_kinds(tmp_path / "black.mp4") == ["nobody found"]


def test_a_bag_with_one_colour_camera_is_read_as_a_video(actrec, videos, tmp_path):
    messages = []
    for index, image in enumerate(read_images(videos / WAVE)):
        header = wire.make_header(index / FPS, "optical")
        # So much black would make it a mask on the other path.
        image = cv2.copyMakeBorder(image, 0, 160, 0, 220, cv2.BORDER_CONSTANT)
        data = cv2.imencode(".jpg", image)[1][: 9 if index == 20 else None]
        jpeg = wire.make_message(
            "sensor_msgs/CompressedImage", header=header, format="jpeg", data=data
        )
        messages.append(wire.serialize("/camera/color/image_raw/compressed", jpeg, index / FPS))
        for other in ("depth", "infra1"):
            raw = wire.make_raw_image(image[:2, :2, 0].copy(), header)
            messages.append(wire.serialize(f"/camera/{other}/image_rect_raw", raw, index / FPS))
    bag = wire.write_bag(tmp_path / "bag", messages)
    assert [event["action"] for event in recognize_events(actrec, bag)] == ["wave_hands"]
    first = next(open_recording(bag).frames())
    assert (first.time, first.stamp_ns, first.frame_id) == (0, wire.to_stamp_ns(0), "optical")


def test_the_camera_demo_prints_recognize_events(actrec, videos, tmp_path):
    status, output, _ = actrec("demo", "--camera", videos / WAVE)
    assert status == 0 and "person 1  is in view" in output and "person 1  wave_hands" in output
    status, _, error = actrec("demo", "--camera", tmp_path / "video0")
    assert status == 2 and "no camera's number" in error
