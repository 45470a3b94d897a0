"""Measures the value ranges of the body networks' tensors, which 8-bit quantization needs.

python -m recipes.pose_ranges DATA
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.pose.crops import Crop
from actrec_ros.pose.litert import UNPACKING_OPERATORS, LiteRtNetwork
from actrec_ros.pose.network_files import BODY_LANDMARKS, PERSON_DETECTOR, read_networks
from actrec_ros.pose.networks import RANGES_FILE, PoseNetworks, make_body_input, make_detector_input
from actrec_ros.pose.quantization import get_operator_code

# Each network's backbone. Its first layers and its heads lose too much accuracy in 8 bits.
_TENSORS = {
    PERSON_DETECTOR: set(range(18, 368)) - {304, 336},
    BODY_LANDMARKS: set(range(212, 272)) - {218, 219, 228, 229, 253, 254},
}
# These operators cannot rescale, so their output has the range of their input.
_RANGE_PRESERVING = (schema.BuiltinOperator.PAD, schema.BuiltinOperator.RESIZE_BILINEAR)
_SUBJECTS = ("s1", "s3")


def _sample_images(data: Path) -> Iterator[ImageArray]:
    for label in read_labels(data / "videos/gmdcsa24/labels.csv"):
        if label.subject in _SUBJECTS:
            images = list(VideoReader(label.recording).read_images())
            yield from (images[int(fraction * len(images))] for fraction in (0.2, 0.6))


def _measure_ranges(
    content: bytes, tensors: set[int], inputs: Sequence[FloatArray]
) -> list[list[float]]:
    """Return `[tensor, minimum, maximum]` for each of `tensors`, averaged over `inputs`."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    layers = {
        int(layer.outputs[0]): layer
        for layer in model.subgraphs[0].operators
        if layer.outputs[0] in tensors
        and get_operator_code(model, layer) not in UNPACKING_OPERATORS
    }
    network = LiteRtNetwork(content, list(layers), {})
    extremes = np.array(
        [[(output.min(), output.max()) for output in network.run(values)] for values in inputs]
    )
    ranges = dict(zip(layers, extremes.mean(axis=0, dtype=float).round(1).tolist(), strict=True))
    for tensor, layer in layers.items():
        if get_operator_code(model, layer) in _RANGE_PRESERVING:
            ranges[tensor] = ranges[layer.inputs[0]]
    return [[tensor, *bounds] for tensor, bounds in ranges.items()]


def main(data: Path) -> None:
    """Write the ranges that the training videos give."""
    networks = PoseNetworks(download=True)
    images = list(_sample_images(data))
    inputs = {
        PERSON_DETECTOR: [make_detector_input(image, Crop.from_image(image)) for image in images],
        BODY_LANDMARKS: [
            make_body_input(image, detection.crop)
            for image in images
            for detection in networks.detect_people(image)[:1]
        ],
    }
    contents = read_networks()
    ranges = {
        name: _measure_ranges(contents[name], tensors, inputs[name])
        for name, tensors in _TENSORS.items()
    }
    RANGES_FILE.write_text(json.dumps(ranges) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
