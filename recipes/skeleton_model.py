"""Rebuilds the shipped skeleton model: one streaming network for 2D and 3D."""

import os

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.models.model import Model
from actrec_ros.models.stream_network import StreamNetwork
from actrec_ros.models.training_summary import TrainingRecord
from actrec_ros.runtime.model_loading import get_shipped_path
from actrec_ros.skeleton.body import BODY_JOINTS, NECK
from actrec_ros.skeleton.features import TRAJECTORY_SELECTION
from recipes.calibration import calibrate_network
from recipes.generated_motion import FIRST_SEED
from recipes.skeleton import sources
from recipes.skeleton.batches import SkeletonBatches
from recipes.skeleton.tracker_noise import extract_residuals
from recipes.targets import Batch, describe_training

WIDTH = 128
STEP_COUNT = 6_800
BATCH_SIZE = 64
FRAME_COUNT = 112
# For each action, on people set aside, through random sensors with all their faults.
MAX_FALSE_PER_HOUR = 0.5
HAND_ACTIONS = ("stop", "thumbs_up", "thumbs_down")
_CALIBRATION_BATCH_COUNT = 40
_CALIBRATION_SEED = 2 * FIRST_SEED


def calibrate(
    network: StreamNetwork, groups: sources.Groups, residuals: FloatArray
) -> StreamNetwork:
    """Return the network with thresholds and confidences fitted to the calibration `groups`."""

    def make_batches(selected: sources.Groups, dimensions: int, seeds: range) -> list[Batch]:
        batches = SkeletonBatches(
            selected, residuals, BATCH_SIZE, FRAME_COUNT, float(dimensions == 2)
        )
        return [batches.make_batch(seed) for seed in seeds]

    seeds = range(_CALIBRATION_SEED, _CALIBRATION_SEED + _CALIBRATION_BATCH_COUNT)
    for dimensions in (2, 3):
        mixed_groups = groups if dimensions == 2 else groups | {"image_falls": []}
        everyday = make_batches({"everyday": groups["everyday"]}, dimensions, seeds)
        mixed = make_batches(mixed_groups, dimensions, seeds[::2])
        network = calibrate_network(network, dimensions, everyday, mixed, MAX_FALSE_PER_HOUR)
    return network


def make_model(network: StreamNetwork, record: TrainingRecord) -> Model:
    """Return the shipped model around a calibrated network."""
    return Model(
        "stream",
        3,
        BODY_JOINTS[:NECK],
        classes=(),
        classifiers=(),
        selection=TRAJECTORY_SELECTION,
        trained_on=record,
        detectors=(*sorted(network.actions), *HAND_ACTIONS),
        network=network,
    )


def main() -> None:
    """Train and calibrate the network, and write the model into the package."""
    from recipes.network_training import train_network

    groups = sources.read_recorded_groups("training")
    sources.add_generated_groups(groups, FIRST_SEED)
    residuals = extract_residuals(groups["exercises"])
    batches = SkeletonBatches(groups, residuals, BATCH_SIZE, FRAME_COUNT)
    network = train_network(
        batches.make_batch, STEP_COUNT, WIDTH, max((os.cpu_count() or 1) // 2, 1)
    )

    calibration_groups = sources.read_recorded_groups("calibration")
    sources.add_generated_groups(calibration_groups, _CALIBRATION_SEED, fraction=0.05)
    network = calibrate(network, calibration_groups, residuals)
    labels = [clip.labels for name in groups.keys() - {"corpus_actions"} for clip in groups[name]]
    make_model(network, describe_training(labels, sources.CREDITS)).save(
        get_shipped_path("skeleton")
    )


if __name__ == "__main__":
    main()
