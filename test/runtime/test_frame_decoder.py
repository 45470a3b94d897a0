import numpy as np
import pytest

from actrec_ros.api import Posture, Side, open_model
from actrec_ros.models.stream_network import RATE_HZ, NetworkOutput
from actrec_ros.runtime.decoders.frame_decoder import FrameDecoder

FRAME_COUNT = 60


@pytest.fixture(scope="module")
def network():
    return open_model("default").network


def make_output(network, **active_frames):
    shape = (1, FRAME_COUNT, len(network.actions))
    logits = np.full(shape, -8.0)
    for action, frames in active_frames.items():
        logits[0, frames, network.actions.index(action)] = 8.0
    side_logits = np.zeros((*shape, len(Side)))
    side_logits[..., Side.LEFT] = 1
    postures = np.zeros((1, FRAME_COUNT, len(Posture)))
    return NetworkOutput(
        logits, np.full(shape, 0.5), side_logits, postures, np.zeros((1, FRAME_COUNT, 1))
    )


def decode_output(network, output):
    decoder = FrameDecoder(network, 3)
    detections = {}
    postures = []
    for frame in range(FRAME_COUNT):
        decoder.update(frame / RATE_HZ, output, (0, frame))
        detections |= {detection[:2]: detection for detection in decoder.detections}
        postures.append(decoder.posture)
    return list(detections.values()), postures


def test_a_short_dip_is_one_occurrence_and_a_pause_makes_two(network):
    output = make_output(network, wave_hands=np.r_[5:15, 17:25, 45:55])
    detections, _ = decode_output(network, output)
    assert [(detection.action, detection.side) for detection in detections] == [
        ("wave_hands", Side.LEFT)
    ] * 2
    assert detections[0].start == pytest.approx(6.5 / RATE_HZ - 0.5, abs=0.6 / RATE_HZ)
    assert detections[0].end == pytest.approx(26 / RATE_HZ)


def test_a_single_frame_raises_nothing(network):
    assert decode_output(network, make_output(network, kick=[20]))[0] == []


def test_actions_are_independent(network):
    output = make_output(network, fall=np.r_[5:40], wave_hands=np.r_[20:30])
    assert [detection.action for detection in decode_output(network, output)[0]] == [
        "fall",
        "wave_hands",
    ]


def test_posture_is_reported_at_once_and_then_debounced(network):
    output = make_output(network)
    output.posture_logits[0, :, Posture.STANDING] = 1
    output.posture_logits[0, np.r_[10:13, 30:60], Posture.SITTING] = 2
    assert decode_output(network, output)[1] == [Posture.STANDING] * 34 + [Posture.SITTING] * 26
