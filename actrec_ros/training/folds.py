"""Assignment of tracks to cross-validation folds."""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np

from actrec_ros.core.events import IDLE, IGNORE
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.support.arrays import IntArray

_FOLD_COUNT = 5


def assign_folds(tracks: Sequence[LabelledTrack]) -> tuple[str, IntArray]:
    """Split the tracks by subject, or else by recording, with each action spread over the folds.

    Returns:
        `subject` or `recording`, and each track's fold; -1 marks a track that is never held out.
    """
    from sklearn.model_selection import StratifiedGroupKFold

    by_subject = len({labelled.subject for labelled in tracks} - {None}) > 1
    groups = [(by_subject and labelled.subject) or labelled.recording for labelled in tracks]
    samples = [
        (index, action)
        for index, labelled in enumerate(tracks)
        for action in sorted({interval.action for interval in labelled.intervals} or {IDLE})
    ]
    track_indices = np.array([index for index, _ in samples])
    actions = [action for _, action in samples]
    fold_count = min(_FOLD_COUNT, len(set(groups)), max(Counter(actions).values()))
    folds = np.zeros(len(tracks), int)
    if fold_count > 1:
        splitter = StratifiedGroupKFold(fold_count)
        sample_groups = [groups[index] for index in track_indices]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # an action has fewer tracks than folds
            for fold, (_, held_out) in enumerate(splitter.split(actions, actions, sample_groups)):
                folds[track_indices[held_out]] = fold
    # A fold with all the examples of an action would be tested on an action it was not trained on.
    fold_counts = Counter(
        action for action, _ in set(zip(actions, folds[track_indices], strict=True))
    )
    for index, action in samples:
        if fold_counts[action] == 1 and action not in (IDLE, IGNORE):
            folds[index] = -1
    return "subject" if by_subject else "recording", folds
