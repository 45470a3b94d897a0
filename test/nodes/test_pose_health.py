import numpy as np
from sensor_msgs.msg import Image

from actrec_ros.msg import SkeletonArray, SkeletonSource
from actrec_ros.nodes.inputs.topics import LATCHED_QOS
from actrec_ros.nodes.outputs.image_messages import make_image_message
from actrec_ros.nodes.outputs.label_messages import make_header
from test.nodes.feeding import StatusListener


def test_an_unusable_camera_is_never_reported_as_ok(graph, networks):
    node = graph.start("pose_node", networks=networks)
    statuses = StatusListener(graph)
    sources = graph.listen(SkeletonSource, "skeletons/source", LATCHED_QOS)
    camera = graph.create_publisher(Image, "image_raw")
    random = np.random.default_rng(0)
    room = np.kron(random.integers(60, 200, (6, 8, 3)), np.ones((20, 20, 1))).astype(np.uint8)
    stamps_ns = [10**12]

    def add_noise(image):
        return image + random.integers(0, 4, image.shape, np.uint8)

    def publish_until(expected_code, make_image, interval_s):
        """Each stamp waits for the previous image's skeletons, so the load changes no interval."""

        def publish_image():
            stamps_ns.append(stamps_ns[-1] + round(interval_s * 1e9))
            skeleton_count = len(skeletons)
            camera.publish(make_image_message(make_image(), make_header(stamps_ns[-1], "eye")))
            graph.wait_until(lambda: len(skeletons) > skeleton_count, "skeletons")
            return sources[-1].error_code == statuses.get_latest().get("code", "") == expected_code

        graph.wait_until(publish_image, expected_code)

    skeletons = graph.listen(SkeletonArray, "skeletons")
    publish_until("blank_camera", lambda: 0 * room, 0.3)
    publish_until("frozen_camera", lambda: room, 0.3)
    publish_until("invalid_timestamps", lambda: add_noise(room), -0.1)
    publish_until("overloaded", lambda: add_noise(room), 4.0)
    publish_until("", lambda: add_noise(room), 0.1)
    assert (sources[-1].image_topic, sources[-1].width, sources[-1].height) == (
        "/image_raw",
        160,
        120,
    )
    assert node.stop() == 0 and node.log.count("stamps do not advance") == 1
