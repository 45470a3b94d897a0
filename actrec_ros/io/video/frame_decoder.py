"""Decoding a container's video stream, with detection of damage and truncation."""

from collections.abc import Iterator
from typing import TypeAlias

import av
from av.container import InputContainer

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.video.frame_conversion import check_frame_size

MAX_FRAME_RATE = 1000

_Packet: TypeAlias = "av.Packet[av.stream.Stream]"

_DURATION_TOLERANCE_S = 0.5  # by which a complete video may be shorter than its header states
_MAX_REORDERED_FRAME_COUNT = 16  # H.264's limit
_MAX_MATROSKA_OVERHEAD_BYTES = 256  # between two packets
_GIF_FRAME_START = b"\0\x21\xf9\x04"  # a block terminator and a graphic control extension
_GIF_TRAILER = b"\0;"


class FrameDecoder:
    """Decodes a container's main video stream once, and continues after damaged packets.

    Raises `InputError` if there is no such stream, or its images are too large.

    Attributes:
        is_raw: Whether the container has no timestamps, so that FFmpeg invents them.
        decoded_count: The number of frames decoded so far.
        error_count: How often data was corrupt or skipped.
    """

    def __init__(self, container: InputContainer) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or not stream.codec_context:
            raise InputError(
                "this is not a video that can be read (no video stream with a known codec).",
                ErrorCode.UNSUPPORTED_FORMAT,
            )
        check_frame_size(stream.codec_context.width, stream.codec_context.height)
        self.container = container
        self.stream = stream
        self.decoded_count = 0
        self.error_count = 0
        self._format_name = container.format.name
        self.is_raw = self._format_name.endswith(("_pipe", "mpjpeg")) or bool(
            container.format.flags & av.format.Flags.no_timestamps.value
        )
        self._start_timestamp = None if self._format_name == "avi" else stream.start_time
        self._last_packet: _Packet | None = None
        self._end_s = 0.0  # of the latest packet of any stream, as audio may outlast the video
        self._end_offset = 0

    @property
    def frame_rate(self) -> float:
        """The nominal frames per second, or 0 if the stream states no plausible rate."""
        # Bunched timestamps and dropped frames bias the average. A variable rate can inflate the
        # guess, which is a common multiple of the rates.
        average = self.stream.average_rate
        guess = self.stream.guessed_rate
        rates = [average] if average and guess and guess > 1.5 * average else [guess, average]
        if self.is_raw:
            rates = [self.stream.codec_context.framerate]
        return float(next((rate for rate in rates if rate and rate <= MAX_FRAME_RATE), 0))

    def estimate_frame_count(self) -> int | None:
        """Return the number of frames according to the header, or None if it states none."""
        if self.stream.frames and self._format_name != "avi":
            return self.stream.frames
        return round(self._get_stated_duration_s() * self.frame_rate) or None

    def decode_frames(self) -> Iterator[av.VideoFrame]:
        """Yield the frames in presentation order."""
        # After an error the decoder emits some frames out of order, so the next batch is sorted.
        frames: list[av.VideoFrame] = []
        handled_error_count = 0
        for packet in self._read_packets():
            try:
                frames += self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                self.error_count += 1
            if self.error_count > handled_error_count:
                if packet is not None and len(frames) < 2 * _MAX_REORDERED_FRAME_COUNT:
                    continue
                if all(self._get_timestamp(frame) is not None for frame in frames):
                    frames.sort(key=lambda frame: self._get_timestamp(frame) or 0)
                handled_error_count = self.error_count
            self.decoded_count += len(frames)
            self.error_count += sum(frame.is_corrupt for frame in frames)
            yield from frames
            frames = []

    def get_timestamp_s(self, frame: av.VideoFrame) -> float | None:
        """Return a frame's timestamp in seconds from the start, or None if it has none."""
        timestamp = self._get_timestamp(frame)
        if timestamp is None or self.stream.time_base is None:
            return None
        if self._start_timestamp is None:
            self._start_timestamp = timestamp
        return float((timestamp - self._start_timestamp) * self.stream.time_base)

    def is_truncated(self) -> bool:
        """Return whether the packets that were read end before the file says that they do."""
        if self._format_name == "gif":  # which states no duration
            # After damage, the demuxer returns all remaining frames as one packet.
            tail = bytes(self._last_packet) if self._last_packet else b""
            return not tail.endswith(_GIF_TRAILER) or tail.count(_GIF_FRAME_START) > 1
        start_s = min((self.container.start_time or 0) / av.time_base, 0)
        missing_s = self._get_stated_duration_s() - (self._end_s - start_s)
        return not self.is_raw and missing_s > _DURATION_TOLERANCE_S

    def _get_timestamp(self, frame: av.VideoFrame) -> int | None:
        if self.is_raw:
            return None
        # AVI stores only decoding times. Those of consecutive output frames are in order.
        return frame.dts if self._format_name == "avi" else frame.pts

    def _get_stated_duration_s(self) -> float:
        if self._format_name == "avi":  # FFmpeg scales its duration to the size of a truncated file
            return float(self.stream.frames * (self.stream.time_base or 0))
        return (self.container.duration or 0) / av.time_base

    def _read_packets(self) -> Iterator["_Packet | None"]:
        """Yield the stream's packets, and then the None that flushes the decoder."""
        try:
            for packet in self.container.demux():
                if packet.size:
                    self._record_extent(packet)
                    if packet.stream_index == self.stream.index:
                        self._last_packet = packet
                        self.error_count += packet.is_corrupt
                        yield packet
        except (av.FFmpegError, IndexError):  # the latter if damage looks like a further stream
            self.error_count += 1
        yield None

    def _record_extent(self, packet: _Packet) -> None:
        """Record how far the packets reach, in time and in bytes."""
        timestamp = packet.dts if packet.pts is None else packet.pts
        if timestamp is None or packet.time_base is None:
            return
        start_s = float(timestamp * packet.time_base)
        duration_s = float((packet.duration or 0) * packet.time_base)
        offset = packet.pos or 0
        # The Matroska demuxer skips a damaged cluster without an error, which leaves a gap in both.
        self.error_count += (
            "matroska" in self._format_name
            and self._last_packet is not None
            and offset - self._end_offset > _MAX_MATROSKA_OVERHEAD_BYTES
            and start_s - self._end_s > duration_s / 2
        )
        self._end_s = max(self._end_s, start_s + duration_s)
        self._end_offset = max(self._end_offset, offset) + packet.size
