"""The programs that the launch files start, as plain data that is testable without `launch`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.nodes.base.transport import find_config_file

if TYPE_CHECKING:
    from launch import Action, LaunchContext, LaunchDescription

Arguments = Mapping[str, str]


class Program(NamedTuple):
    """A node if `namespace` is set, and otherwise a command.

    `parameter_values` take precedence over `parameter_files`, of which the last one wins.
    """

    executable: str
    namespace: str = ""
    parameter_files: tuple[str, ...] = ()
    parameter_values: Mapping[str, object] = {}
    arguments: tuple[str, ...] = ()


# The default and description of each argument. An empty one overrides no parameter file.
ARGUMENTS = {
    "bag": ("", "The bag to play, or a skeleton CSV, a video or a camera directory."),
    "rate": ("1.0", "The playback rate, as a multiple of the recording's."),
    "tracker": (
        "azure_kinect",
        "The tracker, which names a file in config/trackers; `camera` needs none.",
    ),
    "topic": ("", "The tracker's or camera's topic, if not its default one."),
    "layout": ("", "The joint order, for a bag whose messages name no joints."),
    "fps": ("", "The frame rate of a recording that has frame numbers or no time."),
    "rig": ("", "The rig file."),
    "cameras": ("", "Camera names with commas; with no rig, CameraInfo and TF calibrate them."),
    "image_topic": ("", "Each camera's topic, if not /{camera}/image_raw."),
    "camera_info_topic": ("", "A single camera's CameraInfo, if it is not beside its images."),
    "depth_topic": ("", "A depth image that is aligned with a single camera's images."),
    "horizontal_fov_deg": ("", "The field of view of a single camera that has no calibration."),
    "fixed_frame": ("", "A static TF frame with +Z up."),
    "up": ("", "The skeletons' axis that points up, such as z or -y; else it is estimated."),
    "pose": ("false", "Also find skeletons in the cameras' colour images, and fuse both."),
    "networks": ("", "A directory with the pose networks, if not the user's cache."),
    "download": ("false", "Let pose_node download the pose networks if it lacks them."),
    "model": ("", "A model file, if not the shipped one."),
    "skeleton_model": ("", "The skeleton node's model file, if not the shipped one."),
    "volume_model": ("", "The volume node's model file, if not the shipped one."),
    "require_attention": ("", "If true, publish signals only from people who face the sensor."),
    "zones_file": ("", "A file of named zones, in some of which lying is expected."),
    "evidence_directory": ("", "Where the seconds around each event are saved."),
    "params_file": ("", "A parameter file that overrides the package's."),
    "namespace": ("actrec", "Holds fusion_node, and the namespaces `skeleton` and `volume`."),
    "use_sim_time": ("false", "Follow /clock."),
    "rviz": ("false", "Open RViz."),
}
COMMON_ARGUMENTS = (
    "zones_file",
    "evidence_directory",
    "params_file",
    "namespace",
    "use_sim_time",
    "rviz",
)
TRACKER_ARGUMENTS = (
    "tracker",
    "topic",
    "up",
    "camera_info_topic",
    "depth_topic",
    "horizontal_fov_deg",
    "require_attention",
    "networks",
    "download",
)
RIG_ARGUMENTS = ("rig", "cameras", "image_topic", "fixed_frame")

_PACKAGE = "actrec_ros"
_TRUE_TEXTS = ("true", "1", "yes", "on")
_FALSE_TEXTS = ("false", "0", "no", "off", "")
_NAMESPACES = {"skeleton": "skeleton", "pose": "skeleton", "volume": "volume", "fusion": ""}
_FIRST_START_TIMEOUT_S = 120  # A node's first start compiles kernels.
_SHUTDOWN_DELAY_S = 2.0


def plan_skeleton_programs(arguments: Arguments) -> list[Program]:
    """Return the skeleton node for a tracker, after a pose node if the tracker is `camera`."""
    tracker_files = {path.stem: path for path in find_config_file("trackers").glob("*.yaml")}
    tracker = arguments["tracker"]
    if tracker not in tracker_files:
        raise _make_argument_error(
            "tracker", arguments, f"one of {', '.join(sorted(tracker_files))}"
        )
    values = _select_values(arguments, "topic", "fixed_frame", "camera_info_topic", "depth_topic")
    values |= _parse_up_axis(arguments)
    if arguments["horizontal_fov_deg"]:
        values["horizontal_fov_deg"] = _parse_number(arguments, "horizontal_fov_deg")
    if arguments["require_attention"]:
        values["require_attention"] = _parse_flag(arguments, "require_attention")
    tracker_file = str(tracker_files[tracker])
    if tracker != "camera":
        return [_plan_node("skeleton", arguments, values, tracker_file)]
    no_rig = {"rig": "", "cameras": ""}  # overrides params_file, which may describe one
    return [
        _plan_pose_node(arguments, _select_values(arguments, "topic") | no_rig),
        _plan_node("skeleton", arguments, values | {"topic": "skeletons"}, tracker_file),
    ]


def plan_volume_programs(arguments: Arguments) -> list[Program]:
    """Return the volume node; with `pose`, also the skeleton path on the same cameras, fused."""
    rig_values = _select_values(arguments, *RIG_ARGUMENTS)
    volume = _plan_node("volume", arguments, rig_values)
    if not _parse_flag(arguments, "pose"):
        return [volume]
    hulls_topic = f"/{volume.namespace.lstrip('/')}/people"
    return [
        volume,
        _plan_pose_node(arguments, rig_values | {"hulls": hulls_topic}),
        _plan_node("skeleton", {**arguments, "model": ""}, {"topic": "skeletons", "up": "z"}),
        _plan_node("fusion", arguments, {"pose": True}),
    ]


def plan_fused_programs(arguments: Arguments) -> list[Program]:
    """Return both recognisers, and the node that fuses them."""
    fusion_values = _select_values(arguments, "fixed_frame")
    if arguments["require_attention"]:
        fusion_values["require_attention"] = _parse_flag(arguments, "require_attention")
    return [
        *plan_skeleton_programs(arguments),
        _plan_node("volume", arguments, _select_values(arguments, *RIG_ARGUMENTS)),
        _plan_node("fusion", arguments, fusion_values),
    ]


def plan_bag_programs(arguments: Arguments) -> list[Program]:
    """Return the node that suits the recording, and `actrec replay`."""
    from actrec_ros.io.opening import open_recording  # slow to import

    bag = Path(arguments["bag"]).expanduser()
    if not arguments["bag"] or not bag.exists():
        raise _make_argument_error("bag", arguments, "the path of a recording")
    replay = ["replay", str(bag), "--wait", str(_FIRST_START_TIMEOUT_S)]
    for name in ("rate", "topic", "layout", "fps", "rig", "fixed_frame", "networks"):
        if arguments[name]:
            replay += [f"--{name.replace('_', '-')}", arguments[name]]
    options = ReadOptions(
        topic=arguments["topic"],
        layout=arguments["layout"],
        fixed_frame=arguments["fixed_frame"],
        rig=Path(arguments["rig"]) if arguments["rig"] else None,
        fps=_parse_number(arguments, "fps"),
        networks=Path(arguments["networks"]) if arguments["networks"] else None,
    )
    if rig := open_recording(bag, options).rig:
        values: dict[str, object] = {"cameras": arguments["cameras"] or ",".join(rig.names)}
        # With no rig file, the node takes the CameraInfo and TF that replay sends.
        if (rig_path := options.rig or bag / "rig.yaml").is_file():
            values["rig"] = str(rig_path)
        node = _plan_node("volume", arguments, values)
    else:  # Replay sends any tracker's skeletons in one format, already in the fixed frame.
        values = {"up": "z"} if arguments["fixed_frame"] else _parse_up_axis(arguments)
        node = _plan_node("skeleton", arguments, values)
    return [node, Program("actrec", arguments=tuple(replay))]


def make_launch_description(
    plan_programs: Callable[[Arguments], list[Program]], argument_names: tuple[str, ...]
) -> "LaunchDescription":
    """Return a description that declares `argument_names` and `COMMON_ARGUMENTS`."""
    from launch import LaunchDescription
    from launch.actions import DeclareLaunchArgument, OpaqueFunction
    from launch_ros.actions import Node

    declared = {name: ARGUMENTS[name] for name in (*argument_names, *COMMON_ARGUMENTS)}

    def create_actions(context: "LaunchContext") -> list["Action"]:
        arguments = {name: context.launch_configurations[name] for name in declared}
        # A recording is of no use without its node, but each live node works without the others.
        is_required = "bag" in arguments
        actions = [_create_action(program, is_required) for program in plan_programs(arguments)]
        if _parse_flag(arguments, "rviz"):
            view = ["-d", str(find_config_file("actrec.rviz"))]
            actions.append(
                Node(package="rviz2", executable="rviz2", arguments=view, output="screen")
            )
        return actions

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in declared.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=create_actions)])


def _create_action(program: Program, is_required: bool) -> "Action":
    from launch.actions import ExecuteProcess, Shutdown, TimerAction
    from launch_ros.actions import Node
    from launch_ros.substitutions import ExecutableInPackage

    if program.namespace:
        return Node(
            package=_PACKAGE,
            executable=program.executable,
            namespace=program.namespace,
            parameters=[*program.parameter_files, dict(program.parameter_values)],
            output="screen",
            on_exit=[Shutdown()] if is_required else None,
        )
    # A command would reject the --ros-args that `Node` adds.
    command = [ExecutableInPackage(program.executable, _PACKAGE), *program.arguments]
    shutdown = Shutdown(reason="the recording has ended")
    on_exit = [TimerAction(period=_SHUTDOWN_DELAY_S, actions=[shutdown])]
    return ExecuteProcess(cmd=command, name="replay", output="screen", on_exit=on_exit)


def _plan_pose_node(arguments: Arguments, values: dict[str, object]) -> Program:
    values = values | _select_values(arguments, "networks")
    if _parse_flag(arguments, "download"):
        values["download"] = True
    return _plan_node("pose", arguments, values)


def _plan_node(
    kind: str, arguments: Arguments, values: Mapping[str, object], *extra_files: str
) -> Program:
    """Return the node `<kind>_node` with `values`, and those of the common arguments."""
    files = [str(find_config_file(f"{kind}.yaml")), *extra_files]
    if arguments["params_file"]:
        user_file = Path(arguments["params_file"]).expanduser()
        if not user_file.is_file():  # `launch` would only warn, and continue without it.
            raise _make_argument_error("params_file", arguments, "the path of a file")
        files.append(str(user_file))
    common_values = {} if kind == "pose" else _select_values(arguments, "zones_file")
    if kind in ("skeleton", "volume"):
        common_values |= _select_values(arguments, "evidence_directory")
        if model := arguments.get(f"{kind}_model") or arguments.get("model"):
            common_values["model"] = model
    if _parse_flag(arguments, "use_sim_time"):
        common_values["use_sim_time"] = True
    namespaces = (arguments["namespace"].rstrip("/"), _NAMESPACES[kind])
    namespace = "/".join(filter(None, namespaces)) or "/"
    return Program(f"{kind}_node", namespace, tuple(files), {**common_values, **values})


def _select_values(arguments: Arguments, *names: str) -> dict[str, object]:
    """Return those of the arguments `names` that are not empty."""
    return {name: arguments[name] for name in names if arguments[name]}


def _parse_up_axis(arguments: Arguments) -> dict[str, object]:
    """Return the parameter `up`, if it is given. ROS would parse a bare `y` as a boolean."""
    axis = arguments["up"]
    ReadOptions(up=axis)  # raises if it is not an axis
    return {"up": "+y" if axis.lower() == "y" else axis} if axis else {}


def _parse_flag(arguments: Arguments, name: str) -> bool:
    text = arguments[name].lower()
    if text not in (*_TRUE_TEXTS, *_FALSE_TEXTS):
        raise _make_argument_error(name, arguments, "true or false")
    return text in _TRUE_TEXTS


def _parse_number(arguments: Arguments, name: str) -> float:
    try:
        return float(arguments[name] or 0)
    except ValueError:
        raise _make_argument_error(name, arguments, "a number") from None


def _make_argument_error(name: str, arguments: Arguments, expected: str) -> InputError:
    message = f"{name}:={arguments[name]} is invalid; expected {expected}."
    return InputError(message, ErrorCode.INVALID_ARGUMENT)
