"""`actrec rig`: converts calibration files, and images of a board, into a rig file."""

import logging
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Optional

import typer

from actrec_ros.cli.terminal import print_lines
from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.files import check_output_path

if TYPE_CHECKING:
    from actrec_ros.io.calibration.corners import Board

# A directory's calibration files are those with a suffix in the first group that has any.
_SUFFIX_GROUPS = ((".yaml", ".yml", ".xml", ".toml", ".json"), (".p", ".txt", ".csv"))

_log = logging.getLogger(__name__)


def create_rig(
    files: Annotated[
        list[Path],
        typer.Argument(help="Calibration files or directories, and images named after cameras."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The rig file to write.")],
    units: Annotated[Optional[str], typer.Option(help="The files' unit: m, cm or mm.")] = None,
    up: Annotated[Optional[str], typer.Option(help="Their up axis: z, -z, y, -y, x, -x.")] = None,
    origin_height: Annotated[
        Optional[float], typer.Option(help="Metres from the floor up to their origin.")
    ] = None,
    size: Annotated[
        Optional[str], typer.Option(help="The image size, as 1280x720, for files without one.")
    ] = None,
    fisheye: Annotated[
        Optional[bool],
        typer.Option("--fisheye/--pinhole", help="The lens model of four unnamed coefficients."),
    ] = None,
    chessboard: Annotated[
        Optional[str], typer.Option(help="Squares of the images' chessboard, as 9x6.")
    ] = None,
    charuco: Annotated[
        Optional[str], typer.Option(help="Squares of the images' ChArUco board, as 7x5.")
    ] = None,
    square: Annotated[Optional[float], typer.Option(help="A square's side in metres.")] = None,
) -> None:
    """Import camera calibrations, find poses from a board, and draw the floor plan."""
    from actrec_ros.core.support.installation import format_actrec_command
    from actrec_ros.geometry.rig_file import write_rig
    from actrec_ros.io.calibration.floor import UP_AXIS_ROTATIONS
    from actrec_ros.io.calibration.importing import ImportOptions, import_rig
    from actrec_ros.skeleton.sizes import METRES_PER_UNIT

    up = up and up.lower().removeprefix("+")
    _check_choice("--units", units, METRES_PER_UNIT)
    _check_choice("--up", up, UP_AXIS_ROTATIONS)
    if origin_height is not None and not abs(origin_height) < 30:
        raise InputError("--origin-height: give it in metres", ErrorCode.INVALID_ARGUMENT)
    board = _parse_board(chessboard, charuco, square)
    image_size = _parse_size("--size", size, range(1, 100_000)) if size else None

    paths = list(dict.fromkeys(path for argument in files for path in _expand_path(argument)))
    plan_path = output.with_name(f"{output.stem}_floor_plan.png")
    check_output_path(output, paths)
    check_output_path(plan_path, paths)
    result = import_rig(paths, ImportOptions(units, up, origin_height, image_size, fisheye, board))
    write_rig(result.rig, output, poses=result.has_poses)

    lines = list(result.inferences)
    for camera in result.rig.cameras:
        lens = f"{camera.width} x {camera.height}, {camera.distortion_model}"
        position = " at ({:.3f}, {:.3f}, {:.3f}) m".format(*camera.position)
        line = f"{camera.name}: {lens}, fx {camera.matrix[0, 0]:.3f}"
        lines.append(line + position if result.has_poses else line)
    print_lines(*lines)
    if result.has_floor:
        from actrec_ros.visualization.floor_plan import write_floor_plan

        write_floor_plan(result.rig, plan_path)
        print_lines(f"Wrote {output} and {plan_path}.")
        return
    arguments = f"rig {shlex.quote(str(output))} IMAGE... --charuco 7x5 --square 0.12 -o room.yaml"
    log_warning(
        _log,
        ErrorCode.UNCALIBRATED_CAMERA,
        "%s has %s. Before use, lay a board on the floor, save each camera's image under the "
        "camera's name, and run: %s",
        output,
        "poses relative to a camera, but no floor"
        if result.has_poses
        else "the lenses, but no poses",
        format_actrec_command(arguments),
    )


def _check_choice(option: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        message = f"{option}: {value!r} is none of {', '.join(choices)}"
        raise InputError(message, ErrorCode.INVALID_ARGUMENT)


def _parse_board(
    chessboard: str | None, charuco: str | None, square_m: float | None
) -> "Board | None":
    from actrec_ros.io.calibration.corners import Board

    if not (square_counts := chessboard or charuco):
        return None
    if chessboard and charuco:
        raise InputError("--chessboard and --charuco: give one of them", ErrorCode.INVALID_ARGUMENT)
    if square_m is None or not 0.005 <= square_m <= 1:
        message = "--square: give the side of one square in metres, such as 0.12"
        raise InputError(message, ErrorCode.INVALID_ARGUMENT)
    option = "--charuco" if charuco else "--chessboard"
    return Board(*_parse_size(option, square_counts, range(4, 41)), square_m, bool(charuco))


def _parse_size(option: str, text: str, allowed: range) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX,]\s*(\d{1,5})\s*", text)
    if not match or not all(int(number) in allowed for number in match.groups()):
        message = f"{option}: {text!r} is not AxB, each {allowed[0]} to {allowed[-1]}"
        raise InputError(message, ErrorCode.INVALID_ARGUMENT)
    return int(match[1]), int(match[2])


def _expand_path(path: Path) -> list[Path]:
    """Return `path` itself, or the calibration files in it if it is a directory."""
    if not path.is_dir():
        return [path]
    for suffixes in _SUFFIX_GROUPS:
        if files := [file for file in path.glob("[!.]*") if file.suffix.lower() in suffixes]:
            return sorted(files)
    raise InputError(f"{path}: this directory holds no calibration file", ErrorCode.EMPTY_INPUT)
