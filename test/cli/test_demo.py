import re
import sys

import psutil


def assert_all_found(output):
    scores = re.findall(r"^(\w+): (\d+) of (\d+) actions found, (\d+) false", output, re.M)
    assert [source for source, *_ in scores] == ["skeleton", "volume"], output
    for _, found_count, expected_count, false_count in scores:
        assert (found_count, false_count) == (expected_count, "0"), output
        assert int(expected_count) >= 9, output


def test_both_nodes_recognise_the_scene(graph):
    demo = graph.run_actrec("demo")
    assert demo.finish() == 0, demo.log
    assert "Starting skeleton_node and volume_node" in demo.log
    assert_all_found(demo.log)


def test_a_killed_demo_leaves_no_node_running(graph):
    demo = graph.run_actrec("demo")
    demo.wait_for_log(" s  skeleton ")
    nodes = psutil.Process(demo.popen.pid).children()
    demo.popen.terminate()
    demo.finish()
    assert len(nodes) == 2 and not any(node.is_running() for node in nodes)
    assert "Traceback" not in demo.log


def test_without_rclpy_it_runs_in_one_process_and_says_so(graph):
    without = "import sys; sys.modules['rclpy'] = None; import actrec_ros.__main__"
    demo = graph.run(sys.executable, "-c", without, "demo")
    assert demo.finish() == 0, demo.log
    assert "ROS 2 is not available" in demo.log and "in one process" in demo.log
    assert_all_found(demo.log)
