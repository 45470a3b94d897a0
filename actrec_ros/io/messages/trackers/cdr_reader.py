"""A cursor over a serialised message, for the marker reader."""

import struct

from actrec_ros.io.messages.serialization import make_malformed_message_error

_BYTE_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
_ENCAPSULATION_BYTES = 4
_MAX_PADDING_BYTES = 7


class CdrReader:
    """Reads or skips fields in wire order. Raises `InputError` at the end of the data.

    Attributes:
        byte_order: `<` or `>`.
        length_offsets: The offset of each length that was read. Equal lengths imply equal layout.
    """

    def __init__(self, data: bytes) -> None:
        if data[:2] not in _BYTE_ORDERS:
            raise make_malformed_message_error()
        self.data = data
        self.byte_order = _BYTE_ORDERS[data[:2]]
        self.offset = _ENCAPSULATION_BYTES
        self.length_offsets: list[int] = []
        self._length_format = struct.Struct(f"{self.byte_order}I")
        self._stamp_format = struct.Struct(f"{self.byte_order}iI")

    def skip(self, value_bytes: int, count: int = 1) -> int:
        """Skip `count` aligned values of `value_bytes` each, and return the offset of the first."""
        padding = -(self.offset - _ENCAPSULATION_BYTES) % value_bytes if count else 0
        start = self.offset + padding
        self.offset = start + value_bytes * count
        if self.offset > len(self.data):
            raise make_malformed_message_error()
        return start

    def skip_sequence(self, value_bytes: int = 1, values_per_element: int = 1) -> int:
        """Skip a sequence, by default a string, and return the offset of its first value."""
        return self.skip(value_bytes, values_per_element * self.read_length())

    def read_length(self) -> int:
        """Read the length of a sequence."""
        start = self.skip(4)
        length: int = self._length_format.unpack_from(self.data, start)[0]
        if length > len(self.data) - self.offset:
            raise make_malformed_message_error()
        self.length_offsets.append(start)
        return length

    def read_header(self) -> tuple[int, str]:
        """Read a `std_msgs/Header` as its stamp in nanoseconds and its frame."""
        seconds, nanoseconds = self._stamp_format.unpack_from(self.data, self.skip(4, 2))
        start = self.skip_sequence()
        frame_id = self.data[start : self.offset].rstrip(b"\0").decode(errors="replace")
        return seconds * 10**9 + nanoseconds, frame_id.lstrip("/")

    def check_finished(self) -> None:
        """Raise if more than padding is left, as it would be with another message layout."""
        if len(self.data) - self.offset > _MAX_PADDING_BYTES:
            raise make_malformed_message_error()
