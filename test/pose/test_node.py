import numpy as np
from sensor_msgs.msg import Image

from actrec_ros.io.messages.images import decode_photograph
from actrec_ros.msg import ActionLabel, SkeletonArray
from actrec_ros.nodes.outputs.image_messages import make_image_message
from actrec_ros.nodes.outputs.label_messages import make_header, to_nanoseconds
from test.pose.clips import WAVE, read_images


def test_a_replayed_video_becomes_an_action_through_both_nodes(graph, videos):
    graph.start("pose_node")
    graph.start("skeleton_node", topic="skeletons")
    labels = graph.listen(ActionLabel, "/actions")
    graph.run_actrec("replay", videos / WAVE, "--loop")
    graph.wait_until(lambda: labels, "an action")
    assert labels[0].label == "wave_hands"


def test_a_replayed_video_also_serves_as_a_tracker(graph, videos):
    messages = graph.listen(SkeletonArray, "/body_tracking_data", matched=False)
    assert graph.run_actrec("replay", videos / WAVE, "--rate", 10).finish() == 0
    graph.wait_until(lambda: len(messages) > 20, "skeletons")
    assert all(message.is_2d and len(message.skeletons) == 1 for message in messages)


def test_it_keeps_the_header_draws_skips_a_backlog_and_survives_bad_images(graph, videos):
    node = graph.start("pose_node", topic="colour")
    skeletons = graph.listen(SkeletonArray, "/skeletons")
    annotated = graph.listen(Image, "/pose_node/image", 1)
    camera = graph.create_publisher(Image, "/colour")
    images = read_images(videos / WAVE)
    camera.publish(Image(header=make_header(1, "optical"), encoding="32FC1", width=4, height=4))
    node.wait_for_log("32FC1")

    def publish_image(image, index):
        stamp_ns = 10**9 + index * 10**8
        camera.publish(make_image_message(image, make_header(stamp_ns, "optical")))
        return stamp_ns

    def wait_for_skeletons(stamp_ns):
        graph.wait_until(
            lambda: skeletons and to_nanoseconds(skeletons[-1].header.stamp) == stamp_ns,
            f"the skeletons at {stamp_ns}",
        )

    stamps_ns = [publish_image(image, index) for index, image in enumerate(images)]
    wait_for_skeletons(stamps_ns[-1])
    assert len(skeletons) < len(images) / 2
    # How much of the backlog was tracked depends on the load, and one image may confirm nobody.
    for index, image in enumerate(images[-20:], start=len(images)):
        wait_for_skeletons(publish_image(image, index))
    last = skeletons[-1]
    assert last.is_2d and last.header.frame_id == "optical" and len(last.skeletons) == 1
    graph.wait_until(lambda: annotated and annotated[-1].header == last.header, "the drawn image")
    assert 0 < np.any(decode_photograph(annotated[-1]) != images[-1], axis=2).mean() < 0.3
    assert node.stop() == 0 and "lost" not in node.log


def test_it_downloads_nothing_unless_asked(graph, networks, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    node = graph.start("pose_node", ready="")
    assert node.finish() == 2 and "is missing or damaged. Run: " in node.log
    assert not (tmp_path / "cache" / "actrec_ros").exists()
