"""Reading a bag file from its start when its end, and with it the index, is missing."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from mcap import records
from mcap.exceptions import EndOfFile
from mcap.stream_reader import StreamReader, breakup_chunk

_MCAP_MAGIC = b"\x89MCAP0\r\n"
_MAX_RECORD_BYTES = 2**29


class BagMessage(NamedTuple):
    """One serialised message, and the time at which the recorder received it."""

    topic: str
    message_type: str
    data: bytes
    arrival_ns: int


def recover_messages(path: Path) -> Iterator[BagMessage]:
    """Yield an MCAP or sqlite3 file's messages up to the damage."""
    with path.open("rb") as file, suppress(Exception):  # each decompressor has its own errors
        is_mcap = file.read(len(_MCAP_MAGIC)) == _MCAP_MAGIC
        yield from _read_mcap(file) if is_mcap else _read_sqlite(path)


def _read_sqlite(path: Path) -> Iterator[BagMessage]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or a truncated file is refused outright
        rows = database.execute("SELECT id, name, type FROM topics")
        topics = {topic_id: (name, message_type) for topic_id, name, message_type in rows}
        query = "SELECT topic_id, data, timestamp FROM messages ORDER BY id"
        for topic_id, data, arrival_ns in database.execute(query):
            yield BagMessage(*topics[topic_id], bytes(data), int(arrival_ns))


def _read_mcap(file: BinaryIO) -> Iterator[BagMessage]:
    schema_names: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    for record in _read_records(cast(BinaryIO, _TruncatedFile(file))):
        if isinstance(record, records.Schema):
            schema_names[record.id] = record.name
        elif isinstance(record, records.Channel):
            channels[record.id] = (record.topic, schema_names.get(record.schema_id, ""))
        elif isinstance(record, records.Message):
            yield BagMessage(*channels[record.channel_id], record.data, record.log_time)


class _TruncatedFile:
    """A file with one more byte after a short read, so that mcap returns its incomplete record."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._was_read_short = False

    def read(self, size: int = -1) -> bytes:
        if self._was_read_short:
            self._was_read_short = False
            return b"\0"
        data = self._file.read(size)
        self._was_read_short = 0 < len(data) < size
        return data


def _read_records(file: BinaryIO) -> Iterator[records.McapRecord]:
    reader = StreamReader(file, True, emit_chunks=True, record_size_limit=_MAX_RECORD_BYTES)
    with suppress(EndOfFile):
        for record in reader.records:
            if not isinstance(record, records.Chunk):
                yield record
            elif record.uncompressed_size > _MAX_RECORD_BYTES:
                return
            elif record.compression:
                yield from breakup_chunk(record)
            else:  # `breakup_chunk` returns nothing of a truncated chunk
                yield from _read_records(BytesIO(record.data))
