"""Redraws the images in this directory from generated motion: `python docs/images/make.py`."""

import io
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import cv2
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from actrec_ros.io.evidence.writer import EvidenceWriter
from actrec_ros.io.tables.labels import Label, write_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.runtime.model_loading import load_model
from actrec_ros.runtime.registry import skeleton_recognizer
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.visualization.camera_scene import CameraScene
from actrec_ros.volume.motion_volumes import LiveHistories
from actrec_ros.volume.people.finder import PeopleFinder

IMAGE_DIRECTORY = Path(__file__).resolve().parent
ACTREC = (sys.executable, "-m", "actrec_ros")


def main() -> None:
    """Write demo.gif, cameras.jpg, label.png, review.png and report.png."""
    scene = DemoScene()
    draw_cameras(scene)
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        directory = Path(name)
        recording = directory / "takes" / "demo.csv"
        write_skeleton_csv(scene.generate_skeleton_frames(), recording)
        subprocess.run(
            [*ACTREC, "recognize", recording, "--video", IMAGE_DIRECTORY / "demo.gif"], check=True
        )
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 760})
        capture_label_page(page, recording)
        capture_review_page(page, scene, directory / "evidence")
        rows = [
            Label(recording, cue.action, cue.start, cue.end, cue.person) for cue in scene.script
        ]
        write_labels(rows, directory / "truth.csv")
        evaluate = [*ACTREC, "evaluate", "default", "truth.csv", "--report", "report.html"]
        subprocess.run(evaluate, cwd=directory, check=True)
        page.set_viewport_size({"width": 1150, "height": 1350})
        page.goto((directory / "report.html").as_uri())
        save_screenshot(page, "report.png")


def save_screenshot(page: Page, name: str) -> None:
    """Save what a page shows, in few enough colours to keep the file small."""
    image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    image.quantize().save(IMAGE_DIRECTORY / name, optimize=True)


def draw_cameras(scene: DemoScene) -> None:
    """Draw the rendered views while one person sits down and the other waves."""
    finder = PeopleFinder(scene.rig, backgrounds=scene.renderer.backgrounds)
    histories = LiveHistories()
    fps = 15
    sitting = next(cue for cue in scene.script if cue.action == "sit_down")
    for frame in islice(
        scene.generate_camera_frames(fps, colour=True), round((sitting.start + 1) * fps)
    ):
        bodies = finder.update(frame)
        motion = histories.update(frame.time, bodies)
    image = CameraScene(scene.rig, 1440).draw(frame, bodies, motion, {})
    cv2.imwrite(str(IMAGE_DIRECTORY / "cameras.jpg"), image, (cv2.IMWRITE_JPEG_QUALITY, 85))


@contextmanager
def open_command_page(page: Page, directory: Path, *arguments: str) -> Iterator[None]:
    """Run a command that serves a page, in `directory`, and open that page."""
    command = [*ACTREC, *arguments, "--no-browser"]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(list(islice(process.stdout, 2))[-1])
            page.wait_for_selector("body[data-ready]")
            yield
        finally:
            process.terminate()


def capture_label_page(page: Page, recording: Path) -> None:
    """Accept the model's first proposals, and capture the page at the next."""
    arguments = ("label", recording.name, "-o", "labels.csv", "--model=default")
    with open_command_page(page, recording.parent, *arguments):
        for key in ("ArrowDown", "a", "a", "a", "Control+s"):
            page.keyboard.press(key)
        page.wait_for_selector("#play:has-text('Play')")
        page.locator(".selected").click()
        page.wait_for_load_state("networkidle")
        save_screenshot(page, "label.png")


def capture_review_page(page: Page, scene: DemoScene, directory: Path) -> None:
    """Save the scene's events as evidence, accept the first ones, and capture the fall."""
    writer = EvidenceWriter(directory)
    recognizer = skeleton_recognizer(load_model("default", "skeleton"))
    for frame in scene.generate_skeleton_frames():
        writer.add_skeletons(frame)
        for event in recognizer.update(frame):
            writer.save(event, frame)
    writer.close()
    with open_command_page(page, directory.parent, "review", directory.name):
        for count in range(1, 7):
            page.keyboard.press("r")
            page.wait_for_selector(f"#status:has-text('; {count} verdict')")
            page.wait_for_selector("body[data-ready]")
        page.click("#events li:has-text('fall')")
        page.wait_for_selector("body[data-ready]")
        page.click("#event-span")
        page.wait_for_function("() => image.complete")
        save_screenshot(page, "review.png")


if __name__ == "__main__":
    main()
