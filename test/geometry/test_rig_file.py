from pathlib import Path

import numpy as np
import pytest

from actrec_ros.core.errors import InputError
from actrec_ros.geometry.rig_file import read_rig, write_rig

VERSION_1 = Path(__file__).with_name("rig_v1.yaml")
TEXT = VERSION_1.read_text()
MATRIX = "[500.0, 0.0, 320.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0]"


def read_content(tmp_path, content):
    path = tmp_path / "rig.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_rig(path)


def assert_matches_version_1(rig):
    assert (rig.frame_id, rig.frame_rate, len(rig.cameras)) == ("kitchen", 15.0, 2)
    pixels = [camera.project(np.array([[1.0, 0.0, 1.5]]))[0][0] for camera in rig.cameras]
    np.testing.assert_allclose(pixels, [(443.4375, 240), (400 + 75 * np.pi, 300)], atol=1e-4)


def test_a_version_1_file_reads_and_survives_writing(tmp_path):
    assert_matches_version_1(read_rig(VERSION_1))
    write_rig(read_rig(VERSION_1), tmp_path / "copy.yaml")
    assert_matches_version_1(read_rig(tmp_path / "copy.yaml"))


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        "# Küche\n---\n" + TEXT.replace("  ceiling:", "\n  ceiling:  # new"),
        TEXT.replace("image_width", "Image_Width").replace("plumb_bob", "'Plumb_Bob '"),
        TEXT.replace("640", "640.0").replace("-0.2", "-2e-1"),
        TEXT.replace(MATRIX, f"{{rows: 3, cols: 3, data: {MATRIX}}}"),
        TEXT.replace(MATRIX, "[[500, 0, 320], [0, 500, 240], [0, 0, 1]]"),
        TEXT.replace("[1.0, 0.0, 0.0, 0.0]", "{w: 0, x: 1, y: 0, z: 0}"),
        "small: &small {image_width: 640}\n" + TEXT.replace("image_width: 640", "<<: *small"),
    ],
    ids=range(9),
)
def test_files_as_people_save_them(tmp_path, content):
    assert_matches_version_1(read_content(tmp_path, content))


def test_names_stay_text(tmp_path):
    rig = read_content(tmp_path, TEXT.replace("door", "01").replace("ceiling", "no"))
    write_rig(rig, tmp_path / "copy.yaml")
    assert read_rig(tmp_path / "copy.yaml").names == ("01", "no")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "line 1: the file must hold"),
        (TEXT.replace("ceiling", "door"), "line 12: cameras has door twice"),
        (TEXT.replace("    position: [0.0, 0.0, 2.5]\n", ""), "camera ceiling has no position"),
        (TEXT.replace("-4.0, 1.5", "-4,0, 1,5"), "camera door: position needs 3 numbers"),
        (TEXT.replace("2.5]", "2.5m]"), "line 18: camera ceiling: position has '2.5m'"),
        (TEXT.replace("15.0", "0"), "line 2: frame_rate"),
        (TEXT.replace("  door", "\tdoor"), "not YAML.* line 4"),
        ("cameras: " + "[" * 5000, "not YAML"),
        (TEXT + "#" * 2**20, "at most"),
        ("cameras: !!python/object/apply:print [x]", "cameras must hold"),
    ],
    ids=range(10),
)
def test_errors_name_their_line(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"rig.yaml: .*{cause}"):
        read_content(tmp_path, content)


def test_corrupt_files_give_a_rig_or_a_message(tmp_path):
    rng = np.random.default_rng(0)
    refusal_count = 0
    fragments = [
        "",
        "[",
        "]",
        "{",
        ": ",
        "\n",
        "- ",
        "nan",
        "1e999",
        "&a ",
        "*a",
        "\0",
        "? ",
        "9" * 400,
    ]
    for _ in range(400):
        offset = rng.integers(len(TEXT))
        corrupted = (
            TEXT[:offset]
            + fragments[rng.integers(len(fragments))]
            + TEXT[offset + rng.integers(6) :]
        )
        try:
            assert all(
                np.isfinite(camera.lens).all()
                for camera in read_content(tmp_path, corrupted).cameras
            )
        except InputError:
            refusal_count += 1
    assert 100 < refusal_count < 400
