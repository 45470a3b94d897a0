"""The limits by which `actrec evaluate` fails a model in CI."""

from collections.abc import Iterator
from dataclasses import dataclass

from actrec_ros.evaluation.comparison import Evaluation
from actrec_ros.evaluation.streams import StreamSummary


@dataclass(frozen=True)
class Gates:
    """Limits on a model's metrics; None is no limit. `max_delay_s` is on the 90th percentile."""

    min_f1: float | None = None
    min_recall: float | None = None
    max_false_per_hour: float | None = None
    max_delay_s: float | None = None

    @property
    def requires_stream(self) -> bool:
        """Whether a limit applies to events, which cut clips do not have."""
        limits = (self.min_f1, self.max_false_per_hour, self.max_delay_s)
        return any(limit is not None for limit in limits)

    def list_failures(
        self, evaluation: Evaluation, baseline: Evaluation | None = None
    ) -> list[str]:
        """Return a message for each exceeded limit, and each action worse than in `baseline`."""
        failures = [
            f"{action}: recall {recall:.3f} is below --min-recall {self.min_recall:g}"
            for action, recall in _get_recalls(evaluation).items()
            if self.min_recall is not None and recall < self.min_recall
        ]
        if evaluation.is_stream and evaluation.stream:
            failures += self._check_events(evaluation.stream.summary())
        if baseline:
            failures += _find_regressions(evaluation, baseline)
        return failures

    def _check_events(self, summary: StreamSummary) -> Iterator[str]:
        if self.min_f1 is not None and summary["f1"] < self.min_f1:
            yield f"F1 {summary['f1']:.3f} is below --min-f1 {self.min_f1:g}"
        rate = summary["false_per_hour"]
        if self.max_false_per_hour is not None and rate > self.max_false_per_hour:
            yield (
                f"{rate:.1f} false events an hour is above "
                f"--max-false-per-hour {self.max_false_per_hour:g}"
            )
        if self.max_delay_s is None or not summary["occurrences"]:
            return
        delay_s = summary["p90_delay"]
        if delay_s is None:
            yield f"no labelled action was found, so --max-delay-s {self.max_delay_s:g} is not met"
        elif delay_s > self.max_delay_s:
            yield (
                f"the 90th percentile of delay, {delay_s:+.2f} s, is above "
                f"--max-delay-s {self.max_delay_s:g}"
            )


def _find_regressions(evaluation: Evaluation, baseline: Evaluation) -> Iterator[str]:
    recalls = _get_recalls(evaluation)
    for action, expected in _get_recalls(baseline).items():
        if recalls[action] < expected:
            yield f"{action}: recall {recalls[action]:.3f} is below the baseline's {expected:.3f}"
    baseline_counts = _get_false_counts(baseline)
    for action, count in _get_false_counts(evaluation).items():
        baseline_count = baseline_counts.get(action, 0)
        if count > baseline_count:
            yield f"{action}: false events rose from the baseline's {baseline_count} to {count}"


def _get_recalls(evaluation: Evaluation) -> dict[str, float]:
    if evaluation.is_stream and evaluation.stream:
        counts = evaluation.stream.summary()["actions"]
        recalls = {action: counts[action]["recall"] for action in counts}
        return {action: recall for action, recall in recalls.items() if recall is not None}
    return evaluation.clips.summary()["recall"] if evaluation.clips else {}


def _get_false_counts(evaluation: Evaluation) -> dict[str, int]:
    if not (evaluation.is_stream and evaluation.stream):
        return {}
    counts = evaluation.stream.summary()["actions"]
    return {action: counts[action]["false"] for action in counts}
