import random

import numpy as np
import pytest

from actrec_ros.core.errors import InputError
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import collect_motions, open_recording
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.skeleton.frames import HandShape, SkeletonFrame

HEADER = "time,head_x,head_y,head_z,left_wrist_x,left_wrist_y,left_wrist_z"
CLEAN = (
    f"{HEADER}\n0.0,0.1,1.7,2.0,-0.4,1.0,2.1\n0.04,0.1,1.7,2.0,,,\n0.08,0.2,1.7,2.0,-0.3,1.1,2.1\n"
)
POINTS = [
    [[0.1, 1.7, 2.0], [-0.4, 1.0, 2.1]],
    [[0.1, 1.7, 2.0], [np.nan] * 3],
    [[0.2, 1.7, 2.0], [-0.3, 1.1, 2.1]],
]


@pytest.fixture
def open_table(tmp_path):
    def save(text, **options):
        path = tmp_path / "take.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_recording(path, ReadOptions(**options))

    return save


def map_rows(transform):
    return "\n".join(",".join(transform(row.split(","))) for row in CLEAN.splitlines())


def scale_units(time=1, length=1):
    def transform(cells):
        factors = [time] + [length] * 6
        pairs = zip(cells, factors, strict=True)
        return (
            cells
            if cells[0] == "time"
            else [cell and f"{float(cell) * factor:.9g}" for cell, factor in pairs]
        )

    return map_rows(transform)


VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": map_rows(lambda row: [f'"{cell.replace(".", ",")}"' for cell in row]),
    "tabs": CLEAN.replace(",", "\t"),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "capitals and spaces": CLEAN.upper().replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "title": 'Take 3, at "lunch time\nsep=,\ntime\n\n' + CLEAN,
    "columns reversed": map_rows(lambda row: row[::-1]),
    "no names": map_rows(lambda row: [*row, "person" * (row[0] == "time")]),
    "other columns": map_rows(lambda row: ["note", *row, "", ""]),
    "trailing cells left out": CLEAN.replace(",,,", ""),
    "missing values": CLEAN.replace(",,,", ",NaN,#N/A,inf"),
    "half a joint": CLEAN.replace(",,,", ",1.0,,"),
    "other spellings": CLEAN.replace("left_wrist_", "WristLeft.").replace("time", "Timestamp"),
    "a repeated row": CLEAN + CLEAN.splitlines()[-1],
    "a late row": "\n".join(CLEAN.splitlines()[index] for index in (0, 1, 3, 2)),
    "truncated": CLEAN + "0.12,0.2,1.",
    "milliseconds": scale_units(time=1e3),
    "nanoseconds": scale_units(time=1e9),
    "stated units": scale_units(1e6, 100)
    .replace("time", "time (µs)")
    .replace("_x", "_x_cm")
    .replace("_y", "_y [cm]")
    .replace("_z", "_z cm"),
    "millimetres": scale_units(length=1000),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them_give_the_same_motion(open_table, variant):
    ((person, motion),) = collect_motions(open_table(VARIANTS[variant])).items()
    order = [motion.joints.index(joint) for joint in ("head", "left_wrist")]
    assert person == "1"
    assert motion.times == pytest.approx([0, 0.04, 0.08])
    assert np.allclose(motion.points[:, order], POINTS, equal_nan=True)


@pytest.mark.parametrize(
    ("variant", "expected_text"),
    [("milliseconds", "as ms"), ("millimetres", "in mm"), ("truncated", "line 5")],
)
def test_what_was_inferred_or_left_out_is_logged_once(open_table, caplog, variant, expected_text):
    collect_motions(open_table(VARIANTS[variant]))
    assert caplog.text.count(expected_text) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (CLEAN.replace("time", "frame"), "no column named 'time'.*--fps"),
        (CLEAN.replace("head_y", "head_why"), "line 1: the column 'head_y' is missing"),
        (CLEAN.replace("head", "l_wrist"), "are the same joint"),
        (CLEAN.replace("head_y", "HEAD_X"), "two columns are named 'head_x'"),
        (CLEAN.replace("-0.3", "left"), "line 4, column 'left_wrist_x': 'left' is not"),
        (CLEAN.replace("0.04", ""), "line 3, column 'time'"),
        (CLEAN.replace("-0.3", '"1,300"'), "line 4.*ambiguous"),
        (CLEAN.replace("-0.4", "-0,4"), "line 2: 8 cells under 7"),
        (CLEAN.replace("-0.4,", ""), "line 2: 6 cells under 7"),
        (CLEAN.replace("0.04", '"0.04'), "line 3: a quote"),
        (scale_units(time=25), "frame numbers, give --fps"),
        (CLEAN.replace("0.04", "9.0").replace("time", "time_s"), "line 4: time goes back"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("time," + ",".join(f"j{index}_x,j{index}_y" for index in range(300)), "limit of 256"),
        (
            "time,person,a_x,a_y\n" + "".join(f"0,{index},1,1\n" for index in range(70)),
            "more than 64",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_refused_with_location_and_cause(open_table, text, cause):
    with pytest.raises(InputError, match=rf"take\.csv.*{cause}"):
        collect_motions(open_table(text))


def test_an_empty_row_is_a_frame_with_nobody_and_the_person_stays_the_same(open_table):
    frames = list(open_table(CLEAN + "0.12,,,,,,\n5.0,9,9,9,9,8,9\n").frames())
    assert [frame.people for frame in frames] == [("1",)] * 3 + [(), ("1",)]


def test_rows_with_no_person_column_get_ids_by_nearest_neighbour(open_table):
    rows = [(0, 0), (0.1, 3), (0.1, 0), (0.2, 0), (0.2, 3)]
    text = HEADER + "".join(f"\n{time},{x},1.7,2,{x},1,2" for time, x in rows)
    positions = {
        person: motion.points[:, 0, 0].tolist()
        for person, motion in collect_motions(open_table(text)).items()
    }
    assert positions == {"1": [0, 0, 0], "2": [3, 3]}


def test_a_file_sorted_by_person_gives_frames_in_order_of_time(open_table):
    rows = [f"{step / 10},{person},1,2" for person in ("ann", "bo") for step in range(30)]
    recording = open_table("\n".join(["time,person,head_x,head_y", *rows]))
    assert [frame.people for frame in recording.frames()] == [("ann", "bo")] * 30
    assert (recording.frame_count, recording.dimensions) == (30, 2)


def test_depth_that_is_zero_throughout_is_2d_and_options_apply(open_table):
    recording = open_table(f"{HEADER}\n0,320,100,0,200,400,0\n", swap_sides=True, up="-y")
    (frame,) = recording.frames()
    assert frame.points.tolist() == [[[320, 100], [200, 400]]]
    assert (frame.joints, frame.up) == (("head", "right_wrist"), (0, -1, 0))


def test_a_long_recording_survives_a_round_trip(tmp_path):
    rng = np.random.default_rng(0)
    names = ("=cmd()", "'+1", 'a,"b"')
    frames = [
        SkeletonFrame(
            index / 30, names[: index % 4], ("head", "nose"), rng.random((index % 4, 2, 3))
        )
        for index in range(3000)
    ]
    write_skeleton_csv(frames, tmp_path / "long.csv")
    assert ",=" not in (tmp_path / "long.csv").read_text()
    for written, read in zip(frames, open_recording(tmp_path / "long.csv").frames(), strict=True):
        assert read.people == written.people
        assert abs(read.time - written.time) < 1e-9
        assert np.abs(read.points - written.points).max(initial=0) < 1e-6


def corrupt_text(text, rng):
    fragments = [*'\n\r,;"\t.-e9\0\ufeffµ', "1e308", "nan", "_x", "time", "", "", ""]
    for _ in range(rng.randint(1, 4)):
        offset = rng.randrange(len(text))
        text = text[:offset] + rng.choice(fragments) + text[offset + rng.randint(0, 3) :]
    return text


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_corrupt_files_give_frames_or_a_message(open_table):
    rng = random.Random(0)
    refusal_count = 0
    for _ in range(400):
        try:
            frames = list(open_table(corrupt_text(rng.choice([*VARIANTS.values()]), rng)).frames())
        except InputError as error:
            refusal_count += 1
            assert "take.csv" in str(error)
        else:
            assert (np.diff([frame.time for frame in frames]) > 0).all()
            assert not any(np.isinf(frame.points).any() for frame in frames)
    assert 40 < refusal_count < 380


def test_a_trackers_hand_shapes_survive_a_round_trip(open_table, tmp_path):
    shapes = np.array([[HandShape.UNKNOWN, HandShape.THUMB_UP], [HandShape.OPEN_PALM, 0]])
    points = np.arange(1.0, 9).reshape(2, 2, 2) * 100
    frames = [
        SkeletonFrame(0.0, ("a", "b"), ("head", "left_hand"), points, hand_shapes=shapes),
        SkeletonFrame(0.1, (), ("head", "left_hand"), points[:0]),
    ]
    write_skeleton_csv(frames, tmp_path / "shapes.csv")
    text = (tmp_path / "shapes.csv").read_text()
    assert [frame.hand_shapes.tolist() for frame in open_table(text).frames()] == [
        shapes.tolist(),
        [],
    ]
    swapped = next(open_table(text, swap_sides=True).frames())
    assert swapped.hand_shapes.tolist() == shapes[:, ::-1].tolist()
    with pytest.raises(InputError, match="line 2, column 'right_hand_shape'"):
        open_table(text.replace("thumb_up", "thumb"))
