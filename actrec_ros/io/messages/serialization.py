"""(De)serialisation of CDR messages with rosbags, which needs neither ROS nor their packages."""

from functools import cache
from typing import Any, TypeAlias

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray

RosMessage: TypeAlias = Any
"""A message of rosbags or rclpy. Both generate their classes, so the fields have no static type."""

_DEFINITION_SEPARATOR = "=" * 80


def deserialize_message(
    data: bytes | memoryview, message_type: str, definition: str = ""
) -> RosMessage:
    """Return a serialised message as an object. Its arrays refer to `data` if that is a memoryview.

    `definition` is the `.msg` text of a type that is not in ROS's common interfaces. Raises
    `InputError` if `data` does not match the type.
    """
    if definition:
        _register_type(message_type, definition)
    try:
        return _get_typestore().deserialize_cdr(data, message_type)
    except (SerdeError, IndexError):
        raise make_malformed_message_error() from None


def serialize_image(image: ImageArray, stamp_ns: int, frame_id: str) -> bytes:
    """Return `(h, w, 3)` BGR or `(h, w)` grey pixels as a serialised `sensor_msgs/Image`."""
    types: dict[str, RosMessage] = _get_typestore().types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    message = types["sensor_msgs/msg/Image"](
        header=types["std_msgs/msg/Header"](stamp, frame_id),
        height=image.shape[0],
        width=image.shape[1],
        encoding="mono8" if image.ndim == 2 else "bgr8",
        is_bigendian=0,
        step=image[0].size,
        data=image.ravel(),
    )
    return bytes(_get_typestore().serialize_cdr(message, message.__msgtype__))


def join_definitions(main_definition: str, dependencies: dict[str, str]) -> str:
    """Return one `.msg` text that also defines the types in `dependencies`."""
    sections = [f"MSG: {name}\n{text}" for name, text in dependencies.items()]
    return f"\n{_DEFINITION_SEPARATOR}\n".join([main_definition, *sections])


def read_header(message: RosMessage) -> tuple[int, str]:
    """Return a message's stamp in nanoseconds, and its frame without ROS 1's leading slash."""
    header = message.header
    return header.stamp.sec * 10**9 + header.stamp.nanosec, header.frame_id.lstrip("/")


def make_malformed_message_error() -> InputError:
    """Return the error for bytes that do not match their message type."""
    return InputError(
        "a message is damaged, or is from an unknown version of its package.",
        ErrorCode.INVALID_MESSAGE,
    )


@cache
def _get_typestore() -> Typestore:
    """Return the common interfaces. Those that are read here are equal in every ROS 2 release."""
    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def _register_type(message_type: str, definition: str) -> None:
    _get_typestore().register(get_types_from_msg(definition, message_type))
