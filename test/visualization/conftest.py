import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest

from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.visualization.labelling.page import LabellingPage
from actrec_ros.visualization.web.server import PageServer
from test.conftest import skip_or_fail
from test.teaching.conftest import quick_teaching as quick_teaching

MARKUP = "<img src=x onerror=alert(1)>'&amp;$x^$é"


def make_frames(motion, change=lambda points: points):
    return [
        SkeletonFrame(time, ("1",), motion.joints, change(points[None]))
        for time, points in zip(motion.times.tolist(), motion.points, strict=True)
    ]


def write_performance(path, script, seed=0):
    """Write one generated person as a skeleton CSV, and return their true intervals."""
    motion, intervals = perform(script, seed)
    write_skeleton_csv(make_frames(motion), path)
    return intervals


@pytest.fixture
def kicks(tmp_path):
    """A recording of one person's three kicks, and their true intervals."""
    truth = write_performance(tmp_path / "take.csv", ["kick"] * 3)
    return tmp_path / "take.csv", [item for item in truth if item.action == "kick"]


def write_visits(path, visits, fps=10):
    """Write people who stand still, each in view from a start to an end in seconds."""
    motion = perform(["standing"]).motion
    frames = []
    for time in np.arange(max(end for _, end in visits.values()) * fps + 1) / fps:
        people = tuple(name for name, (start, end) in visits.items() if start <= time <= end)
        points = np.array([motion.points[0] + (0, int(name), 0) for name in people])
        frames += [SkeletonFrame(time, people, motion.joints, points)] if people else []
    write_skeleton_csv(frames, path)
    return path


@contextmanager
def serve_page(page):
    """Serve a page from this process, which is quicker to start than the command."""
    with PageServer(page) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serve_labelling_page(recording):
    with (
        closing(LabellingPage(recording, recording.parent / "labels.csv")) as page,
        serve_page(page) as server,
    ):
        yield server


@pytest.fixture(scope="package", autouse=True)
def isolate_drafts(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        skip_or_fail("chromium")
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def page(browser):
    """A tab that fails the test on any script error, and on any request that leaves loopback."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(90_000)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    local_prefixes = ("http://127.0.0.1:", "data:", "file:")
    page.on(
        "request",
        lambda request: request.url.startswith(local_prefixes) or errors.append(request.url),
    )
    yield page
    page.close()
    assert not errors


@pytest.fixture
def start_page_command():
    """Start `actrec label` or `actrec review` as a process, and return the URL that it prints."""
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "actrec_ros", *map(str, arguments), "--no-browser"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(process := subprocess.Popen(command, **pipes))
        assert process.stdout.readline(), process.stderr.read()
        return process.stdout.readline().strip()

    yield start
    for process in processes:
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
