"""Finding people in real footage, in which nobody does any of the shipped model's actions."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from actrec_ros.core.observations import Observation
from actrec_ros.core.states import Posture
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.io.video.camera_directory import CameraDirectory
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import create_volume_recognizer
from actrec_ros.simulation.figure import polar_to_cartesian
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.volume.frames import Body, CameraFrames
from actrec_ros.volume.people.finder import PeopleFinder
from benchmarks.table import print_row
from corpora.paths import DATA

SEAT = (0.35, -0.05)  # of the one person, as the data set's README measures it
Fault = Callable[
    [ImageArray, ImageArray], ImageArray | None
]  # of a mask, and the one at which the fault began
FAULTS: dict[str, Fault] = {
    "dead": lambda mask, first_mask: None,
    "without a band of 30 rows": lambda mask, first_mask: np.vstack(
        [mask[:170], 0 * mask[170:200], mask[200:]]
    ),
    "blank": lambda mask, first_mask: 0 * mask,
    "frozen": lambda mask, first_mask: first_mask,
    "covered, so all foreground": lambda mask, first_mask: np.full_like(mask, 255),
    "knocked aside by 40 pixels": lambda mask, first_mask: np.roll(mask, 40, axis=1),
    "knocked down by 60 pixels": lambda mask, first_mask: np.roll(mask, -60, axis=0),
}


class Outcome(NamedTuple):
    """The fractions of frames with the right people and posture, and what was reported."""

    right: float
    posture: float
    ids: int
    events: int
    reported: set[str]


def run_recognizer(
    directory: CameraDirectory,
    frames: Iterable[CameraFrames],
    right: Callable[[list[Observation]], bool],
    posture: Posture,
) -> Outcome:
    """Play frames through the shipped model."""
    finder = PeopleFinder(directory.rig, backgrounds=directory.backgrounds)
    recognizer = create_volume_recognizer(load_model("default", "volume"), finder)
    verdicts = []
    postures = []
    ids = set()
    events = 0
    reported = set()
    for frame in frames:
        events += len(recognizer.update(frame))
        verdicts.append(right(list(recognizer.observations)))
        postures += [state.posture == posture for state in recognizer.states()]
        ids |= {observation.person for observation in recognizer.observations}
        reported |= finder.health.faults.keys()
    return Outcome(float(np.mean(verdicts)), float(np.mean(postures)), len(ids), events, reported)


def inject_fault(
    frames: Sequence[CameraFrames], camera: str, fault: Fault
) -> Iterator[CameraFrames]:
    """Yield the frames with one camera's mask changed, or gone where `fault` gives None."""
    for frame in frames:
        images = {**frame.images, camera: fault(frame.images[camera], frames[0].images[camera])}
        yield replace(
            frame, images={name: image for name, image in images.items() if image is not None}
        )


def track_without_background(
    directory: CameraDirectory, speed: float, heading: float
) -> list[list[Body]]:
    """Return who is found after the first second, with no images of the empty room.

    A rendered person, drawn over the real room, drifts along from the very first frame.
    """
    motion = perform(["shifting_weight", "talking"], int(heading)).motion
    offsets = np.outer(speed * (motion.times - 1.2), np.append(polar_to_cartesian(1, heading), 0))
    renderer = Renderer(
        {"1": replace(motion, points=motion.points + offsets[:, None])}, directory.rig
    )
    renderer.room_images = {name: images[0] for name, images in directory.backgrounds.items()}
    finder = PeopleFinder(directory.rig)
    return [finder.update(frame) for frame in renderer.render_images(np.arange(50) / 20)][20:]


def has_four_people(observations: list[Observation]) -> bool:
    """Return whether exactly four people are seen."""
    return len(observations) == 4


def has_one_seated_person(observations: list[Observation]) -> bool:
    """Return whether one person is seen, within 0.15 m of where they sit."""
    return len(observations) == 1 and math.dist(observations[0].position[:2], SEAT) <= 0.15


def main() -> None:
    """Print a row for each recording, each camera fault, and each start without a background."""
    seated, walking = (
        CameraDirectory(DATA / "cameras" / f"utrecht_{name}") for name in ("1person", "4persons")
    )
    frames = list(walking.frames())
    print_row(
        "real footage", "frames right", "posture right", "ids", "false events", "cameras named"
    )
    for title, outcome in (
        (
            "one seated person, from colour",
            run_recognizer(seated, seated.frames(), has_one_seated_person, Posture.SITTING),
        ),
        (
            "four people walking, from masks",
            run_recognizer(walking, frames, has_four_people, Posture.STANDING),
        ),
    ):
        print_row(title, *outcome[:-1], len(outcome.reported))

    print_row(
        "each camera in turn is",
        "frames right, worst",
        "ids, most",
        "false events, all",
        "named",
        "others named",
    )
    for title, fault in FAULTS.items():
        runs = {
            name: run_recognizer(
                walking, inject_fault(frames, name, fault), has_four_people, Posture.STANDING
            )
            for name in walking.rig.names
        }
        right, _, ids, events, _ = zip(*runs.values(), strict=True)
        reported = sum(name in run.reported for name, run in runs.items())
        others = sum(len(run.reported - {name}) for name, run in runs.items())
        print_row(title, min(right), max(ids), sum(events), reported, others)

    print_row("in view from the first frame, at", "frames with one person", "ids, most")
    for speed in (0.2, 0.5, 1.0):
        runs = [track_without_background(seated, speed, heading) for heading in (10, 140, 250)]
        single_fraction = np.mean([len(bodies) == 1 for run in runs for bodies in run])
        print_row(
            f"{speed} m/s",
            single_fraction,
            max(len({body.person for bodies in run for body in bodies}) for run in runs),
        )


if __name__ == "__main__":
    main()
