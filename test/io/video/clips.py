"""Short videos in which each frame's brightness is its index, in various codecs and containers."""

from fractions import Fraction

import av
import numpy as np

_TIME_BASE = Fraction(1, 90_000)


def generate_images(count=30):
    """Return 64 x 48 BGR images with a textured lower half, so that packets are not tiny."""
    images = np.random.default_rng(0).integers(0, 255, (count, 48, 64, 3), np.uint8)
    images[:, :24] = (10 + 8 * np.arange(count))[:, None, None, None]
    return list(images)


def read_index(image):
    return round((image[:12].mean() - 10) / 8)


def encode_clip(path, images, times=None, rate=10, codec="libx264", audio_s=0, **options):
    """Write `images` at `times`, by default evenly, with `audio_s` seconds of silence."""
    with av.open(str(path), "w", container_options=options) as container:
        stream = container.add_stream(codec, rate)
        context = stream.codec_context
        context.height, context.width = images[0].shape[:2]
        context.pix_fmt = {"gif": "rgb8", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        context.gop_size = 5
        if times is not None:
            context.time_base = _TIME_BASE
        audio = container.add_stream("aac", 8000, layout="mono") if audio_s else None
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgr24" if image.ndim == 3 else "gray")
            frame.pts = index if times is None else round(times[index] / _TIME_BASE)
            frame.time_base = Fraction(1, rate) if times is None else _TIME_BASE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if audio:
            silence = np.zeros((1, 8000 * audio_s), np.float32)
            samples = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            samples.sample_rate = 8000
            samples.pts = 0
            container.mux(audio.encode(samples) + audio.encode(None))
    return path


def trim_without_encoding(source, target, start_s):
    """Copy the packets as `ffmpeg -ss start_s -c copy` does: earlier ones get negative times."""
    with av.open(str(source)) as reader, av.open(str(target), "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in reader.demux(video=0):
            if packet.size:
                offset = round(start_s / packet.time_base)
                packet.pts -= offset
                packet.dts -= offset
                packet.stream = stream
                writer.mux(packet)
    return target
