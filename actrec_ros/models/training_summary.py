"""A model's training record, and its text: the data, the estimated accuracy, and advice."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

_ADVISED_EXAMPLE_COUNT = 5
_ADVISED_SUBJECT_COUNT = 3
_ADVISED_RECALL = 0.85
_MAX_LISTED_ACTIONS = 5
_MAX_LISTED_CONFUSIONS = 3


class Confusion(TypedDict):
    """How many clips of `action` were classified as `taken_for`."""

    action: str
    taken_for: str
    clips: int


class ClipSummary(TypedDict):
    """The metrics of cut clips, as `actrec evaluate --json` prints them."""

    accuracy: float
    clips: int
    recall: dict[str, float]
    mean_recall: float
    confusions: list[Confusion]


class Estimate(ClipSummary, total=False):
    """Cross-validated metrics. `held_out` is `subject` or `recording`, and `f1` is of events."""

    held_out: str
    f1: float


class TrainingRecord(TypedDict, total=False):
    """A model's `trained_on`.

    `false_per_hour` has each taught action's rate of false events on the bank of everyday motion.
    """

    examples: dict[str, int]
    recordings: int
    subjects: int
    minutes: float
    seed: int
    credits: list[str]
    estimate: Estimate | None
    false_per_hour: dict[str, float]


def format_example_counts(actions: Sequence[str], record: TrainingRecord) -> str:
    """Return the actions, each with its number of examples if it was trained from examples."""
    counts = record.get("examples", {})
    return ", ".join(
        f"{action} ({counts[action]})" if action in counts else action for action in actions
    )


def format_training_summary(record: TrainingRecord, with_credits: bool = True) -> list[str]:
    """Return the lines that describe a training record."""
    lines = []
    if "minutes" in record:
        subjects = f" of {record['subjects']} subjects" if record.get("subjects", 0) > 1 else ""
        lines.append(
            f"Trained on {record['minutes']:.1f} minutes in {record['recordings']} recordings"
            f"{subjects}."
        )
    if with_credits:
        lines += [f"Source: {credit}" for credit in record.get("credits", ())]
    lines += [
        format_false_rate(action, rate) for action, rate in record.get("false_per_hour", {}).items()
    ]
    if "estimate" in record:
        lines += [*_format_estimate(record["estimate"]), _format_advice(record)]
    return lines


def format_false_rate(action: str, false_per_hour: float) -> str:
    """Return a sentence with a taught action's rate of false events."""
    rate = "less than 1 false event" if false_per_hour < 1 else f"{false_per_hour:.1f} false events"
    return f"In recorded everyday motion, {action!r} gives {rate} an hour."


def _format_estimate(estimate: Estimate | None) -> Iterator[str]:
    if not estimate:
        yield "No estimate: that takes a training with each action in two recordings or more."
        return
    events = f", and events have an F1 of {estimate['f1']:.2f}" if "f1" in estimate else ""
    yield (
        f"Cross-validated by {estimate['held_out']}: {estimate['accuracy']:.1%} of "
        f"{estimate['clips']} clips are right{events}."
    )
    for confusion in estimate["confusions"][:_MAX_LISTED_CONFUSIONS]:
        yield "Confused: {action} taken for {taken_for} in {clips} clips.".format(**confusion)


def _format_advice(record: TrainingRecord) -> str:
    estimate = record.get("estimate")
    recall = estimate["recall"] if estimate else {}
    by_recall = sorted(recall, key=recall.__getitem__)
    low_recall = [action for action in by_recall if recall[action] < _ADVISED_RECALL]
    counts = record.get("examples", {})
    rare = [action for action, count in counts.items() if count < _ADVISED_EXAMPLE_COUNT]
    advice = []
    if actions := list(dict.fromkeys(low_recall + rare))[:_MAX_LISTED_ACTIONS]:
        advice.append(f"more of {', '.join(actions)}")
    if record.get("subjects", 0) < _ADVISED_SUBJECT_COUNT:
        advice.append("other people, named in a 'subject' column")
    return (
        f"Record next: {'; '.join(advice) or 'everyday motion that must raise nothing, as idle'}."
    )
