"""Checks the launch files, parameter files and docs/nodes.md against the code."""

import inspect
import json
import runpy
import sys
from pathlib import Path

import pytest
import yaml

from actrec_ros.core.errors import InputError
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.msg import ActionLabel
from actrec_ros.nodes.base import launching, settings
from actrec_ros.nodes.base.parameters import apply_parameter_values, get_parameter_specs
from actrec_ros.simulation.rooms import get_default_rig
from test import standins
from test.io.messages import wire
from test.nodes.feeding import (
    CAMERA_FPS,
    generate_motion,
    get_labels,
    make_skeleton_frames,
    render_masks,
)

ROOT = Path(__file__).parents[2]
TRACKERS = sorted(path.stem for path in (ROOT / "config/trackers").glob("*.yaml"))


def get_settings_type(executable):
    return getattr(settings, f"{executable.removesuffix('_node').title()}Settings")


def load_launch_file(name):
    """Return the planning function that a launch file uses, and the arguments that it declares."""
    generate = runpy.run_path(ROOT / f"launch/{name}.launch.py")["generate_launch_description"]
    generate.__globals__["make_launch_description"] = lambda *arguments: arguments
    plan, argument_names = generate()
    return plan, [*argument_names, *launching.COMMON_ARGUMENTS]


def plan_programs(launch_name, **given):
    plan, names = load_launch_file(launch_name)
    assert set(given) <= set(names)
    return plan({name: str(given.get(name, launching.ARGUMENTS[name][0])) for name in names})


def read_parameter_file(path):
    return yaml.safe_load(Path(path).read_text())["/**"]["ros__parameters"]


def merge_parameters(program):
    values = {}
    for path in program.parameter_files:
        values |= read_parameter_file(path)
    return values | program.parameter_values


def start_program(graph, program):
    """Start a program from the installed executable, as launch_ros would."""
    arguments = list(program.arguments)
    if program.namespace:
        arguments += ["--ros-args", "-r", f"__ns:=/{program.namespace}"]
        for path in program.parameter_files:
            arguments += ["--params-file", path]
        for name, value in program.parameter_values.items():
            arguments += ["-p", f"{name}:={json.dumps(value)}"]
    executable = Path(sys.prefix, "lib", "actrec_ros", program.executable)
    return graph.run(sys.executable, executable, *arguments)


@pytest.mark.parametrize("tracker", TRACKERS)
def test_every_tracker_sets_only_parameters_that_the_nodes_have(tracker):
    given = {"zones_file": "z", "evidence_directory": "e", "depth_topic": "/d", "up": "y"}
    given |= {"require_attention": "true", "horizontal_fov_deg": 70, "rig": "rig.yaml"}
    for program in plan_programs("both", tracker=tracker, **given):
        settings_type = get_settings_type(program.executable)
        values = merge_parameters(program)
        assert set(values) <= set(get_parameter_specs(settings_type))
        apply_parameter_values(settings_type(), values)
        for topic in {values.get("topic", "/"), values.get("image_topic", "/")} - {"skeletons"}:
            assert topic.startswith("/")


def test_arguments_override_the_users_file_which_overrides_the_packages(tmp_path):
    path = tmp_path / "user.yaml"
    path.write_text("/**: {ros__parameters: {topic: /mine, model: filed, min_confidence: 0.9}}")
    (program,) = plan_programs("skeleton", tracker="zed", params_file=path, model="given", up="y")
    values = merge_parameters(program)
    assert (values["topic"], values["model"], values["min_confidence"]) == ("/mine", "given", 0.9)
    assert (program.namespace, values["up"]) == ("actrec/skeleton", "+y")
    (program,) = plan_programs("cameras", cameras="a,b", namespace="/robot", use_sim_time="True")
    assert program.namespace == "/robot/volume"
    assert merge_parameters(program)["use_sim_time"] is True


def test_a_camera_or_a_rig_feeds_the_skeleton_node_through_the_pose_node():
    programs = plan_programs(
        "skeleton", tracker="camera", topic="/front", model="mine", fixed_frame="odom"
    )
    pose, skeleton = map(merge_parameters, programs)
    assert (pose["topic"], skeleton["topic"]) == ("/front", "skeletons")
    assert programs[0].namespace == programs[1].namespace and "model" not in pose
    assert (skeleton["model"], skeleton["fixed_frame"]) == ("mine", "odom")

    programs = plan_programs("cameras", rig="rig.yaml", pose="true", model="hulls", namespace="")
    assert [program.namespace for program in programs] == ["volume", "skeleton", "skeleton", "/"]
    volume, pose, skeleton, fusion = map(merge_parameters, programs)
    assert (pose["rig"], pose["hulls"]) == (volume["rig"], "/volume/people")
    assert (volume["model"], skeleton["model"], fusion["pose"]) == ("hulls", "default", True)


@pytest.mark.parametrize(
    ("launch_name", "argument", "value"),
    [
        ("skeleton", "tracker", "zeb"),
        ("skeleton", "up", "true"),
        ("skeleton", "horizontal_fov_deg", "wide"),
        ("cameras", "params_file", "no"),
        ("cameras", "pose", "ture"),
        ("bag", "bag", ""),
    ],
)
def test_an_invalid_argument_is_named(launch_name, argument, value):
    with pytest.raises(InputError, match=f"{argument}.*{value}"):
        plan_programs(launch_name, **{argument: value})


@pytest.mark.parametrize("kind", ["skeleton csv", "volume directory", "volume bag"])
def test_a_recording_reaches_the_node_as_launched(graph, monkeypatch, tmp_path, kind):
    source = kind.split()[0]
    motion = generate_motion("crouch")
    recording = tmp_path / ("crouch.csv" if source == "skeleton" else "crouch")
    if source == "skeleton":
        write_skeleton_csv(make_skeleton_frames(motion), recording)
    elif kind == "volume bag":
        standins.use(monkeypatch, "tf2_msgs")
        messages = wire.serialize_rig(get_default_rig(), render_masks(motion), wire.make_raw_image)
        wire.write_bag(recording, messages)
    else:
        write_camera_directory(recording, get_default_rig(), render_masks(motion), CAMERA_FPS)
    node_program, replay_program = plan_programs("bag", bag=recording)
    start_program(graph, node_program).wait_for_log("Active")
    actions = graph.listen(ActionLabel, f"/actrec/{source}/actions")
    replay = start_program(graph, replay_program)
    assert replay.finish() == 0, replay.log
    assert get_labels(graph.wait_until(lambda: actions, "a label")) == ["crouch"]


@pytest.mark.parametrize("source", ["skeleton", "volume", "pose", "fusion"])
def test_the_parameter_files_describe_every_parameter_and_keep_its_default(source):
    path = ROOT / f"config/{source}.yaml"
    defaults = get_settings_type(source)()
    from_file = apply_parameter_values(defaults, read_parameter_file(path))
    for name, spec in get_parameter_specs(type(defaults)).items():
        assert f"# {spec.description}\n" in path.read_text()
        assert getattr(from_file, name) in (getattr(defaults, name), f"/{getattr(defaults, name)}")


def format_default(default):
    return f"`{str(default).lower()}`" if default not in ("", (), {}) else ""


def format_parameter_rows(settings_type):
    for name in inspect.get_annotations(settings_type):
        spec = get_parameter_specs(settings_type)[name]
        constraints = ["{:g} to {:g}".format(*spec.limits)] if spec.limits else []
        constraints += [f"`{choice}`" for choice in spec.choices] + ["live"] * spec.is_live
        default = format_default(getattr(settings_type(), name))
        documented_name = f"{spec.prefix}ACTION" if spec.prefix else name
        yield f"| `{documented_name}` | {default} | {', '.join(constraints)} | {spec.description} |"


def format_argument_rows():
    for name, (default, description) in launching.ARGUMENTS.items():
        yield f"| `{name}` | {format_default(default)} | {description} |"


def test_the_page_lists_exactly_the_parameters_and_arguments_that_exist():
    page = (ROOT / "docs/nodes.md").read_text()
    settings_types = [value for name, value in vars(settings).items() if name.endswith("Settings")]
    for rows in (*map(format_parameter_rows, settings_types), format_argument_rows()):
        assert "---|\n" + "\n".join(rows) + "\n\n" in page
    launch_names = ("skeleton", "cameras", "both", "bag")
    declared = {argument for name in launch_names for argument in load_launch_file(name)[1]}
    assert declared == set(launching.ARGUMENTS)


def test_the_rviz_view_shows_the_launched_markers():
    view = yaml.safe_load((ROOT / "config/actrec.rviz").read_text())["Visualization Manager"]
    topics = {display["Topic"]["Value"] for display in view["Displays"] if "Topic" in display}
    assert topics == {f"/{program.namespace}/markers" for program in plan_programs("both")}
