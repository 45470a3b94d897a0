"""`actrec evaluate --report`: one page that needs no other file and runs no script."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from actrec_ros.core.support.files import atomic_write
from actrec_ros.evaluation.clips import ClipResult, ClipScores
from actrec_ros.evaluation.comparison import Evaluation
from actrec_ros.evaluation.insight import (
    compute_explained_variance,
    compute_prototype_distances,
    get_triangles,
)
from actrec_ros.evaluation.streams import StreamSummary
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.models.model import Model
from actrec_ros.models.training_summary import ClipSummary
from actrec_ros.runtime.registry import get_method
from actrec_ros.visualization.model_summary import format_model_summary
from actrec_ros.visualization.reporting import charts
from actrec_ros.visualization.reporting.strips import draw_strips
from actrec_ros.visualization.reporting.timelines import make_timelines

_WORST_CLIP_COUNT = 8
_MAX_DRAWN_ACTIONS = 40
_MIN_CONFIDENCES = (0.0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class _Run(NamedTuple):
    """The metrics of one model, under the `name` that the user gave."""

    name: str
    clips: ClipSummary | None
    stream: StreamSummary | None
    actions: set[str]
    by_confidence: dict[float, StreamSummary]


def write_report(
    path: Path,
    labels: Path,
    evaluations: Sequence[tuple[str, Evaluation]],
    options: ReadOptions = DEFAULT_OPTIONS,
) -> None:
    """Write the page about the first of the named `evaluations`. A second is its baseline."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1] / "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["file_name"] = partial(_format_recording_path, labels)
    runs = [_summarize_run(name, evaluation) for name, evaluation in evaluations]
    _, evaluation = evaluations[0]
    model = evaluation.model
    clips = evaluation.clips
    stream = evaluation.stream
    page = templates.get_template("report.html").render(
        model=model,
        labels=labels,
        runs=runs,
        actions=sorted({action for run in runs for action in run.actions}),
        excluded_label_count=evaluation.excluded_label_count,
        uses_whole_segments=not len(get_method(model.method).decoding.window_lengths_s),
        model_summary=_format_stored_summary(model),
        clips=clips and {**clips.summary(), **_make_clip_sections(model, clips, options)},
        stream=runs[0].stream,
        tradeoff=stream and charts.plot_tradeoff([run.by_confidence for run in runs]),
        timelines=stream and make_timelines(stream),
        triangles=charts.make_triangle_diagrams(get_triangles(model)),
        variance=_make_variance_section(model, clips.clips if clips else []),
    )
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8", errors="replace")


def _format_recording_path(labels: Path, recording: Path) -> str:
    """Return a recording's path relative to the labels, or in full if that is shorter."""
    directory = (labels if labels.is_dir() else labels.parent).resolve()
    return min(os.path.relpath(recording, directory), str(recording), key=len)


def _summarize_run(name: str, evaluation: Evaluation) -> _Run:
    clips = evaluation.clips.summary() if evaluation.clips else None
    actions = set(clips["recall"]) if clips else set()
    if not evaluation.stream:
        return _Run(name, clips, None, actions, {})
    stream = evaluation.stream.summary()
    by_confidence = {
        min_confidence: evaluation.stream.filter_by_confidence(min_confidence).summary()
        for min_confidence in _MIN_CONFIDENCES
    }
    return _Run(name, clips, stream, actions | stream["actions"].keys(), by_confidence)


def _format_stored_summary(model: Model) -> list[str]:
    """Omit the confusions from training, which would be read as this evaluation's."""
    record = model.trained_on.copy()
    if estimate := record.get("estimate"):
        record["estimate"] = {**estimate, "confusions": []}
    return format_model_summary(replace(model, trained_on=record))


def _make_clip_sections(
    model: Model, scores: ClipScores, options: ReadOptions
) -> dict[str, object]:
    clips = scores.clips

    def rank_clip(index: int) -> tuple[bool, bool, float]:
        """Put errors first, then clips of actions that the model lacks, then low margins."""
        clip = clips[index]
        is_labelled = np.array(scores.actions) == clip.action
        margin = clip.scores[is_labelled].sum() - clip.scores[~is_labelled].max(initial=0)
        return clip.action == clip.prediction, not is_labelled.any(), margin

    triangles = get_triangles(model)
    worst_first = sorted(range(len(clips)), key=rank_clip)
    drawable = [index for index in worst_first if not clips[index].missing_reason]
    worst = worst_first[:_WORST_CLIP_COUNT]
    best_by_action = {clips[index].action: index for index in drawable}
    best = dict(sorted(best_by_action.items())[:_MAX_DRAWN_ACTIONS])
    drawn = {*worst, *(() if len(triangles) else best.values())}.intersection(drawable)
    strips = draw_strips(model, clips, drawn, options)
    prediction_counts = Counter(clip.prediction for clip in clips)
    label_counts = Counter(clip.action for clip in clips)
    return {
        "label_counts": dict(sorted(label_counts.items())),
        "prediction_counts": prediction_counts,
        "columns": sorted(label_counts) + sorted(set(prediction_counts) - set(label_counts)),
        "pair_counts": Counter((clip.action, clip.prediction) for clip in clips),
        "distances": compute_prototype_distances(model, clips),
        "worst": [(clips[index], strips.get(index)) for index in worst],
        "areas": {
            action: charts.plot_areas(clips[index].track, triangles)
            for action, index in best.items()
            if len(triangles)
        },
        "volumes": {action: strips[index] for action, index in best.items() if index in strips},
    }


def _make_variance_section(model: Model, clips: Sequence[ClipResult]) -> dict[str, object] | None:
    if (variance := compute_explained_variance(model, clips)) is None:
        return None
    fractions, kept_count = variance
    return {
        "chart": charts.plot_variance(fractions, kept_count),
        "kept_count": kept_count,
        "fraction": fractions[:kept_count].sum(),
    }
