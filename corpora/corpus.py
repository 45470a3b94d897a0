"""The corpus of real, unlabelled motion, and its split by subject."""

import csv
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import SIDES
from corpora.paths import DATA

Split = Literal["training", "calibration", "test"]
CORPUS_JOINTS = (
    *("head", "neck", "pelvis"),
    *(f"{side}_{joint}" for side in SIDES for joint in ("shoulder", "elbow", "wrist")),
    *(f"{side}_{joint}" for side in SIDES for joint in ("hip", "knee", "ankle")),
)


class CorpusRecording(NamedTuple):
    """One file of the corpus: metres with +Z up, or pixels. `name` starts with its set's name."""

    name: str
    subject: str
    description: str
    motion: Motion


def get_split(subject: str) -> Split:
    """Return the split of a subject, such as `cmu_12`, from the number in the name."""
    number = re.search(r"\d+", subject)
    if number is None or subject.startswith(("mars", "irds", "mmfit")):
        return "training"
    if int(number[0]) % 4 == 0 or subject == "cmu_41":  # 41 completes two hours of everyday motion.
        return "test"
    return "calibration" if int(number[0]) % 7 == 0 else "training"


def read_corpus(set_name: str, split: Split) -> Iterator[CorpusRecording]:
    """Yield the recordings of one split of a set, such as `cmu`."""
    directory = DATA / "corpus" / set_name
    with (directory / "index.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if get_split(row["subject"]) == split]
    for row in rows:
        with np.load(directory / row["file"]) as arrays:
            points = arrays["steps"].cumsum(axis=2).transpose(2, 0, 1) * arrays["resolution"]
            points[arrays["lost"].T] = np.nan
            times = np.arange(len(points)) / float(arrays["fps"])
        motion = Motion(times, CORPUS_JOINTS, points)
        name = f"{set_name}/{row['file']}"
        yield CorpusRecording(name, row["subject"], row["description"], motion)
