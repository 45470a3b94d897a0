"""Trisarea as in the paper by Vinagre, Aranda and Casals (ICINCO 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, compress

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.body import BODY_JOINTS, HIP, NECK, SHOULDER, SPINE
from actrec_ros.skeleton.features import TrisareaFeatures

ALL_TRIANGLES = np.array(list(combinations(range(len(BODY_JOINTS)), 3)))
_SELECTION_POSE_COUNT = 1500
_RETAINED_VARIANCE = 0.9
# Of the largest triangle's area. A smaller one has collinear joints, as with a synthetic neck.
_DEGENERATE_AREA_RATIO = 1e-4


def compute_areas(bodies: FloatArray, triangles: IntArray) -> FloatArray:
    """Return the `(frames, triangles)` areas in `(frames, 15, 3)` bodies; NaN if a corner is."""
    bodies = bodies.astype(float)
    chest = bodies[:, SHOULDER : SHOULDER + 2].mean(axis=1)
    waist = (chest + bodies[:, HIP : HIP + 2].mean(axis=1)) / 2
    for joint, substitute in ((NECK, chest), (SPINE, waist)):
        bodies[:, joint] = np.where(np.isnan(bodies[:, joint]), substitute, bodies[:, joint])
    first, second, third = (bodies[:, corner] for corner in triangles.T)
    return np.asarray(np.linalg.norm(np.cross(second - first, third - first), axis=2) / 2)


def select_principal_triangles(bodies: FloatArray, seed: int = 0) -> tuple[IntArray, FloatArray]:
    """Return `(n, 3)` triangles by principal feature analysis, and the components' variances."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    areas = np.ma.masked_invalid(compute_areas(bodies, ALL_TRIANGLES))
    means = areas.mean(axis=0)
    deviations = areas.std(axis=0).filled(0)
    usable = np.flatnonzero(deviations > _DEGENERATE_AREA_RATIO * means.max())
    if len(usable) < 2:
        return ALL_TRIANGLES[:1], np.ones(1)
    standardized = ((areas - means)[:, usable] / deviations[usable]).filled(0)
    analysis = PCA(svd_solver="full").fit(standardized)
    variances = analysis.explained_variance_ratio_
    component_count = int(np.searchsorted(variances.cumsum(), _RETAINED_VARIANCE)) + 1
    clustering = KMeans(component_count, n_init=10, random_state=seed)
    nearest = clustering.fit_transform(analysis.components_[:component_count].T).argmin(axis=0)
    return ALL_TRIANGLES[usable[np.unique(nearest)]], variances


@dataclass
class AreaVariationFeatures(TrisareaFeatures):
    """The paper's descriptor: the coefficient of variation of each triangle's area."""

    triangles: IntArray = field(default_factory=lambda: ALL_TRIANGLES)
    partial_sizes = ()

    def __post_init__(self) -> None:
        corners = np.arange(len(BODY_JOINTS))[self.triangles]  # raises for an invalid joint index
        if corners.shape != (len(corners), 3):
            raise ValueError(f"triangles has shape {corners.shape}; expected (n, 3)")

    @property
    def size(self) -> int:
        """The length of a descriptor."""
        return len(self.triangles)

    def describe(self, track: Track, windows: FloatArray) -> FloatArray:
        """Return `(n, size)` coefficients; 0 for a triangle that is degenerate or never seen."""
        descriptors = np.zeros((len(windows), len(self.triangles)), np.float32)
        for descriptor, (start, end) in zip(descriptors, windows, strict=True):
            areas = compute_areas(track.slice_time(start, end).rows["body"], self.triangles)
            is_seen = np.isfinite(areas)
            counts = np.maximum(is_seen.sum(axis=0), 1)
            means = areas.sum(axis=0, where=is_seen) / counts
            deviations = np.sqrt(((areas - means) ** 2).sum(axis=0, where=is_seen) / counts)
            is_valid = means > _DEGENERATE_AREA_RATIO * means.max()
            np.divide(deviations, means, out=descriptor, where=is_valid)
        return descriptors


def choose_triangles(
    clips: Sequence[Track], class_indices: IntArray, random: np.random.Generator
) -> dict[str, IntArray | FloatArray]:
    """Return a model's `triangles` and `variances`, from poses drawn evenly from the classes."""
    classes = np.unique(class_indices)
    samples = []
    for class_index in classes:
        class_clips = compress(clips, class_indices == class_index)
        bodies = np.concatenate([clip.rows["body"] for clip in class_clips])
        samples.append(random.choice(bodies, max(_SELECTION_POSE_COUNT // len(classes), 1)))
    seed = int(random.integers(2**31))
    triangles, variances = select_principal_triangles(np.concatenate(samples), seed)
    return {"triangles": triangles, "variances": variances}
