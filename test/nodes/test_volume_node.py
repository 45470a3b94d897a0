import array
import dataclasses
import json
import shutil
import signal
from functools import partial

import cv2
import numpy as np
import pytest
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.io.tables.labels import read_labels, write_labels
from actrec_ros.msg import ActionLabel, ActionLabelArray
from actrec_ros.nodes.inputs.rig_input import is_same_rig
from actrec_ros.nodes.tools.replay import RigPublisher, SensorPublisher
from actrec_ros.runtime.model_loading import get_shipped_path
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.training.train import train
from test import standins
from test.nodes.feeding import (
    CAMERA_FPS,
    Feed,
    generate_motion,
    get_labels,
    make_renderer,
    render_masks,
)

QUEUE_DEPTH = 25


@pytest.fixture
def rig_file(tmp_path):
    write_rig(get_default_rig(), tmp_path / "rig.yaml")
    return tmp_path / "rig.yaml"


@pytest.fixture(scope="module")
def still():
    return render_masks(generate_motion(1.0))


@pytest.fixture(scope="module")
def crouch():
    return render_masks(generate_motion("crouch"))


def transform_images(frames, transform, *names):
    """Return `frames` with these cameras' images transformed, or removed where that gives None."""
    result = []
    for frame in frames:
        images = {**frame.images, **{name: transform(frame.images[name]) for name in names}}
        images = {name: image for name, image in images.items() if image is not None}
        result.append(dataclasses.replace(frame, images=images))
    return result


def remove_camera(frames, name):
    return transform_images(frames, lambda image: None, name)


def test_a_rendered_recording_gives_its_label_as_offline(graph, actrec, data, tmp_path):
    directory = data / "mocap/berkeley_mhad"
    model = tmp_path / "mhad.actrec"
    training_labels = read_labels(directory / "train.csv")
    subset = []
    for action in ("clap", "sit_down", "stand_up"):
        subset += [label for label in training_labels if label.action == action][:4]
    train(subset, "mhv").save(model)
    test_labels = read_labels(directory / "test.csv")
    test_label = next(label for label in test_labels if label.action == "sit_down")
    write_labels([test_label], tmp_path / "one.csv")
    assert actrec("simulate", tmp_path / "one.csv", "-o", tmp_path / "rendered")[0] == 0
    recording = read_labels(tmp_path / "rendered/labels.csv")[0].recording
    _, output, _ = actrec("recognize", recording, "--model", model, "--json")
    offline_events = [json.loads(line) for line in output.splitlines()]

    graph.start("volume_node", rig=recording / "rig.yaml", model=model)
    actions = graph.listen(ActionLabel, "actions")
    states = graph.listen(ActionLabelArray, "current_actions")
    assert graph.run_actrec("replay", recording).finish() == 0
    graph.wait_until(lambda: actions and not states[-1].actions, "the person to act and leave")
    assert get_labels(actions) == [event["action"] for event in offline_events] == ["sit_down"]
    assert actions[0].confidence == pytest.approx(offline_events[0]["confidence"], abs=2e-3)
    assert actions[0].source == "volume" and actions[0].has_position


def test_real_video_shows_four_people(graph, data):
    recording = data / "cameras/utrecht_4persons"
    graph.start("volume_node", rig=recording / "rig.yaml")
    states = graph.listen(ActionLabelArray, "current_actions")
    replay = graph.run_actrec("replay", recording, "--rate", 8)
    graph.wait_until(lambda: states and states[-1].actions, "a person")
    first_index = len(states)
    assert replay.finish() == 0
    counts = [len(state.actions) for state in states[first_index:]]
    assert len(counts) > 20 and counts.count(4) > 0.8 * len(counts)


@pytest.mark.parametrize("has_invalid_cameras", [False, True])
def test_camera_info_and_earlier_static_tf_serve_as_a_rig(
    graph, monkeypatch, still, crouch, has_invalid_cameras
):
    standins.use(monkeypatch, "tf2_msgs")
    sensor = RigPublisher(graph.node, get_default_rig())
    if has_invalid_cameras:
        sensor.infos["cam2"][1].k[0] = np.nan
        sensor.infos["cam4"][1].d[0] = np.inf
    node = graph.start("volume_node", cameras=list(get_default_rig().names))
    markers = graph.listen(MarkerArray, "markers")
    feed = Feed(graph, sensor, batch=15, lag_s=0.5)
    for frame in still[:5]:
        sensor.publish(frame)
    names = "cam1, cam3, cam5" if has_invalid_cameras else "cam1, cam2, cam3, cam4, cam5"
    node.wait_for_log(f"Watching room with {names}")
    feed.time = 0.4
    (label,) = feed.play(crouch)
    assert (label.label, label.header.frame_id) == ("crouch", "room")
    assert (label.position.x, label.position.y) == pytest.approx((0.5, 0.5), abs=0.3)
    drawn = [marker for message in markers for marker in message.markers]
    assert any(len({colour.r for colour in marker.colors}) > 3 for marker in drawn)
    assert any(marker.text.startswith("1: ") for marker in drawn)
    assert node.log.count("cam2: camera_matrix") == has_invalid_cameras
    assert node.log.count("cam4: distortion_coefficients") == has_invalid_cameras
    assert "Traceback" not in node.log


def test_a_rig_differs_if_a_camera_is_rotated_or_has_another_lens():
    rig = get_default_rig()
    first, *others = rig.cameras

    def is_unchanged_by(**changes):
        cameras = (dataclasses.replace(first, **changes), *others)
        return is_same_rig(rig, dataclasses.replace(rig, cameras=cameras))

    assert is_unchanged_by(orientation=-first.orientation, position=first.position + 1e-9)
    assert not is_unchanged_by(orientation=first.orientation + np.array([0.005, 0, 0, 0]))
    assert not is_unchanged_by(distortion=np.zeros(5))


def test_a_stopped_or_blank_camera_is_named_and_rejoins(graph, rig_file, still, crouch):
    node = graph.start("volume_node", rig=rig_file)
    feed = Feed.from_cameras(graph)
    feed.play(still)
    assert get_labels(feed.play(remove_camera(crouch, "cam3"))) == ["crouch"]
    assert node.log.count("Camera cam3 sends nothing") == 1
    assert feed.get_status("camera cam3")["code"] == "input_timeout"
    assert not feed.play(still)
    assert "Camera cam3 is back" in node.log
    assert feed.get_status("camera cam3")["message"] == "OK"
    assert get_labels(feed.play(transform_images(crouch, np.zeros_like, "cam2"))) == ["crouch"]
    assert node.log.count("Camera cam2 is left out: it is blank") == 1
    assert feed.get_status("camera cam2")["code"] == "blank_camera"
    assert not feed.play(still)
    assert feed.get_status("camera cam2")["message"] == "OK"


def test_changed_formats_corrupt_images_and_degenerate_masks(graph, rig_file, still, crouch):
    node = graph.start("volume_node", rig=rig_file)
    feed = Feed.from_cameras(graph)
    feed.play(still)
    feed.play(transform_images(still, lambda image: cv2.resize(image, (384, 288)), "cam1", "cam2"))
    feed.play(transform_images(still, partial(cv2.cvtColor, code=cv2.COLOR_GRAY2BGR), "cam1"))
    feed.play(transform_images(still, lambda image: image[:200], "cam2"))
    assert node.log.count("cam2 is calibrated for 768 x 576") == 1

    def publish_with_corrupt_image(make_message, frame):
        feed.sensor.publishers["cam4"].publish(make_message(feed.make_header(frame.time, "cam4")))
        feed.sensor.publish(frame)

    fields = {"width": 768, "height": 576, "step": 768, "data": array.array("B", bytes(768 * 576))}
    for make_message in (
        lambda header: Image(header=header),
        lambda header: Image(header=header, encoding="mono8", **{**fields, "data": bytes(99)}),
        lambda header: Image(header=header, encoding="32FC1", **fields),
        lambda header: serialize_message(Image(header=header, encoding="mono8", **fields))[:999],
    ):
        publish = partial(publish_with_corrupt_image, make_message)
        feed.play(remove_camera(still[:15], "cam4"), publish)
    warnings = [line for line in node.log.splitlines() if "cam4" in line]
    for cause in ("'32FC1'", "768 x 576 mono8", "a message is damaged"):
        assert sum(cause in line for line in warnings) == 1

    random = np.random.default_rng(0)
    names = get_default_rig().names
    for corrupt in (np.ones_like, np.zeros_like, lambda image: random.random(image.shape) < 0.4):
        for cameras in (names[:1], names):
            feed.play(still[:15])
            feed.play(transform_images(still[:6], corrupt, *cameras))
    assert not feed.play(still) and not feed.actions
    assert get_labels(feed.play(crouch)) == ["crouch"]
    assert "Traceback" not in node.log


def test_laps_repeat_and_invalid_stamps_do_no_harm(graph, rig_file, still, crouch):
    node = graph.start("volume_node", rig=rig_file)
    feed = Feed.from_cameras(graph)
    first_lap = feed.send(crouch)
    second_lap = feed.send([*crouch[:25], crouch[3], *crouch[25:]])
    assert get_labels(first_lap) == get_labels(second_lap) == ["crouch"]
    assert first_lap[0].header.stamp == second_lap[0].header.stamp
    feed.time = crouch[-1].time + 0.1
    for times in ([-1000.0] * 8, [feed.time] * 8, feed.time - np.arange(8) / 15):
        for frame, time in zip(still, times, strict=False):
            feed.sensor.publish(dataclasses.replace(frame, time=time))
        feed.play(still)
    assert get_labels(feed.play(crouch)) == ["crouch"]
    assert len(feed.actions) == 3 and node.log.count("cam1/image_raw has no stamps") == 1


def test_lost_frames_are_reported_and_a_backlog_is_dropped(graph, rig_file, still, crouch):
    node = graph.start("volume_node", rig=rig_file)
    feed = Feed.from_cameras(graph)
    frames = render_masks(generate_motion(6.0))
    feed.play([frame for frame in frames if round(frame.time * CAMERA_FPS) % 4])
    node.wait_for_log("cam1/image_raw: going by the stamps, 2")
    assert "fastdds_large_images.xml" in node.log
    assert int(feed.get_status("camera cam1")["lost"]) > 10

    initial_count = int(feed.get_status()["frames"])
    node.popen.send_signal(signal.SIGSTOP)
    for step in range(100):
        feed.sensor.publish(dataclasses.replace(still[0], time=feed.time + step / 150))
    node.popen.send_signal(signal.SIGCONT)
    feed.time += 100 / 150
    assert get_labels(feed.play(crouch)) == ["crouch"]
    # Of those 100, at most the subscriptions' queues and the node's own backlog are processed.
    assert int(feed.get_status()["frames"]) - initial_count - len(crouch) <= 2 * QUEUE_DEPTH + 5
    assert len(feed.actions) == 1


def test_drivers_that_restart_and_a_corrupt_model_at_reload(
    graph, rig_file, tmp_path, still, crouch
):
    model = tmp_path / "mine.actrec"
    shutil.copy(get_shipped_path("volume"), model)
    node = graph.start("volume_node", rig=rig_file, model=model)
    feed = Feed.from_cameras(graph)
    feed.play(render_masks(generate_motion("sit_down", 1.0))[-20:])
    for publisher in feed.sensor.publishers.values():
        graph.node.destroy_publisher(publisher)
    for corrupt in (lambda: model.write_bytes(model.read_bytes()[:5000]), model.unlink):
        corrupt()
        response = graph.call(Trigger, "/volume_node/reload_model")
        assert not response.success and "mine.actrec" in response.message
    feed.sensor = RigPublisher(graph.node, get_default_rig())
    feed.sensor.origin_ns = 10**9
    feed.time = 0.0
    assert not feed.sensor.wait_for_subscribers(60)
    assert not feed.play(still) and not feed.actions
    assert get_labels(feed.play(crouch)) == ["crouch"]
    assert node.stop() == 0 and "Traceback" not in node.log


def test_compressed_colour_images_and_a_relearnt_background(graph, rig_file):
    graph.start("volume_node", rig=rig_file, image_topic="{camera}/jpeg")
    renderer = make_renderer(generate_motion(1.0))
    names = renderer.rig.names
    publishers = {name: graph.create_publisher(CompressedImage, f"{name}/jpeg") for name in names}
    feed = Feed(graph, SensorPublisher(graph.node), batch=15, lag_s=0.0)

    def publish_as_jpeg(frame):
        for name, image in frame.images.items():
            header = feed.make_header(frame.time, name)
            data = array.array("B", cv2.imencode(".jpg", image)[1].tobytes())
            publishers[name].publish(CompressedImage(header=header, format="jpeg", data=data))

    frames = list(renderer.render_images(renderer.get_frame_times(CAMERA_FPS)[:15]))
    empty_room = {name: images[0] for name, images in renderer.backgrounds.items()}
    feed.play(
        [dataclasses.replace(frame, images=empty_room) for frame in frames[:5]], publish_as_jpeg
    )
    feed.play(frames, publish_as_jpeg)
    assert len(feed.states[-1].actions) == 1
    assert graph.call(Trigger, "/volume_node/relearn_background").success
    for _ in range(2):
        static_frames = [dataclasses.replace(frames[-1], time=frame.time) for frame in frames]
        feed.play(static_frames, publish_as_jpeg)
    assert not feed.states[-1].actions
