"""The serialised messages of a bag, complete or damaged."""

import logging
import weakref
from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.rosbag2 import Reader

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.io.bags.recovery import BagMessage, recover_messages
from actrec_ros.io.messages.transforms import TF_TYPE
from actrec_ros.io.recording_types import list_bag_files

logger = logging.getLogger(__name__)


class Bag:
    """A bag's directory, or one of its MCAP or sqlite3 files. Raises `InputError` if it is empty.

    Attributes:
        topic_types: The message type of each topic that has a message.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topic_types: dict[str, str] = {}
        self._has_warned = False
        self._parts: list[Reader | Path] = []  # a path is a file without a usable index
        # File by file where possible: rosbags skips a topic whose QoS in metadata.yaml differs.
        bag_reader = self._open_reader(path)
        if bag_reader and (bag_reader.compression_mode or path.is_file()):
            self._parts.append(bag_reader)
        else:
            self._parts += [self._open_reader(file) or file for file in list_bag_files(path)]
        for part in self._parts:
            if isinstance(part, Path):
                for message in recover_messages(part):
                    self.topic_types[message.topic] = message.message_type
            else:
                for connection in part.connections:
                    if connection.msgcount:
                        self.topic_types[connection.topic] = connection.msgtype
        if not self.topic_types:
            raise InputError(
                f"{path}: this bag is empty, or too damaged to read.", ErrorCode.CORRUPT_DATA
            )
        if not bag_reader or any(isinstance(part, Path) for part in self._parts):
            self._warn_of_damage()

    def find_topics(self, message_types: Collection[str]) -> list[str]:
        """Return the sorted topics that hold messages of these types."""
        return sorted(topic for topic, name in self.topic_types.items() if name in message_types)

    def find_tf_topics(self, *, static: bool) -> list[str]:
        """Return the `tf_static` topics in any namespace, or else the other TF topics."""
        topics = self.find_topics([TF_TYPE])
        return [topic for topic in topics if topic.endswith("tf_static") == static]

    def read_first_message(self, topic: str) -> BagMessage | None:
        """Return a topic's first message, or None if it has none that can be read."""
        return next(self.read_messages([topic]), None)

    def read_messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        """Yield the messages of `topics` in the order of recording."""
        for part in self._parts:
            if isinstance(part, Path):
                yield from (
                    message for message in recover_messages(part) if message.topic in topics
                )
                continue
            connections = [candidate for candidate in part.connections if candidate.topic in topics]
            try:
                for connection, arrival_ns, data in (
                    part.messages(connections) if connections else ()
                ):
                    yield BagMessage(connection.topic, connection.msgtype, bytes(data), arrival_ns)
            except Exception:  # see _open_reader
                self._warn_of_damage()

    def _open_reader(self, path: Path) -> Reader | None:
        try:
            reader = Reader(path)
            reader.open()
        except Exception:  # damage surfaces as any error of rosbags, sqlite or a decompressor
            return None
        weakref.finalize(self, reader.close)
        return reader

    def _warn_of_damage(self) -> None:
        if not self._has_warned:
            message = "%s is cut short or damaged; reading what it holds."
            log_warning(logger, ErrorCode.CORRUPT_DATA, message, self.path)
        self._has_warned = True
