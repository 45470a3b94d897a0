"""Evaluation of a model and its baseline on the same labels."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import IDLE, IGNORE, normalize_action_name
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.evaluation.clips import (
    ClipScores,
    evaluate_clips,
    score_labels,
    select_clip_labels,
)
from actrec_ros.evaluation.streams import StreamScores, StreamSummary, evaluate_stream
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.tables.labels import Label, normalize_action_names
from actrec_ros.models.model import Model
from actrec_ros.models.training_summary import ClipSummary

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """One model's results. Actions have the same spelling in all results of one comparison.

    Attributes:
        is_stream: Whether `stream` is the main result, which gates apply to, or `clips`.
        excluded_label_count: The number of labels whose action was not selected.
    """

    model: Model
    clips: ClipScores | None
    stream: StreamScores | None
    is_stream: bool = True
    excluded_label_count: int = 0

    def summary(self) -> ClipSummary | StreamSummary:
        """Return the metrics of the main result."""
        scores = self.stream if self.is_stream else self.clips
        assert scores
        return scores.summary()


def evaluate_models(
    models: Sequence[Model],
    labels: Sequence[Label],
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = null_progress,
    actions: Collection[str] | None = None,
    stream: bool = False,
    for_report: bool = False,
) -> list[Evaluation]:
    """Evaluate each model, on events if `stream` and else on clips; with `for_report`, on both.

    The first model is the one under test. `actions` selects the actions to evaluate.

    Raises:
        InputError: `actions` has an unknown name, or the labels leave nothing to evaluate.
    """
    spellings: list[str] = []
    for model in models:
        spellings += [normalize_action_name(action, spellings) for action in model.actions]
    labels = normalize_action_names(labels, spellings)
    selected = _check_actions(actions or (), {*spellings, *(label.action for label in labels)})
    clip_labels = select_clip_labels(labels, selected)
    excluded_count = len(select_clip_labels(labels, None)) - len(clip_labels)
    unknown = sorted({label.action for label in clip_labels} - set(models[0].actions))
    if unknown and not selected:
        log_warning(
            _log,
            ErrorCode.UNKNOWN_ACTION,
            "the model does not know %s, so those labels count as misses. "
            "To leave them out, name the actions to judge with --actions.",
            ", ".join(unknown),
        )
    evaluations: list[Evaluation] = []
    for model in models:
        clips = None
        events = None
        if not (stream or evaluations):
            clips = evaluate_clips(model, labels, options, progress, selected)
        elif clip_labels and (for_report or not stream):
            clips = score_labels(model, clip_labels, options, progress, spellings)
        if stream or for_report:
            events = evaluate_stream(model, labels, options, progress, selected, spellings)
            summary = events.summary()
            if stream and not (summary["minutes"] or summary["occurrences"]):
                raise InputError(
                    "all the labelled time is ignored, so there is nothing to judge.",
                    ErrorCode.INVALID_LABEL,
                )
        evaluations.append(Evaluation(model, clips, events, stream, excluded_count))
    return evaluations


def _check_actions(names: Collection[str], known: set[str]) -> list[str] | None:
    """Return `names` in the spelling of `known`, or None if there are none."""
    known = known - {IDLE, IGNORE}
    actions = [normalize_action_name(name, known) for name in names if name.strip()]
    if unknown := [action for action in actions if action not in known]:
        raise InputError(
            f"--actions: neither the model nor the labels have {', '.join(unknown)}; "
            f"choose from {', '.join(sorted(known))}.",
            ErrorCode.UNKNOWN_ACTION,
        )
    return actions or None
