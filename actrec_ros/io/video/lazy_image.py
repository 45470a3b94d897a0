"""An image of a video source that is converted to pixels only if it is needed."""

from collections.abc import Callable
from typing import NamedTuple

from actrec_ros.core.support.arrays import ImageArray


class LazyImage(NamedTuple):
    """One image at `time` seconds. `decode` returns BGR or grey pixels, or None if damaged."""

    time: float
    decode: Callable[[], ImageArray | None]
    stamp_ns: int
    frame_id: str = ""
