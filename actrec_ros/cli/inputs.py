"""Checks on the labels that `train` and `evaluate` are given."""

from collections.abc import Sequence
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.files import check_output_path
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.tables.labels import Label, read_labels


def read_required_labels(path: Path, options: ReadOptions) -> list[Label]:
    """Read a labels file, and raise `InputError` if it has no rows."""
    labels = read_labels(path, options)
    if not labels:
        raise InputError(f"{path}: there are no rows below the header.", ErrorCode.EMPTY_INPUT)
    return labels


def check_output_against_labels(
    output: Path, labels_path: Path, labels: Sequence[Label], options: ReadOptions
) -> None:
    """Raise `InputError` if `output` is the labels file, a labelled recording or a calibration."""
    labels_file = labels_path / "labels.csv" if labels_path.is_dir() else labels_path
    recordings = {label.recording for label in labels}
    check_output_path(
        output, filter(None, (labels_file, options.rig, options.camera_info, *recordings))
    )
