from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.simulation.painting import draw_capsules
from actrec_ros.simulation.rendering import Renderer
from actrec_ros.simulation.rooms import generate_random_rig, get_default_rig
from actrec_ros.volume.foreground import BackgroundSubtractor
from test.volume.scenes import make_walker

STANDING = make_walker([(0, 0.4, -0.3)], seconds=1)
START_TIMES = np.zeros(1)


def render_masks(motion=STANDING, rig=None, times=START_TIMES, **options):
    return next(
        Renderer({"1": motion}, rig or get_default_rig(), **options).render_masks(times)
    ).images


def compute_iou(first, second):
    return np.logical_and(first, second).sum() / np.logical_or(first, second).sum()


def test_a_capsule_has_its_exact_area_and_is_clipped_to_the_image():
    image = np.zeros((200, 200, 1), np.uint8)
    white = np.ones((1, 1), np.uint8)
    draw_capsules(image, np.array([[[50.0, 50, 20], [110, 130, 20]]]), white)
    assert image.sum() == pytest.approx(100 * 40 + np.pi * 20**2, rel=0.02)
    draw_capsules(image, np.array([[[-900.0, 100, 500], [900, 100, 500]]]), white)
    assert image.all()


def test_every_joint_is_inside_the_silhouette_through_every_lens():
    rig = generate_random_rig(0, 8)
    assert len({camera.distortion_model for camera in rig.cameras}) == 3
    for camera, mask in zip(rig.cameras, render_masks(rig=rig, noise=0).values(), strict=True):
        columns, rows = camera.project(STANDING.points[0])[0].round().astype(int).T
        assert mask[rows, columns].all()
        assert mask.mean() < 0.05 * 255


def test_a_seed_fixes_the_build_and_the_noise():
    assert (render_masks(seed=3)["cam1"] == render_masks(seed=3)["cam1"]).all()
    areas = [np.count_nonzero(render_masks(seed=seed, noise=0)["cam1"]) for seed in range(8)]
    assert 1.1 < max(areas) / min(areas) < 1.6


def test_noise_degrades_a_mask_without_hiding_the_body():
    clean = render_masks(noise=0)
    noisy = render_masks()
    assert all(0.6 < compute_iou(clean[name], noisy[name]) < 0.98 for name in clean)


def test_nobody_is_drawn_while_absent_or_behind_a_camera():
    assert not render_masks(times=START_TIMES + 3, noise=0)["cam1"].any()
    behind = replace(STANDING, points=STANDING.points + np.array([5, 5, 0]))
    assert not render_masks(behind, noise=0)["cam1"].any()


def test_colour_images_match_the_masks():
    renderer = Renderer({"1": STANDING}, get_default_rig(), noise=0)
    for name, image in next(renderer.render_images(START_TIMES)).images.items():
        mask = BackgroundSubtractor(renderer.backgrounds[name]).apply(image, 0.0)
        assert compute_iou(mask, render_masks(noise=0)[name]) > 0.85
