"""Colours, lines and text on `(height, width, 3)` BGR images. Sizes are (width, height)."""

import math
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.visualization.captions import Caption
from actrec_ros.visualization.stick_figure import StickFigure

Colour = tuple[int, ...]
Size = tuple[int, int]

BACKGROUND_COLOUR = (28, 23, 20)
GRID_COLOUR = (66, 56, 50)
DIM_COLOUR = (178, 164, 154)
# By motion history from 0 to 255: old motion is purple, and current motion is yellow.
HISTORY_COLOURS = cv2.applyColorMap(
    np.linspace([60], [245], 256).astype(np.uint8), cv2.COLORMAP_INFERNO
)[:, 0]

_ALARM_COLOUR = (50, 40, 225)
_RAY_COLOUR = (60, 215, 255)
_WHITE = (240, 240, 240)
_PERSON_COLOURS = (
    (255, 176, 90),
    (130, 220, 110),
    (220, 140, 255),
    (225, 225, 110),
    (255, 150, 175),
    (110, 225, 245),
    (140, 150, 255),
    (215, 215, 215),
)
_BRIGHTNESS_BY_SIDE = {"right": 0.6, "middle": 0.85, "left": 1.0}
_FONT_PATH = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf")
_MAX_TEXT_LENGTH = 48
_MIN_TEXT_PX = 9
_LINE_HEIGHT = 1.4
_SUBPIXEL_BITS = 4


class PersonColours(dict[str, Colour]):
    """Assigns each person the next colour when they are first looked up."""

    def __missing__(self, person: str) -> Colour:
        return self.setdefault(person, _PERSON_COLOURS[len(self) % len(_PERSON_COLOURS)])


def create_canvas(width: int, height: int) -> ImageArray:
    """Return an image in the background colour."""
    return np.tile(np.full((width, 3), BACKGROUND_COLOUR, np.uint8), (height, 1, 1))


def encode_jpeg(image: ImageArray, quality: int) -> bytes:
    """Return `image` as a JPEG file."""
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def decode_jpeg(content: bytes) -> ImageArray:
    """Return the BGR image in a JPEG file."""
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR))


def fit_size(image: ImageArray, max_size: Size) -> Size:
    """Return the largest size with even sides and the aspect ratio of `image` within `max_size`."""
    size = np.array(image.shape[1::-1])
    width, height = np.maximum(1, (size * min(max_size / size) / 2).round().astype(int)).tolist()
    return 2 * width, 2 * height


def resize_image(image: ImageArray, size: Size) -> ImageArray:
    """Return a BGR copy, of `size`, of a grey or BGR image."""
    interpolation = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR
    resized = cv2.resize(image, size, interpolation=interpolation)
    return np.asarray(resized if resized.ndim == 3 else cv2.cvtColor(resized, cv2.COLOR_GRAY2BGR))


def draw_lines(
    image: ImageArray, lines: Iterable[FloatArray], colour: Colour, width_px: float
) -> None:
    """Draw each `(points, 2)` polyline, in pixels, that has no lost point."""
    fixed_point_lines = [
        (np.clip(line, -1e4, 1e4) * 2**_SUBPIXEL_BITS).astype(np.int32)
        for line in lines
        if np.isfinite(line).all()
    ]
    thickness = max(1, round(width_px))
    cv2.polylines(image, fixed_point_lines, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def draw_dots(
    image: ImageArray, pixels: Iterable[FloatArray], colour: Colour, width_px: float
) -> None:
    """Draw a round dot at each `(2,)` pixel that is not lost."""
    lines = (np.array([pixel, pixel]) for pixel in pixels)
    draw_lines(image, lines, colour, max(2, width_px))  # A thinner one would be invisible.


def draw_figure(image: ImageArray, figure: StickFigure, colour: Colour, width_px: float) -> None:
    """Draw one body's bones, joints and fingers. Left limbs are the brighter ones."""
    for side, brightness in _BRIGHTNESS_BY_SIDE.items():
        side_colour = tuple(round(brightness * channel) for channel in colour)
        draw_lines(image, figure.get_bones(side), side_colour, width_px)
    draw_dots(image, figure.body_points, _WHITE, 0.8 * width_px)
    draw_lines(image, figure.get_hand_bones(), _WHITE, 0.3 * width_px)


def draw_ray(image: ImageArray, start: FloatArray, end: FloatArray, width_px: float) -> None:
    """Draw a dashed line between two `(2,)` pixels, with a dot at `end`."""
    draw_lines(image, np.linspace(start, end, 20).reshape(-1, 2, 2), _RAY_COLOUR, width_px)
    draw_dots(image, [end], _RAY_COLOUR, 4 * max(1.5, width_px))


def rasterize_points(
    size: Size, pixels: FloatArray, values: FloatArray, width_px: float
) -> ImageArray:
    """Return a grey image with a square at each of `(n, 2)` `pixels`.

    `(n,)` `values` from 0 to 1 become 1 to 255. Where squares overlap, the maximum counts.
    """
    is_inside = ((pixels >= 0) & (pixels <= np.subtract(size, 1))).all(axis=1)
    columns, rows = pixels[is_inside].round().astype(int).T
    layer = np.zeros(size[::-1], np.uint8)
    np.maximum.at(layer, (rows, columns), np.clip(255 * values[is_inside], 1, 255).astype(np.uint8))
    side = math.ceil(width_px) // 2 * 2 + 1
    return np.asarray(cv2.dilate(layer, np.ones((side, side), np.uint8)))


def draw_text(
    image: ImageArray,
    text: str,
    anchor: Iterable[float],
    size_px: float,
    colour: Colour = DIM_COLOUR,
    background: Colour = BACKGROUND_COLOUR,
) -> None:
    """Draw `text` centred above the pixel `anchor`, shifted as needed to stay in the image."""
    font_px = max(_MIN_TEXT_PX, round(size_px))
    text_image = _render_text(text[:_MAX_TEXT_LENGTH], font_px, colour, background)
    text_image = text_image[: image.shape[0], : image.shape[1]]
    size = np.array(text_image.shape[1::-1])
    corner = np.clip(np.array([*anchor]) - size * (0.5, 1), 0, image.shape[1::-1] - size)
    left, top = corner.astype(int)
    image[top : top + size[1], left : left + size[0]] = text_image


def draw_caption(
    image: ImageArray,
    person: str,
    caption: Caption,
    anchor: FloatArray,
    size_px: float,
    colour: Colour,
) -> None:
    """Draw a person's id and posture above the pixel `anchor`, and any action above those."""
    line_px = _LINE_HEIGHT * max(_MIN_TEXT_PX, round(size_px))
    x = anchor[0]
    y = np.clip(anchor[1], line_px * (2 if caption.action else 1), len(image))
    if title := f"{person[:12]} {caption.posture}".strip():
        draw_text(image, title, (x, y), size_px, colour)
    if caption.action:
        colours = (_WHITE, _ALARM_COLOUR) if caption.is_alarm else (BACKGROUND_COLOUR, colour)
        draw_text(image, caption.action, (x, y - line_px), size_px, *colours)


@lru_cache(maxsize=256)
def _render_text(text: str, font_px: int, colour: Colour, background: Colour) -> ImageArray:
    # OpenCV's fonts have only ASCII, and action names need not be.
    font = ImageFont.truetype(str(_FONT_PATH), font_px)
    text = " ".join(text.split())
    size = (round(font.getlength(text)) + font_px // 2, round(font_px * _LINE_HEIGHT))
    image = Image.new("RGB", size, background)
    ImageDraw.Draw(image).text((image.width / 2, image.height / 2), text, colour, font, "mm")
    return np.asarray(image)
