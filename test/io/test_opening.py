from pathlib import Path

import pytest
from PIL import Image

from actrec_ros.core.errors import InputError
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording


@pytest.mark.parametrize("convert", [str, Path])
@pytest.mark.parametrize("scheme", ["rtsp", "https"])
def test_an_address_is_refused_without_quoting_its_password(convert, scheme):
    with pytest.raises(InputError, match=f"{scheme}:// addresses are not read") as refusal:
        open_recording(convert(f"{scheme}://ann:secret@camera.invalid/stream.mp4"))
    assert "secret" not in str(refusal.value)


def test_a_directory_of_images_is_a_video(tmp_path):
    for index in range(3):
        Image.new("RGB", (64, 48)).save(tmp_path / f"{index}.png")
    recording = open_recording(tmp_path, ReadOptions(fps=10))
    assert [time for time, _ in recording.read_images()] == pytest.approx([0, 0.1, 0.2])
