import stat

import numpy as np
from sensor_msgs.msg import Image

from actrec_ros.io.evidence.entries import list_evidence
from actrec_ros.io.tables.labels import read_labels, write_labels
from actrec_ros.msg import SkeletonSource
from actrec_ros.nodes.inputs.topics import LATCHED_QOS
from actrec_ros.nodes.outputs.image_messages import make_image_message
from actrec_ros.srv import CorrectEvent, ListCorrections, TeachLabels, UndoCorrection
from actrec_ros.teaching.corrections import make_correction
from test.nodes.feeding import Feed, get_labels
from test.nodes.test_single_camera import HEIGHT, WIDTH, project_motion

NODE = "/skeleton_node"
CROUCH = project_motion("crouch", 2.0)
WAVE = project_motion("wave_hands")


def test_evidence_is_saved_and_events_are_corrected_listed_and_restored(graph, tmp_path):
    directory = tmp_path / "evidence"
    node = graph.start("skeleton_node", evidence_directory=directory, evidence_images=True)
    source = graph.create_publisher(SkeletonSource, "body_tracking_data/source", LATCHED_QOS, False)
    source.publish(SkeletonSource(image_topic="/image_raw", width=WIDTH, height=HEIGHT))
    feed = Feed.from_skeletons(graph, CROUCH[0])
    camera = graph.create_publisher(Image, "image_raw")

    def publish_with_image(frame):
        image = np.full((HEIGHT, WIDTH, 3), 90, np.uint8)
        camera.publish(make_image_message(image, feed.make_header(frame.time, "optical")))
        feed.sensor.publish(frame)

    def list_corrections():
        response = graph.call(ListCorrections, f"{NODE}/list_corrections")
        columns = (response.correction_ids, response.predicted_labels, response.labels)
        return list(zip(*columns, strict=True))

    (event,) = feed.play(CROUCH, publish_with_image)
    (entry,) = graph.wait_until(lambda: directory.exists() and list_evidence(directory), "evidence")
    assert (entry.action, entry.event_id, entry.person) == ("crouch", event.event_id, "1")
    assert entry.video.is_file() and stat.S_IMODE(entry.recording.stat().st_mode) == 0o600

    response = graph.call(CorrectEvent, f"{NODE}/correct_event", event_id=999, label="idle")
    assert not response.success and "event 999" in response.message
    response = graph.call(
        CorrectEvent, f"{NODE}/correct_event", event_id=event.event_id, label="idle"
    )
    assert response.success, response.message
    assert list_corrections() == [(response.correction_id, "crouch", "idle")]
    assert get_labels(feed.play(CROUCH) + feed.play(WAVE)) == ["wave_hands"]

    undo_service = f"{NODE}/undo_correction"
    assert graph.call(UndoCorrection, undo_service, correction_id=response.correction_id).success
    assert not list_corrections()
    assert get_labels(feed.play(CROUCH)) == ["crouch"]

    (label,) = read_labels(entry.directory / "labels.csv")
    write_labels([make_correction(label, "idle")], tmp_path / "verdicts.csv")
    response = graph.call(TeachLabels, f"{NODE}/teach/labels", path=str(tmp_path / "verdicts.csv"))
    assert response.success, response.message
    assert not feed.play(CROUCH)
    assert node.stop() == 0 and "Traceback" not in node.log
