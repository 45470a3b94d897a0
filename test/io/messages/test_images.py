from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage, Image

from actrec_ros.core.errors import InputError
from actrec_ros.io.messages.images import decode_image, decode_image_file
from actrec_ros.io.messages.mask_png import MASK_FORMAT, encode_mask

COLUMNS, ROWS = np.meshgrid(np.arange(62), np.arange(48))
BGR = np.dstack([40 + COLUMNS, 90 + ROWS, 220 - COLUMNS]).astype(np.uint8)
GREY = BGR[..., 1]
MASK = 255 * (np.hypot(COLUMNS - 30, ROWS - 24) < 12).astype(np.uint8)


def make_image_message(pixels, encoding, padding=0, big_endian=False):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"), order="C")
    rows = np.pad(ordered.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    height, width = pixels.shape[:2]
    return Image(
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.tobytes(),
    )


def make_bayer_mosaic(pattern):
    channels = np.array(["bgr".index(colour) for colour in pattern]).reshape(2, 2)
    return BGR[ROWS, COLUMNS, channels[ROWS % 2, COLUMNS % 2]]


def convert_to_yuv():
    blue, green, red = np.moveaxis(BGR / 255, 2, 0)
    luma = 16 + 65.481 * red + 128.553 * green + 24.966 * blue
    u = 128 - 37.797 * red - 74.203 * green + 112 * blue
    v = 128 + 112 * red - 93.786 * green - 18.214 * blue
    return np.dstack([luma, u, v]).round().astype(np.uint8)


def convert_to_yuyv():
    luma, u, v = np.moveaxis(convert_to_yuv(), 2, 0)
    return np.dstack([luma, np.where(COLUMNS % 2, v, u)])


COLOUR = {
    "bgr8": BGR,
    "8UC3": BGR,
    "rgb8": BGR[..., ::-1],
    "bgra8": np.dstack([BGR, GREY]),
    "rgba8": np.dstack([BGR[..., ::-1], GREY]),
    "rgb16": BGR[..., ::-1].astype(np.uint16) * 256 + 7,
    "yuv422_yuy2": convert_to_yuyv(),
    "yuyv": convert_to_yuyv(),
    "yuv422": convert_to_yuyv()[..., ::-1],
    "bayer_gbrg16": make_bayer_mosaic("gbrg").astype(np.uint16) * 16,
    **{
        f"bayer_{pattern}8": make_bayer_mosaic(pattern)
        for pattern in ("rggb", "bggr", "gbrg", "grbg")
    },
}


@pytest.mark.parametrize("encoding", COLOUR)
def test_every_encoding_gives_the_same_image(encoding):
    for padding, big_endian in ((0, False), (5, False), (2, True)):
        decoded = decode_image(make_image_message(COLOUR[encoding], encoding, padding, big_endian))
        assert np.abs(decoded.astype(int) - BGR).max() <= 3


@pytest.mark.parametrize("step_spans_planes", [False, True])
@pytest.mark.parametrize("padding", [0, 2])
@pytest.mark.parametrize(
    ("encoding", "subsampling", "order"),
    [("nv12", 2, [1, 2]), ("nv21", 2, [2, 1]), ("nv24", 1, [1, 2])],
)
def test_semi_planar_encodings(encoding, subsampling, order, padding, step_spans_planes):
    yuv = np.pad(convert_to_yuv(), ((0, 0), (0, padding), (0, 0)))
    data = yuv[..., 0].tobytes() + yuv[::subsampling, ::subsampling, order].tobytes()
    step = len(data) // 48 if step_spans_planes else 62 + padding
    message = Image(height=48, width=62, encoding=encoding, step=step, data=data)
    assert np.abs(decode_image(message).astype(int) - BGR).max() <= 3
    message.data = data[: len(data) * 3 // 4]
    with pytest.raises(InputError, match=f"62 x 48 {encoding}"):
        decode_image(message)


def test_a_grey_photograph_is_no_mask():
    assert np.array_equal(decode_image(make_image_message(GREY, "mono8")), np.dstack([GREY] * 3))
    assert decode_image(make_image_message(GREY // 8, "mono8")).ndim == 3


@pytest.mark.parametrize(
    ("pixels", "encoding"),
    [
        (MASK, "mono8"),
        (MASK // 255, "8UC1"),
        (MASK // 255 * (1 + COLUMNS // 30).astype(np.uint8), "mono8"),
        (MASK.astype(np.uint16) * 257, "mono16"),
        (np.where(ROWS > 44, 127, MASK).astype(np.uint8), "mono8"),
        (np.dstack([MASK] * 3), "bgr8"),
        (np.dstack([MASK // 2, MASK * 0, MASK // 4]), "rgb8"),
    ],
)
def test_masks_as_segmenters_send_them(pixels, encoding):
    assert np.array_equal(decode_image(make_image_message(pixels, encoding, padding=2)), MASK)


def test_a_mask_with_one_person_filling_most_of_the_view_or_nobody():
    for mask in (255 * (COLUMNS > 5).astype(np.uint8), MASK * 0, MASK * 0 + 255):
        assert np.array_equal(decode_image(make_image_message(mask, "mono8")), mask)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA), BGR),
        (BGR.astype(np.uint16) << 8, BGR),
        ((MASK // 255).astype(np.uint16) * 3, MASK),
    ],
)
def test_a_png_may_have_alpha_or_16_bits(stored, expected):
    data = cv2.imencode(".png", stored)[1].tobytes()
    assert np.array_equal(decode_image(CompressedImage(format="png", data=data)), expected)


def test_compressed_images_and_masks():
    jpeg = CompressedImage(
        format="bgr8; jpeg compressed bgr8", data=cv2.imencode(".jpg", BGR)[1].tobytes()
    )
    assert np.abs(decode_image(jpeg).astype(int) - BGR).max() < 8
    for data in (encode_mask(MASK), cv2.imencode(".jpg", MASK)[1].tobytes()):
        assert np.array_equal(decode_image(CompressedImage(format=MASK_FORMAT, data=data)), MASK)
    assert len(encode_mask(cv2.resize(MASK, (768, 576), interpolation=cv2.INTER_NEAREST))) < 4000


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("encoding", "32FC1", "32FC1"),
        ("height", 49, "bytes in rows"),
        ("step", 10, "bytes in rows"),
        ("width", 0, "a side may be"),
        ("width", 2**31, "a side may be"),
    ],
)
def test_bad_raw_images_are_named(field, value, cause):
    message = make_image_message(BGR, "bgr8")
    setattr(message, field, value)
    with pytest.raises(InputError, match=cause):
        decode_image(message)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_huge_image_is_refused_by_its_header(suffix):
    data = cv2.imencode(suffix, np.zeros((8, 9000), np.uint8))[1][:700].tobytes()
    with pytest.raises(InputError, match="9000 x 8"):
        decode_image(SimpleNamespace(format="", data=data))


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_damaged_data_gives_a_image_or_an_error(suffix):
    rng = np.random.default_rng(0)
    intact = cv2.imencode(suffix, BGR)[1]
    error_count = 0
    for length in (0, 1, *rng.integers(2, len(intact), 150)):
        data = intact[:length].copy()
        data[rng.random(length) < 0.01] = 255
        try:
            assert decode_image(SimpleNamespace(format="", data=data)).dtype == np.uint8
        except InputError:
            error_count += 1
    assert error_count > 2


@pytest.mark.parametrize("width", [2, 13, 64])
def test_a_mask_file_reads_back_as_opencv_reads_it_and_damage_is_noticed(width):
    mask = np.random.default_rng(0).choice(np.array([0, 255], np.uint8), (9, width))
    encoded = np.frombuffer(encode_mask(mask), np.uint8)
    opencv_encoded = cv2.imencode(".png", mask, [cv2.IMWRITE_PNG_BILEVEL, 1])[1]
    for decoded in (
        decode_image_file(encoded),
        decode_image_file(opencv_encoded),
        cv2.imdecode(encoded, cv2.IMREAD_ANYCOLOR),
    ):
        assert np.array_equal(decoded, mask)
    for damaged in (encoded[:-20], np.where(np.arange(len(encoded)) == 50, ~encoded, encoded)):
        with pytest.raises(InputError, match="damaged"):
            decode_image_file(damaged)
