"""Writes a GIF frame by frame, so that its length costs no memory."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from actrec_ros.core.support.arrays import BoolArray, ImageArray
from actrec_ros.core.support.files import atomic_write

_TRANSPARENT_INDEX = 127  # The indices below it are colours.
_CHANGE_THRESHOLD = 12  # grey levels
_KEEP_PREVIOUS_FRAME = 1  # a disposal method
_TRAILER = b";"


def write_gif(path: Path, images: Iterable[ImageArray], frame_rate: float) -> None:
    """Write BGR images of one size as a looping GIF whose frames hold only what has changed."""
    displayed = None
    with atomic_write(path) as temporary_path, temporary_path.open("wb") as file:
        for image in images:
            if displayed is None:
                displayed = np.full(image.shape, -255, np.int16)
                screen = Image.new("P", (image.shape[1], image.shape[0]))
                file.writelines(GifImagePlugin.getheader(screen, info={"loop": 0})[0])
            is_changed = abs(image - displayed).max(axis=2) > _CHANGE_THRESHOLD
            displayed[is_changed] = image[is_changed]
            file.writelines(_encode_frame(image, is_changed, frame_rate))
        file.write(_TRAILER)


def _encode_frame(image: ImageArray, is_changed: BoolArray, frame_rate: float) -> list[bytes]:
    box = Image.fromarray(is_changed).getbbox() or (0, 0, 1, 1)
    frame = Image.fromarray(image[..., ::-1]).crop(box)
    frame = frame.quantize(_TRANSPARENT_INDEX, Image.Quantize.FASTOCTREE)
    frame.putpalette(bytes(frame.getpalette() or ()).ljust(3 * (_TRANSPARENT_INDEX + 1), b"\0"))
    frame.paste(_TRANSPARENT_INDEX, mask=Image.fromarray(~is_changed).crop(box))
    return GifImagePlugin.getdata(
        frame,
        box[:2],
        duration=round(1000 / frame_rate),
        include_color_table=True,
        transparency=_TRANSPARENT_INDEX,
        disposal=_KEEP_PREVIOUS_FRAME,
    )
