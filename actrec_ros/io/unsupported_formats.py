"""Errors for inputs of a format that is not read."""

import re
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.installation import format_actrec_command

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_RECORDING_FORMATS = (
    "A recording is a skeleton CSV (.csv or .tsv), a video, a directory of images, a ROS 2 bag "
    "(.mcap or .db3) or a camera directory; docs/formats.md describes them."
)
_LABEL_FORMATS = "Labels are a CSV or TSV file with the columns recording, action, start and end."
# By suffixes: a description, and advice.
_UNSUPPORTED_FORMATS = {
    ".bag": ("a ROS 1 bag", "Convert it first: rosbags-convert --src IN.bag --dst OUT"),
    ".json .jsonl .ndjson": ("JSON", ""),
    ".xml .mvnx": ("XML", ""),
    ".yaml .yml": ("YAML", ""),
    ".npy .npz": ("a NumPy file", ""),
    ".pkl .pickle .pt .h5 .hdf5 .mat .parquet": ("a binary data file", ""),
    ".trc .c3d .bvh .fbx .amc .mot": ("a motion capture file", ""),
    ".skeleton": ("an NTU RGB+D skeleton file", ""),
    ".svo .svo2 .xef": ("a sensor's own recording", ""),
    ".png .jpg .jpeg .bmp": ("a single image", "For a sequence, give its directory and --fps."),
    ".zip .gz .tar .7z": ("an archive", "Unpack it first."),
    ".xlsx .xlsm .xls .ods .numbers": ("a spreadsheet", "Export it as CSV."),
    ".eaf": ("an ELAN project", "Export it as tab-delimited text."),
    ".boris": ("a BORIS project", "Export its aggregated events as TSV."),
}
# `Path` reduces the two slashes to one. A single letter before the colon is a Windows drive.
_URL = re.compile(r"([a-z][a-z\d+.-]+):[/\\]", re.IGNORECASE)


def check_supported_format(path: Path, *, is_labels_file: bool = False) -> None:
    """Raise `InputError` if the suffix of `path` is that of a known format which is not read."""
    for suffixes, (description, advice) in _UNSUPPORTED_FORMATS.items():
        if path.suffix.lower() in suffixes.split():
            formats = _LABEL_FORMATS if is_labels_file else _RECORDING_FORMATS
            raise InputError(
                f"{path}: this is {description}, which is not read. {formats} {advice}".strip(),
                ErrorCode.UNSUPPORTED_FORMAT,
            )


def check_not_url(path: Path | str) -> None:
    """Raise `InputError` if `path` is a URL. The message omits it, as it may hold a password."""
    if match := _URL.match(str(path)):
        command = format_actrec_command("demo --camera ADDRESS")
        raise InputError(
            f"{match[1]}:// addresses are not read, only files and directories. Save it to a file "
            f"first, or watch a network camera with `{command}`.",
            ErrorCode.UNSUPPORTED_FORMAT,
        )


def make_not_a_recording_error(path: Path) -> InputError:
    """Return the error for a file or a directory that is no recording of any kind."""
    return InputError(
        f"{path}: this is not a recording. {_RECORDING_FORMATS}", ErrorCode.UNSUPPORTED_FORMAT
    )
