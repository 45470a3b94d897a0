"""A private ROS graph on loopback: real nodes as processes, and a peer node in this process."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import yaml
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from actrec_ros.nodes.base.transport import acquire_private_domain, get_loopback_environment
from actrec_ros.nodes.tools.session import open_command_node

TIMEOUT_S = 90


def wait_until(condition, description="a condition", timeout_s=TIMEOUT_S, get_details=lambda: ""):
    """Return the first true value of `condition()`."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"timeout waiting for {description}\n{get_details()}"
        time.sleep(0.02)
    return value


@contextmanager
def open_private_graph():
    """Yield a graph that only this process and its children can join."""
    with tempfile.TemporaryDirectory() as directory, acquire_private_domain() as domain:
        variables = {"ROS_DOMAIN_ID": str(domain), "ROS_HOME": directory}
        with (
            mock.patch.dict(os.environ, get_loopback_environment() | variables),
            Graph(Path(directory)) as graph,
        ):
            yield graph


class Process:
    """A child process whose stdout and stderr go to one file."""

    def __init__(self, command, log_path, **options):
        self._log_path = log_path
        self._log_offset = 0
        with log_path.open("w") as log:
            self.popen = subprocess.Popen(
                [str(word) for word in command], stdout=log, stderr=log, **options
            )

    @property
    def log(self):
        return self._log_path.read_text()[self._log_offset :]

    @property
    def running(self):
        return self.popen.poll() is None

    def clear_log(self):
        self._log_offset += len(self.log)

    def wait_for_log(self, text, count=1):
        def is_finished():
            return self.log.count(text) >= count or not self.running

        wait_until(is_finished, text, get_details=self.describe)
        assert self.log.count(text) >= count, self.describe()

    def finish(self):
        """Wait for the process to exit by itself, and return its exit status."""
        wait_until(lambda: not self.running, "the process to exit", get_details=self.describe)
        return self.popen.returncode

    def stop(self):
        """Send SIGINT, and return the exit status."""
        self.popen.send_signal(signal.SIGINT)
        try:
            return self.popen.wait(20)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            return self.popen.wait()

    def describe(self):
        return f"--- {' '.join(self.popen.args)}\n{self.log}"


class Graph(ExitStack):
    """A thread spins `node`, so the lists that `listen` returns fill in the background."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.processes = []
        self.node = self.enter_context(open_command_node("test_peer"))
        self._is_closing = threading.Event()
        thread = threading.Thread(target=self._spin)
        thread.start()
        self.callback(thread.join)
        self.callback(self._is_closing.set)

    def _spin(self):
        while not self._is_closing.is_set():
            self.node.executor.spin_once(0.05)

    def run(self, *command, **options):
        """Start any program; it is stopped when the graph closes."""
        process = Process(command, self.directory / f"process_{len(self.processes)}.log", **options)
        self.processes.append(process)
        self.callback(process.stop)
        return process

    def run_actrec(self, *arguments, **options):
        """Start the `actrec` command."""
        return self.run(sys.executable, "-m", "actrec_ros", *arguments, **options)

    def start(self, executable, *ros_arguments, namespace="/", ready="Active", **parameters):
        """Start one of this package's nodes, and wait until it logs `ready`."""
        command = [sys.executable, "-m", f"actrec_ros.nodes.{executable}", "--ros-args"]
        command += ["-r", f"__ns:={namespace}", *ros_arguments]
        if parameters:
            values = {
                name: str(value) if isinstance(value, Path) else value
                for name, value in parameters.items()
            }
            path = self.directory / f"parameters_{len(self.processes)}.yaml"
            path.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
            command += ["--params-file", path]
        process = self.run(*command)
        if ready:
            process.wait_for_log(ready)
        return process

    def wait_until(self, condition, description="a condition", timeout_s=TIMEOUT_S):
        """As the function `wait_until`, with every process's log in a failure."""

        def get_logs():
            return "".join(process.describe() for process in self.processes)

        return wait_until(condition, description, timeout_s, get_logs)

    def listen(self, message_type, topic, qos=1000, matched=True):
        """Return a list that collects a topic; with `matched`, wait for a publisher first."""
        messages = []
        subscription = self.node.create_subscription(message_type, topic, messages.append, qos)
        if matched:
            self.wait_until(subscription.get_publisher_count, f"a publisher of {topic}")
        return messages

    def create_publisher(self, message_type, topic, qos=1000, matched=True):
        """Return a publisher; with `matched`, wait for a subscriber first."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        if matched:
            self.wait_until(publisher.get_subscription_count, f"a subscriber of {topic}")
        return publisher

    def wait_for_future(self, future, description):
        """Return the result of `future`."""
        self.wait_until(future.done, description)
        return future.result()

    def call_in_executor(self, function, *arguments, **options):
        """Call `function` on the spinning thread, because `ActionClient` is not thread-safe."""
        task = self.node.executor.create_task(partial(function, *arguments, **options))
        return self.wait_for_future(task, "the executor")

    def call(self, service_type, name, **fields):
        """Call a service and return its response."""
        client = self.node.create_client(service_type, name)
        self.wait_until(client.service_is_ready, name)
        future = client.call_async(service_type.Request(**fields))
        return self.wait_for_future(future, f"a response from {name}")

    def set_parameter(self, node_name, name, value):
        """Set a parameter of a node such as `/skeleton_node`; see `.successful` and `.reason`."""
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        service = f"{node_name}/set_parameters"
        return self.call(SetParameters, service, parameters=parameters).results[0]
