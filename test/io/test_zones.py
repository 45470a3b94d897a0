import json
import random

import pytest

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.geometry.zones import check_zones_usable, find_zone
from actrec_ros.io.zones import read_zones
from test.io.tables.test_skeleton_csv import corrupt_text

BED = "[[1, 0], [3, 0], [3, 1.5], [1, 1.5]]"
TEXT = f"""zones:
  room:
    floor: [[-5, -5], [5, 5]]
  bed:
    floor: {BED}
    lying_expected: true
"""
AS_LIST = [
    {"name": "room", "space": "floor", "polygon": [[-5, -5], [5, 5]]},
    {"name": "bed", "space": "Floor", "points": json.loads(BED), "lying": True},
]


@pytest.fixture
def read_text_as_zones(tmp_path):
    def read(text):
        (tmp_path / "zones.yaml").write_bytes(text.encode())
        return read_zones(tmp_path / "zones.yaml")

    return read


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.removeprefix("zones:\n"),
        TEXT.replace("lying_expected: true", "Lying expected: Yes"),
        "space: floor\n" + TEXT.replace("floor", "polygon"),
        json.dumps(AS_LIST),
        json.dumps({"zones": AS_LIST}, indent=2),
        *(
            TEXT.replace(BED, corners)
            for corners in (
                "[[3, 1.5], [1, 0]]",
                "[[1, 0], [3, 0], [1, 1.5], [3, 1.5]]",
                "[[1, 0], [3, 0], [3, 1.5], [1, 1.5], [1, 0]]",
                "[(1, 0), (3, 0), (3, 1.5), (1, 1.5)]",
                "[1, 0, 3, 0, 3, 1.5, 1, 1.5]",
                "1,0 3,0 3,1.5 1,1.5",
                "[{x: 1, y: 0}, {X: 3, Y: 1.5}]",
                "\n      - 1, 0\n      - 3, 1.5",
            )
        ),
    ],
)
def test_files_as_people_type_them_give_the_same_zones(read_text_as_zones, text):
    zones = read_text_as_zones(text)
    assert [(zone.name, zone.area, zone.lying_expected) for zone in zones] == [
        ("room", 100, False),
        ("bed", 3, True),
    ]
    matches = [find_zone(zones, position=(x, 0.2, 0.6)) for x in (1.1, 3.1, 6, float("nan"))]
    assert matches == [zones[1], zones[0], None, None]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lying_expected", "lyng_expected", "line 6: .*'lyng_expected'"),
        ("true", "maybe", "line 6: .*expected true or false"),
        ("  bed", "  room", "line 4: .*room twice"),
        ("  bed", "bed", "'bed' is outside `zones`"),
        (f"floor: {BED}", f"polygon: {BED}", "under `image` .pixels. or `floor`"),
        (f"floor: {BED}", "image: [[0.1, 0.2], [0.5, 0.9]]", "in pixels, not fractions"),
        (BED, "[[100, 200], [400, 350]]", "line 5: .*in metres"),
        (BED, "[[1,0, 0], [3,0, 1,5]]", "two numbers with decimal points"),
        (BED, "\n      - 1,5 0,5\n      - 3,5 1,5", "two numbers with decimal points"),
        (BED, "[[1, 0], [2, 0], [3, 0]]", "no area"),
        (BED, "[[1, 0]]", "1 corners"),
        (BED, "[[1m, 0], [3, 2]]", "'1m' where a number"),
        (BED, "[[0, 0], [2, 2], [2, 0], [0, 2], [-1, 1]]", "crosses itself"),
    ],
)
def test_invalid_zones_are_refused_with_line_and_cause(read_text_as_zones, old, new, cause):
    with pytest.raises(InputError, match=rf"zones\.yaml: .*{cause}") as refusal:
        read_text_as_zones(TEXT.replace(old, new))
    assert refusal.value.code is ErrorCode.INVALID_ZONES


def test_a_zone_matches_only_coordinates_of_its_own_space(read_text_as_zones):
    zones = read_text_as_zones(TEXT + "  sofa:\n    image: [[0, 0], [200, 0], [0, 200]]\n")
    assert find_zone(zones, pixel=(2, 1)).name == "sofa"
    assert find_zone(zones, pixel=(150, 150)) is None
    assert find_zone(zones, pixel=(2, 1), position=(2, 1)).name == "bed"
    check_zones_usable(zones, has_pixels=True, has_floor_position=True)
    for has_pixels, name in ((True, "room"), (False, "sofa")):
        with pytest.raises(InputError, match=name):
            check_zones_usable(zones, has_pixels=has_pixels, has_floor_position=not has_pixels)


def test_corrupt_files_give_zones_or_a_message(read_text_as_zones):
    rng = random.Random(0)
    refusal_count = 0
    for _ in range(100):
        try:
            assert all(zone.area > 0 for zone in read_text_as_zones(corrupt_text(TEXT, rng)))
        except InputError:
            refusal_count += 1
    assert 30 < refusal_count < 100
