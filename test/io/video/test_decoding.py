import struct

import av
import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.io.video.encoding import write_video
from test.io.video.clips import encode_clip, generate_images, read_index, trim_without_encoding

IMAGES = generate_images()


def read_video(path, fps=0.0):
    """Return each frame's time, each frame's index in `IMAGES`, and the warnings."""
    warnings = []
    images = list(VideoReader(path, fps, warnings.append).read_lazy_images())
    indices = [read_index(image.decode()) for image in images]
    return np.array([image.time for image in images]), indices, warnings


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("12:30 %d.mp4", {}),
        ("raw.h264", {}),
        ("b_frames.avi", {}),
        ("stream.ts", {}),
        ("av1.mkv", {"codec": "libsvtav1"}),
        ("longer_audio.mp4", {"audio_s": 6}),
        ("longer_audio.mkv", {"audio_s": 6}),
    ],
)
def test_an_intact_video_gives_every_frame_at_its_time_and_no_warning(tmp_path, name, options):
    times, indices, warnings = read_video(encode_clip(tmp_path / name, IMAGES, **options))
    assert indices == list(range(30)) and not warnings
    assert times == pytest.approx(np.arange(30) / 10, abs=0.002)


def test_a_gif_has_its_own_times_and_damage_is_noticed(tmp_path):
    path = encode_clip(tmp_path / "clip.gif", IMAGES, codec="gif")
    times, _, warnings = read_video(path)
    assert times == pytest.approx(np.arange(30) / 10) and not warnings
    content = path.read_bytes()
    for damaged in (content[:-9000], content[:20_000] + bytes(900) + content[20_900:]):
        path.write_bytes(damaged)
        assert [warning.code for warning in read_video(path)[2]] == [ErrorCode.CORRUPT_DATA]


def test_a_video_trimmed_without_encoding_starts_at_the_cut(tmp_path):
    source = encode_clip(tmp_path / "source.mp4", IMAGES)
    times, indices, warnings = read_video(trim_without_encoding(source, tmp_path / "cut.mp4", 1.3))
    assert indices == list(range(13, 30)) and times[0] == 0 and not warnings


def test_a_raw_stream_that_states_no_rate_needs_one(tmp_path):
    path = encode_clip(tmp_path / "clip.mjpeg", IMAGES[:3], codec="mjpeg")
    with pytest.raises(InputError, match="--fps"):
        VideoReader(path)
    assert read_video(path, fps=4)[0].tolist() == [0, 0.25, 0.5]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
@pytest.mark.parametrize("position", [0.3, 0.6])
def test_reading_continues_after_a_damaged_block_with_one_warning(tmp_path, suffix, position):
    path = encode_clip(tmp_path / f"clip{suffix}", IMAGES)
    content = bytearray(path.read_bytes())
    start = round(position * len(content))
    content[start : start + 2000] = bytes(2000)
    path.write_bytes(content)
    times, indices, warnings = read_video(path)
    assert [warning.code for warning in warnings] == [ErrorCode.CORRUPT_DATA]
    assert len(times) >= 20 and (np.diff(times) > 0).all()
    # An AVI's only timestamps are the frames' ordinal numbers, so a lost frame shifts the others.
    assert indices[-1] == 29 and (suffix == ".avi" or times[-1] == pytest.approx(2.9))


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.avi"])
def test_a_truncated_video_gives_its_start_and_a_warning(tmp_path, name):
    write_video(tmp_path / name, IMAGES, 10)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 2 // 3])
    _, indices, (warning,) = read_video(tmp_path / name)
    assert indices[:10] == list(range(10)) and "cut short" in str(warning)


def test_a_variable_rate_is_kept_and_bunched_timestamps_are_spread(tmp_path):
    variable = np.cumsum([0, *[0.1] * 10, *[0.04] * 19])
    times, _, warnings = read_video(encode_clip(tmp_path / "variable.mp4", IMAGES, variable))
    assert times == pytest.approx(variable, abs=1e-4) and not warnings
    bunched = np.cumsum([0, *[0.1] * 14, *[2e-5] * 15])
    times, _, warnings = read_video(encode_clip(tmp_path / "bunched.mp4", IMAGES, bunched))
    assert times == pytest.approx(np.arange(30) / 10, abs=1e-3)
    assert [warning.code for warning in warnings] == [ErrorCode.INVALID_TIMESTAMPS]


@pytest.mark.parametrize(
    ("matrix", "display"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((0, 1, 1, 0), lambda image: image.swapaxes(0, 1)),
    ],
)
def test_the_display_matrix_is_applied(tmp_path, matrix, display):
    path = encode_clip(tmp_path / "phone.mov", IMAGES[:2])
    stored = next(VideoReader(path).read_images())
    content = bytearray(path.read_bytes())
    offset = content.index(b"tkhd") + 44
    a, b, c, d = (value << 16 for value in matrix)
    content[offset : offset + 20] = struct.pack(">5i", a, b, 0, c, d)
    path.write_bytes(content)
    reader = VideoReader(path)
    assert np.array_equal(next(reader.read_images()), display(stored))
    assert reader.size == display(stored).shape[1::-1]


def test_a_written_video_is_what_browsers_play(tmp_path):
    colour = (30, 120, 220)
    assert (
        write_video(tmp_path / "out.mp4", [np.full((33, 45, 3), colour, np.uint8)] * 7, 12.5) == 7
    )
    with av.open(str(tmp_path / "out.mp4")) as container:
        context = container.streams.video[0].codec_context
        assert (context.name, context.pix_fmt, context.width, context.height) == (
            "h264",
            "yuv420p",
            46,
            34,
        )
    content = (tmp_path / "out.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    reader = VideoReader(tmp_path / "out.mp4")
    assert (reader.frame_rate, reader.frame_count) == (12.5, 7)
    assert np.abs(next(reader.read_images()).astype(int) - colour).max() <= 4


def test_a_failed_write_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match="no image"):
        write_video(tmp_path / "out.mp4", [], 10)
    with pytest.raises(InputError, match=r"out\.webm") as raised:
        write_video(tmp_path / "out.webm", IMAGES[:1], 10)
    assert raised.value.code is ErrorCode.UNSUPPORTED_FORMAT and not list(tmp_path.iterdir())
