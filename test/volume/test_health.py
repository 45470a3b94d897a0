"""Cameras whose images arrive but are wrong, and backgrounds that have someone in them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode
from actrec_ros.diagnostics.findings import DiagnosticReport, capture_warnings
from actrec_ros.diagnostics.images import check_rig_images
from actrec_ros.io.video.camera_directory import CameraDirectory
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.volume.people.finder import PeopleFinder
from test.volume.scenes import get_joints_at, make_ring_rig, make_walker, render_masks

RIG = make_ring_rig(2, 4)
FAULTS = {
    ErrorCode.BLANK_CAMERA: lambda image, first_image: 0 * image,
    ErrorCode.FROZEN_CAMERA: lambda image, first_image: first_image,
    ErrorCode.DARK_CAMERA: lambda image, first_image: np.full_like(image, 255),
    ErrorCode.MISALIGNED_CAMERA: lambda image, first_image: np.roll(image, 40, axis=1),
}


def inject_fault(frames, fault, start, end, names=("cam3",)):
    """Return the frames with a fault in the cameras `names`, from index `start` to `end`."""
    frames = list(frames)
    first_images = frames[start].images
    for index, frame in enumerate(frames[start:end], start):
        faulty_images = {
            name: FAULTS[fault](frame.images[name], first_images[name]) for name in names
        }
        frames[index] = replace(frame, images={**frame.images, **faulty_images})
    return frames


@cache
def render_walkers(rig=RIG):
    paths = [(0, -1.2, 0.4), (4, 1.2, 0.4)], [(0, 1.2, -0.4), (4, -1.2, -0.4)]
    return render_masks(rig, *(make_walker(path, seconds=4) for path in paths), fps=5)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_camera_on_real_footage_is_excluded_reported_and_readmitted(fault, data, caplog):
    directory = CameraDirectory(data / "cameras" / "utrecht_4persons")
    frames = [frame for frame, _ in zip(directory.frames(), range(72), strict=False)]
    finder = PeopleFinder(directory.rig)
    reported_faults = []
    for frame in inject_fault(frames[30:], fault, 4, 30):
        assert [body.person for body in finder.update(frame)] == ["1", "2", "3", "4"]
        reported_faults.append(dict(finder.health.faults))
    assert (reported_faults[3], reported_faults[29], reported_faults[-1]) == (
        {},
        {"cam3": fault},
        {},
    )
    assert [record.code for record in caplog.records] == [fault, ErrorCode.CAMERA_RECOVERED]


@pytest.mark.parametrize(("cameras", "names"), [(3, ["cam2"]), (6, ["cam2", "cam5"])])
def test_any_minority_of_blank_cameras_is_reported(cameras, names):
    rig = make_ring_rig(3, cameras)
    finder = PeopleFinder(rig)
    assert all(
        finder.update(frame)
        for frame in inject_fault(render_walkers(rig)[:6], ErrorCode.BLANK_CAMERA, 0, 6, names)
    )
    assert finder.health.faults == dict.fromkeys(names, ErrorCode.BLANK_CAMERA)


def test_a_frozen_image_of_someone_who_stands_still_is_reported_too():
    finder = PeopleFinder(RIG)
    for frame in inject_fault(
        render_masks(RIG, make_walker([(0, 0, 0)], seconds=2.4), fps=5),
        ErrorCode.FROZEN_CAMERA,
        0,
        99,
    ):
        finder.update(frame)
    assert finder.health.faults == {"cam3": ErrorCode.FROZEN_CAMERA}


def test_a_moment_behind_a_pillar_gives_no_warning(caplog):
    finder = PeopleFinder(RIG)
    assert all(
        len(finder.update(frame)) == 2
        for frame in inject_fault(render_walkers(), ErrorCode.BLANK_CAMERA, 2, 5)
    )
    assert not caplog.messages and not finder.health.excluded_cameras


def test_an_empty_room_neither_excludes_nor_readmits_a_camera():
    finder = PeopleFinder(RIG)
    frames = inject_fault(render_walkers(), ErrorCode.BLANK_CAMERA, 0, 99)
    for frame in inject_fault(frames, ErrorCode.BLANK_CAMERA, 6, 99, RIG.names):
        finder.update(frame)
    assert finder.health.faults == {"cam3": ErrorCode.BLANK_CAMERA}


def test_a_colour_camera_is_covered_in_an_empty_room_and_keeps_its_background():
    renderer = Renderer({"1": make_walker([(0, 0, 0)], seconds=1)}, RIG)
    finder = PeopleFinder(RIG, backgrounds=renderer.backgrounds)
    (frame,) = renderer.render_images(np.zeros(1))
    empty = {name: images[0] for name, images in renderer.backgrounds.items()}
    empty["cam3"] = np.full_like(empty["cam3"], (90, 30, 20))
    for time in np.arange(0, 3.3, 0.3):
        finder.update(replace(frame, time=time, images=empty))
    assert finder.health.faults == {"cam3": ErrorCode.DARK_CAMERA}
    assert len(finder.update(replace(frame, time=3.3))) == 0  # A new track has no id yet.
    assert not finder.health.faults and 0 < finder.masks["cam3"].mean() < 25


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (ErrorCode.BLANK_CAMERA, "blank camera"),
        (ErrorCode.FROZEN_CAMERA, "frozen camera"),
        (ErrorCode.DARK_CAMERA, "covered camera"),
        (ErrorCode.MISALIGNED_CAMERA, "silhouettes disagree"),
    ],
)
def test_the_doctor_reports_a_camera_that_fails(fault, kind):
    with capture_warnings(report := DiagnosticReport()):
        check_rig_images(report, RIG, inject_fault(render_walkers(), fault, 1, 99))
    (finding,) = report.findings
    assert finding.kind == kind
    assert "Camera cam3" in finding.cause


@pytest.mark.parametrize("speed", [0.3, 0.6])
def test_someone_in_the_first_image_is_one_person_and_no_camera_is_reported(speed, caplog):
    walker = make_walker([(0, -0.6, 0), (3, 3 * speed - 0.6, 0)], seconds=3)
    renderer = Renderer({"1": walker}, RIG)
    finder = PeopleFinder(RIG)
    frames = list(renderer.render_images(renderer.get_frame_times(10)))
    frame_bodies = [finder.update(frame) for frame in frames]
    assert [[body.person for body in bodies] for bodies in frame_bodies[10:]] == [["1"]] * 20
    assert frame_bodies[-1][0].x == pytest.approx(get_joints_at(walker, 3)[0, 0], abs=0.15)
    assert [record.code for record in caplog.records] == [ErrorCode.PERSON_IN_BACKGROUND]
    check_rig_images(report := DiagnosticReport(), RIG, frames)
    assert [finding.kind for finding in report.findings] == ["person in background"]
