"""The arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Optional

import typer

from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions

MODEL_HELP = "A model file, or 'default' for the shipped model that suits the input."

RecordingArgument = Annotated[
    Path, typer.Argument(help="A video, image directory, skeleton CSV, camera directory or bag.")
]
ModelOption = Annotated[str, typer.Option(help=MODEL_HELP)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
EitherHandOption = Annotated[
    bool, typer.Option("--either-hand", help="Also learn the mirror image.")
]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
BrowserOption = Annotated[bool, typer.Option(help="Open the page in a browser.")]

# The type and the help text of each field of ReadOptions.
_READ_OPTIONS: dict[str, tuple[object, str]] = {
    "topic": (str, "The topic to read from a bag; for cameras, several with commas."),
    "layout": (str, "Joint order of unnamed points: coco, h36m and so on, or names with commas."),
    "rig": (Optional[Path], "A rig file, in place of the recording's own calibration."),
    "camera_info": (Optional[Path], "One camera's calibration file; gives 2D people a position."),
    "horizontal_fov": (float, "One camera's field of view in degrees, in place of --camera-info."),
    "fixed_frame": (str, "A stationary TF frame of the bag, with +Z up."),
    "up": (str, "The skeletons' axis that points up, such as z or -y."),
    "swap_sides": (bool, "Exchange left and right, for a mirrored tracker."),
    "aspect_ratio": (float, "Image width over height, for points given as fractions."),
    "fps": (float, "The frame rate of a recording that has frame numbers or no time."),
    "pose": (bool, "On a rig's colour footage: also find skeletons, and fuse both paths."),
    "networks": (Optional[Path], "A directory with the pose networks, in place of your cache."),
}


def add_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one option for each field of its parameter `options: ReadOptions`."""

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        options = ReadOptions(**{name: arguments.pop(name) for name in _READ_OPTIONS})
        command(**arguments, options=options)

    parameters = dict(inspect.signature(command).parameters)
    del parameters["options"]
    for name, (value_type, help_text) in _READ_OPTIONS.items():
        option = typer.Option(f"--{name.replace('_', '-')}", help=help_text, show_default=False)
        parameters[name] = inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=getattr(DEFAULT_OPTIONS, name),
            annotation=Annotated[value_type, option],
        )
    vars(run_command)["__signature__"] = inspect.Signature(list(parameters.values()))
    run_command.__annotations__ = {
        name: parameter.annotation for name, parameter in parameters.items()
    }
    return run_command
