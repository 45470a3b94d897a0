"""Detecting the kind of a recording from its path."""

from importlib.util import find_spec
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.installation import format_install_command

RIG_FILE = "rig.yaml"
BAG_SUFFIXES = (".mcap", ".db3")
IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {
        *(".3gp", ".avi", ".flv", ".gif", ".h264", ".h265", ".hevc", ".ivf", ".m2ts", ".m4v"),
        *(".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv"),
        *(".ts", ".webm", ".wmv", ".y4m"),
    }
)


def is_camera_directory(path: Path) -> bool:
    """Return whether `path` is a directory with a rig file."""
    return (path / RIG_FILE).is_file()


def is_image_directory(path: Path) -> bool:
    """Return whether `path` is a directory with image files directly in it, and no rig file."""
    if not path.is_dir() or is_camera_directory(path):
        return False
    return any(file.suffix.lower() in IMAGE_SUFFIXES for file in path.glob("[!.]*"))


def list_bag_files(path: Path) -> list[Path]:
    """Return the storage files of a bag directory, or one such file, in recording order."""
    candidates = path.iterdir() if path.is_dir() else [path]
    files = [file for file in candidates if file.suffix in BAG_SUFFIXES]
    return sorted(files, key=lambda file: (len(file.name), file.name))  # _9 comes before _10


def is_bag(path: Path) -> bool:
    """Return whether `path` is a bag's directory or one of its files."""
    return (path / "metadata.yaml").is_file() or bool(list_bag_files(path))


def is_video(path: Path) -> bool:
    """Return whether `path` has the suffix of a video file."""
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def is_recording(path: Path) -> bool:
    """Return whether `path` looks like a recording of any kind."""
    return (
        path.suffix.lower() in (".csv", ".tsv")
        or is_video(path)
        or is_camera_directory(path)
        or is_bag(path)
        or is_image_directory(path)
    )


def require_rosbags(path: Path) -> None:
    """Raise `InputError` unless rosbags, which the nodes do not need, is installed."""
    if not find_spec("rosbags"):
        raise InputError(
            f"{path}: bags need the rosbags library. Run: {format_install_command('rosbags')}",
            ErrorCode.MISSING_PACKAGE,
        )
