"""Skeleton recordings as CSV: a row for each person in each frame, or a row for each joint."""

import logging
import math
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.io.keypoint_camera import create_keypoint_view
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.recording import SkeletonRecording
from actrec_ros.io.tables.cells import escape_cell
from actrec_ros.io.tables.columns.bodies import BLOCK_ROW_COUNT, HAND_SHAPE_HEADINGS, BodyTable
from actrec_ros.io.tables.columns.image_coordinates import has_depth, is_in_pixels, is_normalized
from actrec_ros.io.tables.columns.numbered_joints import name_numbered_joints
from actrec_ros.io.tables.columns.timing import MAX_DUPLICATE_SEPARATION, compute_seconds
from actrec_ros.io.tables.table import NotATableError, write_table
from actrec_ros.io.unsupported_formats import (
    TABLE_SUFFIXES,
    check_supported_format,
    make_not_a_recording_error,
)
from actrec_ros.skeleton.frames import HandShape, SkeletonFrame
from actrec_ros.skeleton.identities import IdAssigner, compute_separations
from actrec_ros.skeleton.joints import BACKGROUND_JOINTS, mirror_joint_name
from actrec_ros.skeleton.layouts import parse_layout
from actrec_ros.skeleton.sizes import METRES_PER_UNIT, infer_length_unit

logger = logging.getLogger(__name__)

_SAMPLE_BODY_COUNT = 256


class _BodyRow(NamedTuple):
    time: float
    person: str  # empty if the row has no id
    body_index: int
    points: FloatArray | None  # None if every joint is lost


class SkeletonCsv(SkeletonRecording):
    """A skeleton recording in a CSV file. An unusable file raises `InputError`."""

    requires_person = True

    def __init__(self, path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> None:
        self.path = path
        self._options = options
        self._has_warned_of_duplicates = False
        check_supported_format(path)
        try:
            self._bodies = BodyTable(path, parse_layout(options.layout) if options.layout else ())
        except NotATableError:
            if path.suffix.lower() in TABLE_SUFFIXES:
                raise
            raise make_not_a_recording_error(path) from None
        sample = self._sample_bodies()
        joints = self._resolve_joint_names(sample)
        self.joints = tuple(map(mirror_joint_name, joints)) if options.swap_sides else joints
        self._seconds = compute_seconds(self._bodies, options.fps)
        self.frame_count: int | None = len(np.unique(self._seconds))
        self._axis_scales = self._infer_axis_scales(sample, joints)
        self.dimensions = len(self._axis_scales)
        self._view = None
        if self.dimensions == 2:
            is_in_image_heights = bool(self._axis_scales[0] == options.aspect_ratio)
            self._view, pixels_per_unit = create_keypoint_view(options, is_in_image_heights, path)
            self._axis_scales = self._axis_scales * pixels_per_unit

    def frames(self) -> Iterator[SkeletonFrame]:
        """Yield the frames in order of time."""
        no_points = np.empty((0, len(self.joints), self.dimensions))
        up = self._options.up_vector
        id_assigner = IdAssigner()
        has_had_ids = False
        has_had_several_people = False
        previous_frame: tuple[float, FloatArray] = (0.0, no_points)
        for time, rows in groupby(self._read_body_rows(), key=attrgetter("time")):
            people, bodies, body_indices = self._deduplicate(rows)
            points = bodies[0][None] if len(bodies) == 1 else np.array(bodies or no_points)
            has_had_ids = has_had_ids or any(people)
            if not all(people):
                # While there has only been one person, no jump or absence makes them another.
                if len(people) > 1 and not has_had_several_people:
                    has_had_several_people = True
                    id_assigner.assign(*previous_frame)
                previous_frame = (time, points)
                new_ids = id_assigner.assign(time, points) if has_had_several_people else ("1",)
                prefix = "unnamed_" if has_had_ids else ""
                people = [
                    person or prefix + new_id
                    for person, new_id in zip(people, new_ids, strict=True)
                ]
            yield SkeletonFrame(
                time,
                tuple(people),
                self.joints,
                points,
                up,
                stamp_ns=round(time * 1e9),
                view=self._view,
                hand_shapes=self._get_hand_shapes(body_indices),
                has_swapped_sides=self._options.swap_sides,
            )

    def get_frame_times(self) -> tuple[FloatArray, FloatArray]:
        """Return the frames' numbers, which count from 0 if the file has none, and their times."""
        times, first_indices = np.unique(self._seconds, return_index=True)
        numbers = self._bodies.frame_numbers[first_indices]
        is_numbered = np.isfinite(numbers).all() and (np.diff(numbers) >= 0).all()
        return numbers if is_numbered else np.arange(float(len(times))), times

    def _sample_bodies(self) -> FloatArray:
        """Return `(bodies, joints, axes)` points, as written, from all over the file."""
        body_count = len(self._bodies.lines)
        stride = math.ceil(body_count / _SAMPLE_BODY_COUNT)
        for start in range(stride):  # repeats only while every sampled body is lost
            points = self._bodies.read_points(np.arange(start, body_count, stride))
            points[:, [joint in BACKGROUND_JOINTS for joint in self._bodies.joints]] = np.nan
            if len(sample := points[np.isfinite(points).any(axis=(1, 2))]):
                break
        return sample

    def _resolve_joint_names(self, sample: FloatArray) -> tuple[str, ...]:
        if not self._bodies.joint_numbers:
            return self._bodies.joints
        try:
            return name_numbered_joints(self._bodies.joint_numbers, sample, self._options)
        except InputError as error:
            raise error.with_prefix(self._bodies.table.format_location()) from None

    def _infer_axis_scales(self, sample: FloatArray, joints: tuple[str, ...]) -> FloatArray:
        """Return the factors that give metres on three axes, or square pixels on two."""
        table = self._bodies.table
        columns = self._bodies.point_columns
        units = {table.columns[column].unit for column in columns[:, :2].flat}
        has_length_unit = not units.isdisjoint(METRES_PER_UNIT)
        if units == {"px"} or (not has_length_unit and is_in_pixels(sample, joints)):
            if has_depth(sample):
                message = "%s: x and y are pixels, so z is left out."
                log_warning(logger, ErrorCode.AMBIGUOUS_INPUT, message, self.path)
            return np.ones(2)
        if self._options.aspect_ratio and not has_length_unit:
            return np.array([self._options.aspect_ratio, 1])
        if not has_length_unit and is_normalized(sample, joints):
            raise InputError(
                f"{self.path}: x and y are fractions of an image. Give its width over its height "
                "with --aspect-ratio, such as 1.78 for 16:9 or 1.33 for 4:3.",
                ErrorCode.WRONG_UNITS,
            )
        if sample.shape[2] == 2 or (len(sample) and not has_depth(sample)):
            return np.ones(2)
        stated_scales = {
            table.get_unit_scale(column, METRES_PER_UNIT) for column in columns.ravel().tolist()
        }
        if len(stated_scales) > 1:
            raise InputError(
                f"{self.path}: the joint columns are not all in the same unit.",
                ErrorCode.WRONG_UNITS,
            )
        if scale := stated_scales.pop():
            return np.full(3, scale)
        if (unit := infer_length_unit(sample, joints)) != "m":
            message = "%s: judging by the size of the bodies, positions are in %s."
            log_warning(logger, ErrorCode.WRONG_UNITS, message, self.path, unit)
        return np.full(3, METRES_PER_UNIT[unit])

    def _read_body_rows(self) -> Iterator[_BodyRow]:
        bodies = self._bodies
        order = np.argsort(self._seconds, kind="stable")
        for start in range(0, len(order), BLOCK_ROW_COUNT):
            indices = order[start : start + BLOCK_ROW_COUNT]
            points = bodies.read_points(indices)[..., : self.dimensions] * self._axis_scales
            is_lost = np.isnan(points.sum(axis=2))
            points[is_lost] = np.nan
            for time, id_index, body_index, body, is_absent in zip(
                self._seconds[indices].tolist(),
                bodies.id_indices[indices].tolist(),
                indices.tolist(),
                points,
                is_lost.all(axis=1).tolist(),
                strict=True,
            ):
                yield _BodyRow(time, bodies.ids[id_index], body_index, None if is_absent else body)

    def _deduplicate(
        self, rows: Iterable[_BodyRow]
    ) -> tuple[list[str], list[FloatArray], list[int]]:
        """Return the ids, points and body indices of one frame, less rows that repeat a person."""
        people: list[str] = []
        bodies: list[FloatArray] = []
        body_indices = []
        for _, person, body_index, body in rows:
            if body is None:
                continue
            if person in people if person else _is_duplicate(body, bodies):
                self._warn_of_duplicate(int(self._bodies.lines[body_index]), body, bodies)
            elif len(people) == MAX_PEOPLE:
                raise self._bodies.table.make_error(
                    f"more than {MAX_PEOPLE} people at one time.",
                    int(self._bodies.lines[body_index]),
                    code=ErrorCode.LIMIT_EXCEEDED,
                )
            else:
                people.append(person)
                bodies.append(body)
                body_indices.append(body_index)
        return people, bodies, body_indices

    def _get_hand_shapes(self, body_indices: list[int]) -> IntArray | None:
        if self._bodies.hand_shapes is None:
            return None
        return self._bodies.hand_shapes[body_indices, :: -1 if self._options.swap_sides else 1]

    def _warn_of_duplicate(self, line: int, body: FloatArray, bodies: list[FloatArray]) -> None:
        """Warn once, unless the row is an exact copy and so nothing is lost."""
        if self._has_warned_of_duplicates:
            return
        if not any(np.array_equal(body, other, equal_nan=True) for other in bodies):
            self._has_warned_of_duplicates = True
            log_warning(
                logger,
                ErrorCode.INVALID_TIMESTAMPS,
                "%s: this person has an earlier row with the same time. Such rows are left out.",
                self._bodies.table.format_location(line),
            )


def _is_duplicate(body: FloatArray, bodies: list[FloatArray]) -> bool:
    if not bodies:
        return False
    return bool(
        (compute_separations(body[None], np.array(bodies)) < MAX_DUPLICATE_SEPARATION).any()
    )


def write_skeleton_csv(frames: Iterable[SkeletonFrame], path: Path) -> None:
    """Write frames atomically, with the joints of the first frame that has a person.

    Raises:
        InputError: If there are no joints, the joints change, or the file cannot be written.
    """
    frames = iter(frames)
    leading_frames = []
    for frame in frames:
        leading_frames.append(frame)
        if frame.people:
            break
    if not leading_frames or not leading_frames[-1].joints:
        raise InputError(f"{path}: there is no skeleton to write.", ErrorCode.EMPTY_INPUT)
    joints = leading_frames[-1].joints
    axes = "xyz"[: leading_frames[-1].points.shape[2]]
    headings = ["time", "person", *(f"{joint}_{axis}" for joint in joints for axis in axes)]
    has_hand_shapes = leading_frames[-1].hand_shapes is not None
    headings += HAND_SHAPE_HEADINGS if has_hand_shapes else ()

    def format_rows() -> Iterator[list[str]]:
        for frame in chain(leading_frames, frames):
            time = str(round(float(frame.time), 9))
            if not frame.people:
                yield [time, *[""] * (len(headings) - 1)]
            elif frame.joints != joints or frame.points.shape[2] != len(axes):
                raise InputError(
                    f"{path}: the joints change at {time} s.", ErrorCode.INVALID_LAYOUT
                )
            for index, (person, body) in enumerate(zip(frame.people, frame.points, strict=True)):
                values = body.ravel().tolist()
                cells = (str(round(value, 6)) if math.isfinite(value) else "" for value in values)
                shapes = _format_hand_shapes(frame, index) if has_hand_shapes else []
                yield [time, escape_cell(person), *cells, *shapes]

    write_table(Path(path), headings, format_rows())


def _format_hand_shapes(frame: SkeletonFrame, person_index: int) -> list[str]:
    if frame.hand_shapes is None:
        return ["", ""]
    shapes = frame.hand_shapes[person_index].tolist()
    return [HandShape(shape).name.lower() if shape else "" for shape in shapes]
