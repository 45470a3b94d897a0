"""A webcam or a network camera as a source of images."""

import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, Queue

import av
from av.container import InputContainer

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.io.video.frame_clock import FrameClock
from actrec_ros.io.video.frame_conversion import FrameConverter
from actrec_ros.io.video.frame_decoder import FrameDecoder
from actrec_ros.io.video.lazy_image import LazyImage

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_TIMEOUT_S = 10.0
_DEFAULT_FRAME_RATE = 30.0
_MAX_QUEUED_FRAME_COUNT = 60
_MAX_LATENCY_S = 0.5
_CATCH_UP_INTERVAL_S = 0.15  # between the images that are processed while the latency is higher
# FFmpeg's input format and device name for a camera's index.
_DEVICES = {"darwin": ("avfoundation", "{}:none"), "win32": ("vfwcap", "{}")}
_V4L2_DEVICE = ("v4l2", "/dev/video{}")
_DEVICE_OPTIONS = {"video_size": "640x480", "framerate": "30"}  # V4L2 picks the nearest mode

# An image with its monotonic time of arrival; then an error, or None at the end of a file.
_QueueItem = tuple[float, LazyImage] | InputError | None


def open_live_camera(source: str) -> Iterator[LazyImage]:
    """Return the images of a camera index, a device file, an RTSP or HTTP address, or a video file.

    Raises `InputError` if `source` cannot be opened, and while iterating if a camera stops.
    """
    scheme, separator, _ = source.partition("://")
    if separator:
        return _open_address(source, scheme.lower())
    if source.isdecimal() and len(source) < 3:
        input_format, pattern = _DEVICES.get(sys.platform, _V4L2_DEVICE)
        return _open_device(source, pattern.format(source), input_format)
    if Path(source).is_char_device():
        return _open_device(source, str(Path(source).resolve()), "v4l2")
    if Path(source).is_file():
        return VideoReader(Path(source)).read_lazy_images()
    raise InputError(
        f"{source}: this is no camera's number, device, RTSP or HTTP address, or video file.",
        ErrorCode.INVALID_ARGUMENT,
    )


def _open_address(address: str, scheme: str) -> Iterator[LazyImage]:
    name = re.sub(r"(?<=://).*@|\?.*", "", address)  # without a password or an access token
    if scheme not in _SCHEMES:
        raise InputError(
            f"{name}: an address must start with {', '.join(_SCHEMES)}.",
            ErrorCode.UNSUPPORTED_FORMAT,
        )
    options = {"analyzeduration": "500000"}  # microseconds
    if scheme.startswith("rtsp"):
        options["rtsp_flags"] = "prefer_tcp"
    try:
        location = scheme + address[len(scheme) :]
        container = av.open(location, container_options=options, timeout=_TIMEOUT_S)
    except av.FFmpegError as error:
        raise InputError(
            f"camera {name} cannot be opened ({error.strerror}). Check the address and password.",
            ErrorCode.UNREADABLE_FILE,
        ) from None
    return _receive_images(name, container)


def _open_device(name: str, device: str, input_format: str) -> Iterator[LazyImage]:
    try:
        container = av.open(device, format=input_format, container_options=_DEVICE_OPTIONS)
    except av.FFmpegError as error:
        raise InputError(
            f"camera {name} cannot be opened ({error.strerror}). Check that it is plugged in, that "
            "no other program is using it, and that you are in the group `video`.",
            ErrorCode.UNREADABLE_FILE,
        ) from None
    return _receive_images(name, container)


def _receive_images(name: str, container: InputContainer) -> Iterator[LazyImage]:
    """Yield a capture thread's images; fewer while they are late, so that latency is bounded."""
    is_live = container.duration is None
    queue: Queue[_QueueItem] = Queue(_MAX_QUEUED_FRAME_COUNT)
    stop = threading.Event()
    threading.Thread(target=_capture, args=(container, queue, stop), daemon=True).start()
    previous_time = -_CATCH_UP_INTERVAL_S
    try:
        while (item := queue.get()) is not None:
            if isinstance(item, InputError):
                raise item.with_prefix(f"camera {name}")
            arrival_s, image = item
            is_late = is_live and time.monotonic() - arrival_s > _MAX_LATENCY_S
            if not is_late or image.time - previous_time >= _CATCH_UP_INTERVAL_S:
                previous_time = image.time
                yield image
    finally:
        stop.set()
        with suppress(Empty):  # unblock the capture thread
            while True:
                queue.get_nowait()


def _capture(container: InputContainer, queue: Queue[_QueueItem], stop: threading.Event) -> None:
    """Decode frames into `queue` until `stop` is set or the stream ends."""
    result: InputError | None = InputError(
        "it has stopped sending images.", ErrorCode.INPUT_TIMEOUT
    )
    try:
        with container:
            decoder = FrameDecoder(container)
            clock = FrameClock(decoder.frame_rate or _DEFAULT_FRAME_RATE)
            converter = None
            start_s = time.monotonic()
            for frame in decoder.decode_frames():
                if stop.is_set():
                    return
                arrival_s = time.monotonic()
                converter = converter or FrameConverter(decoder.stream, frame)
                timestamp_s = (
                    arrival_s - start_s if decoder.is_raw else decoder.get_timestamp_s(frame)
                )
                frame_time = clock.assign_time(timestamp_s)
                decode = partial(converter.convert, frame)
                queue.put((arrival_s, LazyImage(frame_time, decode, round(frame_time * 1e9))))
            if container.duration is not None and converter and not decoder.is_truncated():
                result = None
    except InputError as error:
        result = error
    finally:
        queue.put(result)
