import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from actrec_ros.core.errors import ErrorCode
from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.nodes.base import transport
from actrec_ros.nodes.base.parameters import find_override_text
from actrec_ros.nodes.inputs.health import StampMonitor
from actrec_ros.runtime.model_loading import get_shipped_path
from actrec_ros.simulation.rooms import get_default_rig
from test.nodes.feeding import Feed, generate_motion, get_labels, make_skeleton_frames

THREAD_POOL_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def trigger_transition(graph, node_name, label):
    service = f"{node_name}/change_state"
    return graph.call(ChangeState, service, transition=Transition(label=label)).success


def assert_configuration_fails(graph, process, node_name, cause, **parameters):
    for name, value in parameters.items():
        assert graph.set_parameter(node_name, name, value).successful
    process.clear_log()
    assert not trigger_transition(graph, node_name, "configure")
    assert cause in process.log and process.log.count("[ERROR]") == 1
    assert "Traceback" not in process.log


def test_a_lifecycle_manager_can_drive_the_node(graph):
    name = "/skeleton_node"
    node = graph.start("skeleton_node", ready=None, autostart=False)

    def trigger(label):
        return trigger_transition(graph, name, label)

    def get_state():
        return graph.call(GetState, f"{name}/get_state").current_state.label

    for cause, parameters in (
        ("absent.actrec", {"model": "absent.actrec"}),
        ("reads cameras", {"model": str(get_shipped_path("volume"))}),
        ("absent.yaml", {"model": "default", "zones_file": "absent.yaml"}),
        ("my tracker", {"zones_file": "", "topic": "my tracker"}),
    ):
        assert_configuration_fails(graph, node, name, cause, **parameters)
    assert get_state() == "unconfigured"
    assert graph.set_parameter(name, "topic", "body_tracking_data").successful
    assert trigger("configure") and get_state() == "inactive"
    assert not graph.node.count_subscribers("body_tracking_data")
    assert trigger("activate")
    feed = Feed.from_skeletons(graph)
    wave = make_skeleton_frames(generate_motion("wave_hands"))
    assert get_labels(feed.play(wave)) == ["wave_hands"]

    assert trigger("deactivate")
    graph.wait_until(lambda: not feed.states[-1].actions, "an empty list")
    graph.wait_until(
        lambda: not graph.node.count_subscribers("body_tracking_data"), "no subscriber"
    )
    assert trigger("cleanup")
    assert graph.set_parameter(name, "up", "z").successful
    assert trigger("configure") and trigger("activate")
    assert get_labels(Feed.from_skeletons(graph).play(wave)) == ["wave_hands"]
    assert trigger("shutdown") and get_state() == "finalized"
    assert node.stop() == 0
    assert "Traceback" not in node.log


def test_a_volume_node_names_an_invalid_rig(graph, tmp_path):
    write_rig(get_default_rig(), tmp_path / "rig.yaml")
    node = graph.start("volume_node", ready=None, autostart=False)
    assert_configuration_fails(graph, node, "/volume_node", "set the parameter 'rig'")
    rig = str(tmp_path / "rig.yaml")
    assert_configuration_fails(
        graph, node, "/volume_node", "no camera b", rig=rig, cameras="cam1,b"
    )


def test_missing_input_is_explained_once_even_while_simulated_time_is_paused(graph):
    graph.create_publisher(MarkerArray, "/k4a/body_tracking_data", matched=False)
    graph.create_publisher(String, "/chatter", matched=False)
    node = graph.start("skeleton_node", "-p", "up:=y", namespace="/robot", use_sim_time=True)
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    now = Clock()
    now.clock.sec = 42
    clock = graph.create_publisher(Clock, "/clock")
    graph.wait_until(lambda: clock.publish(now) or (reports and reports[-1].header.stamp.sec == 42))

    node.wait_for_log("No input on /robot/body_tracking_data: nothing publishes it")
    assert "Similar topics: /k4a/body_tracking_data." in node.log
    graph.create_publisher(String, "/robot/body_tracking_data_as_text", matched=False)
    report_count = len(reports)
    graph.wait_until(lambda: len(reports) > report_count + 1, "two more reports")
    assert node.log.count("No input") == 1
    (status,) = reports[-1].status
    assert status.level == status.WARN
    assert {pair.key: pair.value for pair in status.values}["code"] == "missing_topic"
    assert graph.node.count_publishers("/robot/actions") == 1

    service = "/robot/skeleton_node/describe_parameters"
    (descriptor,) = graph.call(DescribeParameters, service, names=["min_confidence"]).descriptors
    assert "confidence" in descriptor.description
    assert descriptor.floating_point_range[0].to_value == 1
    # A bare `y` was read as the axis: any change to `up` would be refused.
    assert graph.set_parameter("/robot/skeleton_node", "up", "y").successful


@pytest.mark.parametrize(
    ("executable", "parameters", "cause"),
    [
        ("skeleton_node", {"up": True}, "parameter 'up' is True"),
        ("skeleton_node", {"max_range": -1.0}, "max_range"),
        ("volume_node", {"cameras": "a,b", "image_topic": "1{camera}"}, "'1a' cannot be a topic"),
    ],
)
def test_a_node_that_cannot_start_says_why(graph, executable, parameters, cause):
    node = graph.start(executable, ready=None, **parameters)
    assert node.finish() == 2
    assert cause in node.log and node.log.count("[ERROR]") == 1 and "Traceback" not in node.log


def test_the_last_override_is_found_unparsed(tmp_path):
    path = tmp_path / "parameters.yaml"
    path.write_text("robot: {skeleton_node: {ros__parameters: {up: y, setup: true}}}")
    assert find_override_text("up", ["-p", "up:=true", "--params-file", str(path)]) == "y"
    assert find_override_text("up", ["--params-file", str(path), "--param", "a:up:=on"]) == "on"
    assert not find_override_text("up", ["-p", "setup:=y"])


def test_no_thread_pools_are_started(graph, monkeypatch, tmp_path):
    write_rig(get_default_rig(), tmp_path / "rig.yaml")

    def count_node_threads():
        node = graph.start("volume_node", rig=tmp_path / "rig.yaml")
        return psutil.Process(node.popen.pid).num_threads()

    for variable in THREAD_POOL_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    default_count = count_node_threads()
    for variable in THREAD_POOL_VARIABLES:
        monkeypatch.setenv(variable, "1")
    assert default_count == count_node_threads()


def test_best_effort_images_are_received(graph):
    graph.start("silhouette_node")
    masks = graph.listen(CompressedImage, "mask")
    camera = graph.create_publisher(Image, "image_raw", qos_profile_sensor_data)
    image = Image(height=48, width=64, encoding="mono8", step=64, data=bytes(48 * 64))
    image.header.stamp.sec = 5
    graph.wait_until(lambda: camera.publish(image) or masks, "a mask")
    assert masks[0].header == image.header


@pytest.mark.parametrize(
    ("intervals_s", "expected_code"),
    [
        ([0.2] * 20, None),
        ([0.03] * 5 + [-60] + [0.03] * 2, None),  # a bag that loops
        ([0.03] * 5 + [60] + [0.03] * 2, None),  # a pause
        ([0.03, 0] * 10, None),  # each message twice
        ([-0.03] * 5, ErrorCode.INVALID_TIMESTAMPS),
        ([0.03, -0.06] * 5, ErrorCode.INVALID_TIMESTAMPS),
        ([0] * 5, ErrorCode.INVALID_TIMESTAMPS),
        ([4, 4], ErrorCode.OVERLOADED),
        ([3, 0.04, 0.04] * 3, ErrorCode.OVERLOADED),  # a process that runs in short bursts
    ],
)
def test_stamps_are_diagnosed(intervals_s, expected_code):
    monitor = StampMonitor()
    for count in range(len(intervals_s) + 1):
        monitor.add_frame(sum(intervals_s[:count]))
    assert getattr(monitor.diagnose(), "code", None) == expected_code


def test_advice_on_lost_images_suits_the_middleware():
    assert "fastdds_large_images.xml" in transport.get_large_image_advice("rmw_fastrtps_cpp")
    for middleware in ("rmw_cyclonedds_cpp", "rmw_zenoh_cpp"):
        advice = transport.get_large_image_advice(middleware)
        assert middleware in advice and "fast" not in advice.lower()


def test_the_users_transport_is_respected():
    assert transport.get_large_image_environment({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"})
    for name, value in (
        ("FASTDDS_DEFAULT_PROFILES_FILE", "mine.xml"),
        ("ROS_LOCALHOST_ONLY", "1"),
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"),
    ):
        assert not transport.get_large_image_environment({name: value})


@pytest.mark.parametrize(
    ("version", "is_old"), [("3.3.16", True), ("7.1.6", True), ("9.1.2", False)]
)
def test_the_deprecated_profile_variable_is_set_only_up_to_jazzy(
    monkeypatch, tmp_path, version, is_old
):
    metadata_path = tmp_path / f"rclpy-{version}.egg-info/PKG-INFO"
    metadata_path.parent.mkdir()
    metadata_path.write_text(f"Name: rclpy\nVersion: {version}\n")
    monkeypatch.syspath_prepend(tmp_path)
    for variables in (
        transport.get_large_image_environment({}),
        transport.get_loopback_environment(),
    ):
        assert variables["FASTDDS_DEFAULT_PROFILES_FILE"].endswith(".xml")
        assert bool(variables.get("FASTRTPS_DEFAULT_PROFILES_FILE")) == is_old
