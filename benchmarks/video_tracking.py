"""Whether one camera's ids persist: through leaving and returning, and through lying still."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from actrec_ros.core.states import Posture
from actrec_ros.io.tables.labels import Label
from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.pose.networks import load_shared_networks
from actrec_ros.pose.tracker import PoseTracker
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import skeleton_recognizer
from benchmarks.table import print_row
from benchmarks.video_accuracy import read_split

_VISIT_COUNT = 100
_VISIT_FRAME_COUNT = 12
_FPS = 10
_GAP_RANGE_S = (1.0, 8.0)
_MAX_ABSENCE_S = 58.0
_HOLD_S = 10.0


def _measure_returns() -> None:
    """Join the starts of clips of five people, at any distance, with black gaps between them."""
    splits = [read_split("iri_gestures_dev", held_out) for held_out in (False, True)]
    visits = [(label, held_out) for held_out, labels in enumerate(splits) for label in labels]
    random = np.random.default_rng(0)
    tracker = PoseTracker(load_shared_networks(None))
    last_visits: dict[str, tuple[str, float]] = {}
    owners: dict[str, str] = {}
    counts = [Counter[str](), Counter[str]()]
    time = 0.0
    for index in random.permutation(len(visits))[:_VISIT_COUNT]:
        label, held_out = visits[index]
        ids = Counter[str]()
        for image in islice(VideoReader(label.recording).read_images(), _VISIT_FRAME_COUNT):
            time += 1 / _FPS
            frame = tracker.track(image, time)
            if frame.people:  # The tallest person is the subject; others may pass behind.
                tops = np.nanmin(frame.points[:, :33, 1], axis=1)
                heights = np.nanmax(frame.points[:, :33, 1], axis=1) - tops
                ids[frame.people[heights.argmax()]] += 1
        person = ids.most_common(1)[0][0] if ids else f"missed {index}"
        counts[held_out]["visits"] += 1
        counts[held_out]["wrong"] += owners.get(person, label.subject) != label.subject
        owners[person] = label.subject
        previous_id, previous_s = last_visits.get(label.subject, ("", -np.inf))
        if time - previous_s < _MAX_ABSENCE_S:
            counts[held_out]["returns"] += 1
            counts[held_out]["kept"] += person == previous_id
        last_visits[label.subject] = (person, time)
        for _ in range(round(2 * random.uniform(*_GAP_RANGE_S))):
            time += 0.5
            tracker.track(0 * image, time)
    print_row("returns within a minute", *(count["returns"] for count in counts))
    print_row("returns that keep their id", *(c["kept"] / c["returns"] for c in counts))
    print_row("visits that take another's id", *(c["wrong"] / c["visits"] for c in counts))


def _track_held_fall(label: Label) -> tuple[bool, bool]:
    """Return whether one id lasts until `_HOLD_S` after a clip, and whether it is then lying."""
    tracker = PoseTracker(load_shared_networks(None))
    recognizer = skeleton_recognizer(load_model("default", "skeleton", dimensions=2))
    ids = set()
    for lazy_image in VideoReader(label.recording).read_lazy_images():
        if tracker.is_due(lazy_image.time):
            image = lazy_image.decode()
            frame = tracker.track(image, lazy_image.time)
            recognizer.update(frame)
            ids.update(frame.people)
    for time in frame.time + np.arange(1, _HOLD_S * _FPS) / _FPS:
        frame = tracker.track(image, float(time))
        recognizer.update(frame)
        ids.update(frame.people)
    is_kept = len(ids) == 1 and bool(frame.people)
    return is_kept, is_kept and [s.posture for s in recognizer.states()] == [Posture.LYING]


def _measure_falls(title: str, splits: Sequence[Sequence[Label]]) -> None:
    fractions = np.array(
        [np.mean(list(map(_track_held_fall, labels)), axis=0) for labels in splits]
    )
    print_row(f"{title}: falls", *map(len, splits))
    print_row(f"{title}: one id, in view {_HOLD_S:.0f} s after the clip", *fractions[:, 0])
    print_row(f"{title}: and `lying`", *fractions[:, 1])


def main() -> None:
    """Print the metrics."""
    print_row("", "tuned on", "held out")
    _measure_returns()
    for data_set in ("gmdcsa24", "le2i"):
        _measure_falls(data_set, [read_split(data_set, held, ["fall"]) for held in (False, True)])


if __name__ == "__main__":
    main()
