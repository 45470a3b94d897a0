"""A skeleton table's rows as bodies, whether it has a row for each body or for each joint."""

import logging
import re
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, islice
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import BoolArray, FloatArray, IntArray
from actrec_ros.io.tables.cells import Row, normalize_id, unescape_cell
from actrec_ros.io.tables.columns.headers import Heading
from actrec_ros.io.tables.columns.joints import (
    CONFIDENCE,
    JointSelection,
    PointColumns,
    group_point_columns,
    select_joints,
)
from actrec_ros.io.tables.columns.stamps import StampColumns
from actrec_ros.io.tables.table import NotANumberError, Table
from actrec_ros.skeleton.frames import HandShape
from actrec_ros.skeleton.joints import BACKGROUND_JOINTS
from actrec_ros.skeleton.layouts import is_joint, is_limb, split_words

logger = logging.getLogger(__name__)

BLOCK_ROW_COUNT = 2048
HAND_SHAPE_HEADINGS = ("left_hand_shape", "right_hand_shape")
_HAND_SHAPES = {"": HandShape.UNKNOWN} | {shape.name.lower(): shape for shape in HandShape}
_MAX_MEMORY_BYTES = 32 * 2**20  # of points; more are spooled to a temporary file
_MAX_JOINT_ROW_POINT_COUNT = 7  # position, orientation and the like, with a row for each joint
_MIN_CONFIDENCE = 0.2
_MIN_PERCENT_SCORE = 10.0  # above the levels 0 to 3 that some trackers give
_PERSON_HEADINGS = (
    "person",
    *(f"{noun}id" for noun in ("person", "body", "tracking", "track", "user", "skeleton")),
)
_MISSING_IDS = ("-1", "nan", "None")
# In order of preference.
_JOINT_HEADING_PATTERNS = (
    re.compile(
        r"(?:joint|landmark|lm|keypoint|kpt?|point|marker|bone|(?:body)?part|node)s?"
        r"(?:name|type|label|id|idx|index|no|num|number)?|type"
    ),
    re.compile("name|label"),
    re.compile("id|idx|index"),
)
# The columns of the array that indexes rows or bodies.
_LINE, _TIME, _FRAME_NUMBER, _ID_INDEX, _LEFT_HAND_SHAPE = range(5)


class BodyTable:
    """Every body in a skeleton CSV, in the order of the file, which is parsed once.

    Attributes:
        joints: The joints' names, or their numbers as text.
        joint_numbers: The joints' numbers if they have no names; otherwise empty.
        point_columns: `(points, axes)`: the columns that the points come from.
        lines: `(bodies,)`: the line on which each body starts.
        times: `(bodies,)`: the time as written, or NaN.
        frame_numbers: `(bodies,)`, or NaN.
        id_indices: `(bodies,)` indices into `ids`, whose first entry is the empty id.
        hand_shapes: `(bodies, 2)` `HandShape` values, if the table has both hands' columns.
    """

    joints: tuple[str, ...]
    point_columns: IntArray

    def __init__(self, path: Path, layout: tuple[str, ...]) -> None:
        self.table = Table(path, _describe_missing_columns)
        self._layout_size = len(layout)
        self._id_indices = {"": 0}
        self._person_column = self.table.find_column(_PERSON_HEADINGS)
        shape_keys = (heading.replace("_", "") for heading in HAND_SHAPE_HEADINGS)
        shape_columns = [self.table.find_column([key]) for key in shape_keys]
        self._hand_shape_columns = [] if None in shape_columns else shape_columns
        self._spool = SpooledTemporaryFile(_MAX_MEMORY_BYTES)  # noqa: SIM115 (closed on deletion)
        weakref.finalize(self, self._spool.close)
        self._column_names = _make_column_names(self.table)
        points = group_point_columns(self._column_names)
        joint_columns = _find_joint_columns(self.table.columns)
        has_few_points = len(points) <= _MAX_JOINT_ROW_POINT_COUNT
        if joint_columns and has_few_points and not any(map(is_limb, points)):
            index = self._read_joint_rows(points, joint_columns)
        else:
            index = self._read_body_rows(points)
        self.lines: IntArray = index[:, _LINE].astype(int)
        self.times = index[:, _TIME]
        self.frame_numbers = index[:, _FRAME_NUMBER]
        self.id_indices: IntArray = index[:, _ID_INDEX].astype(int)
        self.hand_shapes: IntArray | None = None
        if self._hand_shape_columns:
            self.hand_shapes = index[:, _LEFT_HAND_SHAPE:].astype(int)
        self.ids = list(self._id_indices)

    def read_points(self, indices: IntArray) -> FloatArray:
        """Return the `(bodies, joints, axes)` points of some bodies as written, NaN where lost."""
        shape = (len(self.joints), self.point_columns.shape[-1])
        body_bytes = 8 * shape[0] * shape[1]
        data = bytearray()
        for run in np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1):
            if len(run):
                self._spool.seek(int(run[0]) * body_bytes)
                data += self._spool.read(len(run) * body_bytes)
        return np.frombuffer(data).reshape(-1, *shape)

    def _select_joints(self, names: list[str], has_z: list[bool]) -> JointSelection:
        try:
            selection = select_joints(names, has_z, self._layout_size)
        except InputError as error:
            raise error.with_prefix(self.table.format_location()) from None
        if not selection.names:
            raise self.table.make_error("there are no joints.", code=ErrorCode.MISSING_JOINTS)
        return selection

    def _read_body_rows(self, points: dict[str, PointColumns]) -> FloatArray:
        """Spool the points of a table with a row for each body, and return the bodies' index."""
        point_names = list(points)
        selection = self._select_joints(point_names, ["z" in points[name] for name in points])
        people = [
            [point_names[index] for index in indices]
            for indices in selection.indices_by_person.values()
        ]
        all_indices = range(len(selection.names))
        known_indices = [index for index in all_indices if is_joint(selection.names[index])]
        has_z = any("z" in points[people[0][index]] for index in known_indices or all_indices)
        axes = "xyz" if has_z else "xy"
        # A stray pair of columns, such as the Kinect's Lean_X and Lean_Y, is no joint.
        kept_indices = [
            index
            for index in all_indices
            if index in (known_indices or all_indices)
            or all(set(axes) <= set(points[names[index]]) for names in people)
        ]
        self.joints = tuple(selection.names[index] for index in kept_indices)
        self.joint_numbers = selection.numbers
        kept_points = [names[index] for names in people for index in kept_indices]
        self._is_background = np.isin(kept_points, BACKGROUND_JOINTS)
        self.point_columns = np.array(
            [self._get_axis_columns(name, points[name], axes) for name in kept_points]
        )
        confidence_columns = [points[name].get(CONFIDENCE) for name in kept_points]
        id_indices = [self._get_id_index(person) for person in selection.indices_by_person]
        index_blocks = []
        for index, rows in self._read_blocks():
            self._spool.write(self._parse_points(rows, confidence_columns).tobytes())
            index_blocks.append(index.repeat(len(id_indices), axis=0))
            if len(id_indices) > 1:
                index_blocks[-1][:, _ID_INDEX] = id_indices * len(rows)
        return np.concatenate(index_blocks)

    def _read_joint_rows(self, points: dict[str, PointColumns], columns: list[int]) -> FloatArray:
        """Spool the points of a table whose `columns` name the joint; return the bodies' index."""
        name = max(points, key=lambda name: (_is_position(name, points[name]), "z" in points[name]))
        axes = "xyz" if "z" in points[name] else "xy"
        self._is_background = np.zeros(1, bool)
        self.point_columns = np.array([self._get_axis_columns(name, points[name], axes)])
        confidence_column = points[name].get(CONFIDENCE, self._find_bare_confidence_column())
        codes: dict[tuple[str, ...], int] = {}  # a number for each distinct joint's cells
        blocks = []
        for index, rows in self._read_blocks():
            joint_cells = zip(
                *([row.cells[column] for row in rows] for column in columns), strict=True
            )
            block_codes = [codes.setdefault(cells, len(codes)) for cells in joint_cells]
            blocks.append((index, block_codes, self._parse_points(rows, [confidence_column])[:, 0]))
        index, row_codes, row_points = map(np.concatenate, zip(*blocks, strict=True))
        names = ["_".join(split_words(" ".join(map(normalize_id, cells)))) for cells in codes]
        selection = self._select_joints(names, [True] * len(names))
        if len(selection.indices_by_person) != 1:
            raise self.table.make_error(
                "no joints.", column=columns[0], code=ErrorCode.MISSING_JOINTS
            )
        self.joints = selection.names
        self.joint_numbers = selection.numbers
        joints_by_code = np.full(len(names), -1)
        joints_by_code[next(iter(selection.indices_by_person.values()))] = range(len(self.joints))
        row_joints = joints_by_code[row_codes]
        first_rows, row_bodies = _group_joint_rows(index, row_codes)
        is_used = row_joints >= 0
        bodies = np.full((len(first_rows), len(self.joints), len(axes)), np.nan)
        bodies[row_bodies[is_used], row_joints[is_used]] = row_points[is_used]
        self._spool.write(bodies.tobytes())
        return np.asarray(index[first_rows])

    def _find_bare_confidence_column(self) -> int | None:
        """Return a column such as `score`, beside axes with a prefix such as `position_x`."""
        return group_point_columns([*self._column_names, "x"])[""].get(CONFIDENCE)

    def _get_axis_columns(self, name: str, columns: PointColumns, axes: str) -> list[int]:
        # Bare axes repeat where the joints' names are on a line above.
        if not name or "x" not in columns or self.table.columns[columns["x"]].name != "x":
            for column in columns.values():
                self.table.require_unique(column)
        for axis in axes:
            if axis not in columns:
                raise self.table.make_error(
                    f"the column {f'{name}_{axis}'.lstrip('_')!r} is missing."
                )
        return [columns[axis] for axis in axes]

    def _get_id_index(self, person: str) -> int:
        return self._id_indices.setdefault(person, len(self._id_indices))

    def _read_blocks(self) -> Iterator[tuple[FloatArray, list[Row]]]:
        """Yield blocks of rows, each with its index: `(rows, 4)`, or 6 wide with hand shapes."""
        rows = self._read_padded_rows()
        if not (first_block := list(islice(rows, BLOCK_ROW_COUNT))):
            raise InputError(
                f"{self.table.path}: there are no rows below the header.", ErrorCode.EMPTY_INPUT
            )
        self.stamps = StampColumns(self.table, first_block)
        has_rows = False
        for block in chain([first_block], iter(lambda: list(islice(rows, BLOCK_ROW_COUNT)), [])):
            lines = [row.line for row in block]
            shapes = [self._parse_hand_shapes(block, column) for column in self._hand_shape_columns]
            index = np.column_stack(
                [lines, self.stamps.parse(block), self._parse_ids(block), *shapes]
            )
            if (time_column := self.stamps.time_column) is not None:
                # A row with no time may only be a blank or a footer.
                has_time = np.isfinite(index[:, _TIME])
                for row in compress(block, ~has_time):
                    if np.isfinite(self._parse_points([row], ())).any():
                        raise self.table.make_error(
                            "there is no time.", row.line, time_column, ErrorCode.INVALID_TIMESTAMPS
                        )
                index = index[has_time]
                block = list(compress(block, has_time))
            if block:
                has_rows = True
                yield index, block
        if not has_rows:
            raise InputError(
                f"{self.table.path}: no row has a time or a joint.", ErrorCode.EMPTY_INPUT
            )

    def _parse_ids(self, rows: list[Row]) -> list[int]:
        """Return each row's index into `ids`."""
        if self._person_column is None:
            return [0] * len(rows)
        cells = [row.cells[self._person_column] for row in rows]
        ids = {cell: normalize_id(unescape_cell(cell)) for cell in dict.fromkeys(cells)}
        indices = {
            cell: 0 if person in _MISSING_IDS else self._get_id_index(person)
            for cell, person in ids.items()
        }
        return [indices[cell] for cell in cells]

    def _parse_hand_shapes(self, rows: list[Row], column: int | None) -> list[int]:
        shapes = []
        for row in rows:
            if (text := row.get_text(column).lower()) not in _HAND_SHAPES:
                cause = f"{text[:40]!r} is none of {', '.join(filter(None, _HAND_SHAPES))}."
                raise self.table.make_error(cause, row.line, column)
            shapes.append(int(_HAND_SHAPES[text]))
        return shapes

    def _read_padded_rows(self) -> Iterator[Row]:
        """Yield rows padded to the header's width. Only the last row may end inside a joint."""
        width = len(self.table.columns)
        first_columns = self.point_columns.min(axis=1)
        last_columns = self.point_columns.max(axis=1)
        rows = self.table.read_rows()
        for row in rows:
            cell_count = len(row.cells)
            if cell_count >= width:
                yield row
            elif not ((first_columns < cell_count) & (cell_count <= last_columns)).any():
                yield Row(row.line, row.cells + [""] * (width - cell_count))
            elif next(rows, None):
                raise self.table.make_error(f"{cell_count} cells under {width} columns.", row.line)
            else:
                message = "%s: the last row is truncated, and left out."
                location = self.table.format_location(row.line)
                log_warning(logger, ErrorCode.CORRUPT_DATA, message, location)

    def _parse_points(
        self, rows: list[Row], confidence_columns: Sequence[int | None]
    ) -> FloatArray:
        """Return `(rows, points, axes)`, NaN where a point is lost or has a low confidence."""
        columns = self.point_columns
        points = self.table.parse_numbers(rows, columns.ravel().tolist()).reshape(
            -1, *columns.shape
        )
        if (points != points.round())[np.isfinite(points)].any():
            # Beside pixels, z may be a small number in another unit.
            has_large_z = np.nanmax(np.abs(points[..., 2:]), initial=0) >= 100
            same_unit_columns = columns if has_large_z else columns[:, :2]
            self.table.check_no_thousands_separator(rows, same_unit_columns.ravel().tolist())
        # Trackers put a lost joint at zero, and their users at -1.
        is_lost = (np.nan_to_num(points) == 0).all(axis=2) | (points == -1).all(axis=2)
        is_lost &= ~self._is_background
        scored = {
            index: column for index, column in enumerate(confidence_columns) if column is not None
        }
        if scored:
            is_lost[:, list(scored)] |= self._find_low_confidences(rows, list(scored.values()))
        points[is_lost] = np.nan
        return points

    def _find_low_confidences(self, rows: list[Row], columns: list[int]) -> BoolArray:
        with suppress(NotANumberError):  # Words such as `Tracked` are ignored.
            scores = self.table.parse_numbers(rows, columns)
            is_percent = (scores > _MIN_PERCENT_SCORE).any()
            threshold = _MIN_CONFIDENCE * (100 if is_percent else 1)
            if (scores >= threshold).any():  # Some trackers never fill the scores in.
                return scores < threshold
        return np.zeros((len(rows), len(columns)), bool)


def _describe_missing_columns(headings: list[Heading]) -> list[str]:
    points = group_point_columns([heading.name for heading in headings])
    if any({"x", "y"} <= set(columns) for columns in points.values()):
        return []
    return ["no joint columns, such as left_wrist_x and left_wrist_y,"]


def _make_column_names(table: Table) -> list[str]:
    """Return the headings, prefixing bare axes with the names above them, as in DeepLabCut."""
    # After a joint's name, `_s` is a score and not the unit of time.
    names = [f"{name}_s" if unit == "s" else name for name, unit in table.columns]
    if names.count("x") < 2:
        return names
    title_lines = [_fill_title_words(cells, len(names)) for cells in reversed(table.titles)]
    naming_lines = [words for words in title_lines if any(map(_has_limb_or_position, words))]
    if not naming_lines:  # The names are unknown, so the line that has the most distinct ones.
        naming_lines = sorted(title_lines, key=lambda words: -len(set(words)))[:1]
    for words in naming_lines:
        names = [
            name if heading.name in ("time", "frame") else f"{word}_{name}"
            for name, word, heading in zip(names, words, table.columns, strict=True)
        ]
    return names


def _fill_title_words(cells: list[str], width: int) -> list[str]:
    """Return a title line in snake case, with an empty cell repeating the one before it."""
    words = ["_".join(split_words(cell)) for cell in (cells + [""] * width)[:width]]
    for index in range(1, width):
        words[index] = words[index] or words[index - 1]
    return words


def _has_limb_or_position(name: str) -> bool:
    starts = [0, *(match.end() for match in re.finditer("_", name))]
    return name == "position" or any(is_limb(name[start:]) for start in starts)


def _find_joint_columns(headings: Sequence[Heading]) -> list[int]:
    """Return the columns that name or number the joint, in a table with a row for each."""
    for pattern in _JOINT_HEADING_PATTERNS:
        columns = [
            index for index, heading in enumerate(headings) if pattern.fullmatch(heading.key)
        ]
        if columns:
            return columns
    return []


def _is_position(name: str, columns: PointColumns) -> bool:
    return {"x", "y"} <= set(columns) and not re.search("orient|rot|quat|vel|box|^q$", name)


def _group_joint_rows(index: FloatArray, joints: IntArray) -> tuple[IntArray, IntArray]:
    """Return each body's first row, and each row's body, given the rows' index and joints.

    A joint that occurs again in one frame of one person starts another body.
    """
    _, times, frame_numbers, id_indices = np.nan_to_num(index[:, :_LEFT_HAND_SHAPE]).T
    if frame_numbers.any() or 3 * len(np.unique(times)) > len(times):  # a time for each joint
        times = frame_numbers
    person_frames = _rank(_rank(times) * (id_indices.max() + 1) + id_indices)
    keys = person_frames * (joints.max() + 1) + joints
    order = np.argsort(keys, kind="stable")
    occurrences = np.empty(len(keys), int)
    occurrences[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    body_keys = person_frames * (occurrences.max() + 1) + occurrences
    _, first_rows, row_bodies = np.unique(body_keys, return_index=True, return_inverse=True)
    return np.sort(first_rows), _rank(first_rows)[row_bodies]


def _rank(values: FloatArray | IntArray) -> IntArray:
    return np.unique(values, return_inverse=True)[1]
