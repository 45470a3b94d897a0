"""Azure Kinect and Orbbec: a `MarkerArray` with one marker per joint, id = body * 100 + joint.

The markers are parsed by hand. rosbags builds nine objects for each, which takes ten times as long,
and raises the CPU time of a node that follows six people by far more than 5%.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.io.messages.trackers.cdr_reader import CdrReader
from actrec_ros.io.messages.trackers.raw_skeletons import RawSkeletons, check_person_count
from actrec_ros.skeleton.layouts import LAYOUTS

MARKERS_TYPE = "visualization_msgs/msg/MarkerArray"
MARKERS_TOPIC = "body_tracking_data"
MARKER_IDS_PER_BODY = 100

_ADD_ACTION = 0
_NON_JOINT_SHAPES = range(4, 10)  # lines, lists and text


class _FieldOffsets(NamedTuple):
    """Where a message's fields are. That is equal for messages whose sequences are equally long.

    Attributes:
        headers: `(markers,)` byte offsets, like `ids` and `positions`.
        length_indices: The index of each sequence's length among the message's 32-bit words.
        signature: The message's size, its encapsulation and those lengths.
    """

    headers: IntArray
    ids: IntArray
    positions: IntArray
    length_indices: IntArray
    signature: tuple[int, bytes]


class MarkerParser:
    """Parses one topic's messages, and reuses the field offsets while they stay the same."""

    def __init__(self) -> None:
        self._offsets: _FieldOffsets | None = None

    def parse(self, data: bytes, layout: tuple[str, ...]) -> RawSkeletons:
        """Read one message; an empty one has no stamp. Raises `InputError` if it is no skeleton."""
        joints = layout or LAYOUTS["azure_kinect"]
        reader = CdrReader(data)
        marker_count = reader.read_length()
        check_person_count(marker_count // MARKER_IDS_PER_BODY)
        if not marker_count:
            return RawSkeletons(None, "", (), joints, np.empty((0, len(joints), 3)))
        offsets = self._offsets
        if not (
            offsets
            and len(data) == offsets.signature[0]
            and _make_signature(data, offsets.length_indices) == offsets.signature
        ):
            offsets = _locate_fields(data)
            self._offsets = offsets
        ids, shapes, actions = _make_strided_view(data, f"{reader.byte_order}i4", 3)[offsets.ids].T
        is_joint = (actions == _ADD_ACTION) & (
            (shapes < _NON_JOINT_SHAPES.start) | (shapes >= _NON_JOINT_SHAPES.stop)
        )
        body_ids, joint_indices = np.divmod(ids[is_joint], MARKER_IDS_PER_BODY)
        if (joint_indices >= len(joints)).any():
            raise InputError(
                f"marker ids are not body * {MARKER_IDS_PER_BODY} + joint for a layout of "
                f"{len(joints)} joints.",
                ErrorCode.INVALID_LAYOUT,
            )
        people = sorted(set(body_ids.tolist()))
        points = np.full((check_person_count(len(people)), len(joints), 3), np.nan)
        triples = _make_strided_view(data, f"{reader.byte_order}f8", 3)
        points[np.searchsorted(people, body_ids), joint_indices] = triples[
            offsets.positions[is_joint]
        ]
        # A leading marker that only clears RViz often has an empty header.
        reader.offset = int(offsets.headers[is_joint.argmax()])
        stamp_ns, frame_id = reader.read_header()
        has_stamp = people or stamp_ns
        return RawSkeletons(
            stamp_ns if has_stamp else None, frame_id, tuple(map(str, people)), joints, points
        )


class MarkerTemplate:
    """A serialised `MarkerArray` of equal markers, whose stamps, ids and positions are replaced."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._byte_order = CdrReader(data).byte_order
        self._offsets = _locate_fields(data)

    def fill(self, seconds: int, nanoseconds: int, ids: IntArray, positions: FloatArray) -> bytes:
        """Return the message with this stamp, `(markers,)` ids and `(markers, 3)` positions."""
        data = bytearray(self._data)
        integers = _make_strided_view(data, f"{self._byte_order}i4", 2)
        integers[self._offsets.headers] = seconds, nanoseconds
        integers[self._offsets.ids, 0] = ids
        _make_strided_view(data, f"{self._byte_order}f8", 3)[self._offsets.positions] = positions
        return bytes(data)


def _locate_fields(data: bytes) -> _FieldOffsets:
    try:
        return _scan_markers(CdrReader(data), has_textures=True)
    except InputError:  # markers gained their texture fields in Humble
        return _scan_markers(CdrReader(data), has_textures=False)


def _scan_markers(reader: CdrReader, has_textures: bool) -> _FieldOffsets:
    """Locate the fields of one version of the message.

    Markers whose strings have equal lengths have a constant stride from the second on, so the
    remaining offsets are computed without parsing.
    """
    marker_count = reader.read_length()
    rows = []  # per marker, the offsets of its header, id, position and lengths
    for index in range(marker_count):
        start = reader.offset
        reader.length_offsets = []
        header_offset = reader.skip(4, 2)  # the stamp
        reader.skip_sequence()  # frame_id
        rows.append([header_offset, *_skip_marker(reader, has_textures), *reader.length_offsets])
        stride = reader.offset - start
        if index == 1 and _has_constant_stride(reader, stride, marker_count - 2):
            remaining = rows[1] + stride * np.arange(1, marker_count - 1)[:, None]
            reader.offset += stride * len(remaining)
            table = np.concatenate([rows, remaining])
            break
    else:
        table = np.array(rows)
    reader.check_finished()
    length_indices = table[:, 3:].ravel() // 4
    signature = _make_signature(reader.data, length_indices)
    return _FieldOffsets(table[:, 0], table[:, 1], table[:, 2], length_indices, signature)


def _has_constant_stride(reader: CdrReader, stride: int, remaining_count: int) -> bool:
    if stride % 8 or reader.offset + stride * remaining_count > len(reader.data):
        return False
    word_indices = np.add.outer(stride * np.arange(remaining_count + 1), reader.length_offsets) // 4
    lengths = _get_words(reader.data)[word_indices]
    return bool((lengths == lengths[0]).all())


def _make_signature(data: bytes, length_indices: IntArray) -> tuple[int, bytes]:
    return len(data), data[:8] + _get_words(data)[length_indices].tobytes()


def _get_words(data: bytes) -> NDArray[np.uint32]:
    return np.frombuffer(data, np.uint32, len(data) // 4)


def _skip_marker(reader: CdrReader, has_textures: bool) -> tuple[int, int]:
    """Skip the fields after the header, and return the offsets of the id and the position."""
    reader.skip_sequence()  # ns
    id_offset = reader.skip(4, 3)  # id, type, action
    position_offset = reader.skip(8, 10)  # pose, scale
    reader.skip(4, 6)  # color, lifetime
    reader.skip(1)  # frame_locked
    reader.skip_sequence(8, 3)  # points
    reader.skip_sequence(4, 4)  # colors
    if has_textures:
        reader.skip_sequence()  # texture_resource
        reader.skip(4, 2)  # the texture's stamp
        for _ in range(3):  # its frame, format and data
            reader.skip_sequence()
        reader.skip_sequence(4, 2)  # uv_coordinates
    for _ in range(4 if has_textures else 2):  # text, mesh_resource; the mesh file's name and data
        reader.skip_sequence()
    reader.skip(1)  # mesh_use_embedded_materials
    return id_offset, position_offset


def _make_strided_view(data: bytes | bytearray, type_code: str, count: int) -> NDArray[np.number]:
    """Return a view of `data` whose row `i` holds the `count` values that start at byte `i`."""
    dtype = np.dtype(type_code)
    row_count = len(data) - count * dtype.itemsize + 1
    return np.ndarray((row_count, count), dtype, data, strides=(1, dtype.itemsize))
