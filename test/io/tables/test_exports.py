"""Skeleton tables in the shapes that other people's programs write."""

import random
from datetime import datetime, timedelta

import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import collect_motions, open_recording
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import BACKGROUND_JOINTS, HAND_JOINTS
from actrec_ros.skeleton.layouts import LAYOUTS
from test.io.tables.test_skeleton_csv import corrupt_text
from test.skeleton.bodies import simulate_action

PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
LIMBS = [f"{side}_{part}" for side in ("left", "right") for part in PARTS]
MOTION = simulate_action("kick", fps=10).motion
POINTS = MOTION.points[:40, [MOTION.joints.index(joint) for joint in LIMBS]].round(3)
POINTS[:, :, 0] += np.arange(40)[:, None] / 1000  # so that no two frames are the same
TIMES = np.arange(40) / 10
PIXELS = ((640, 600) + 250 * POINTS[..., 1:] * (1, -1)).round()
RAW_Z = POINTS[..., :1] - POINTS[:, [3, 9], :1].mean(axis=1, keepdims=True)
FRACTIONS = np.dstack([PIXELS / (1280, 720), RAW_Z / 4])
START_TIME = datetime(2025, 3, 1, 12, 59, 58)


def format_table(headings, values=POINTS, leading_columns=None):
    leading_columns = {"time": TIMES} if leading_columns is None else leading_columns
    rows = zip(*leading_columns.values(), *values.reshape(len(values), -1).T.tolist(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [[*leading_columns, *headings], *rows])


def make_headings(pattern, parts=PARTS, axes="xyz"):
    return [
        pattern.format(side=side, Side=side.title(), S=side[0].upper(), part=part, axis=axis)
        .replace("AXIS", axis.upper())
        .replace("Part", part.title())
        for side in ("left", "right")
        for part in parts
        for axis in axes
    ]


def format_numbered_table(pattern, values, first=0):
    all_joints = np.full((len(values), 33, values.shape[2]), np.nan)
    all_joints[:, [LAYOUTS["mediapipe"].index(joint) for joint in LIMBS]] = values
    headings = [pattern.format(n=n + first, axis=axis) for n in range(33) for axis in "xyz"]
    return format_table(headings, all_joints)


def format_joint_rows(header, row, names=LIMBS, order=sorted):
    cells = order((frame, joint) for frame in range(40) for joint in range(12))
    lines = (
        row.format(f, TIMES[f], names[j], *POINTS[f, j], joint_time=f / 10 + j / 1e6)
        for f, j in cells
    )
    return "\n".join([header, *lines])


def format_timed_table(**leading_columns):
    return format_table(HEADINGS, leading_columns=leading_columns)


def format_dates(pattern, start=START_TIME):
    return [f"{start + timedelta(seconds=time):{pattern}}" for time in TIMES]


@pytest.fixture
def open_table(tmp_path):
    def open_text(text, name="take.csv", **options):
        (tmp_path / name).write_text(text)
        return open_recording(tmp_path / name, ReadOptions(**options))

    return open_text


def select_limbs(motion):
    return motion.points[:, [motion.joints.index(joint) for joint in LIMBS]]


HEADINGS = make_headings("{side}_{part}_{axis}")
NOISE = np.random.default_rng(0).random(POINTS.shape)
NOISE_AND_POINTS = np.hstack([NOISE, POINTS])
MIXAMO = ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
TABLES_3D = {
    **{
        pattern: format_table(make_headings(pattern))
        for pattern in (
            "Part{Side}.Position.AXIS",
            "Part{Side}AXIS",
            "{part}{side}{axis}",
            "{axis}_{side}_{part}",
            "PoseLandmark.{side}_{part}_{axis}",
            "K4ABT_JOINT_{part}_{side} pos_{axis} (m)",
            "{S}Part_{axis}_3d",
        )
    },
    "abbreviations": format_table(
        make_headings("{S}{part}AXIS", ("SHO", "ELB", "WRA", "ASI", "KNE", "ANK"))
    ),
    "numbers beside names": format_table(
        [f"{index // 3}_{name}" for index, name in enumerate(HEADINGS)]
    ),
    "rotations": format_table(
        make_headings("Part{Side}.Orientation.AXIS") + make_headings("Part{Side}.P.AXIS"),
        NOISE_AND_POINTS,
    ),
    "stray pairs": format_table(
        [*HEADINGS, "Lean_X", "Lean_Y", "x1"], np.hstack([POINTS, NOISE[:, :1]])
    ),
    "two header lines": "Name,"
    + ",,,".join(f"Ann:{joint}" for joint in LIMBS)
    + "\n"
    + format_table(list("XYZ" * 12)),
    "a row a joint": format_joint_rows("frame,time,landmark,x,y,z", "{},{},{},{},{},{}"),
    "joint after joint": format_joint_rows(
        "n,t,JointType,Position.X,Position.Y,Position.Z",
        "{},{},{},{},{},{}",
        order=lambda cells: sorted(cells, key=lambda cell: cell[1]),
    ),
    "a time for each joint": format_joint_rows("time,name,x,y,z", "{joint_time},{2},{3},{4},{5}"),
    "ticks": format_timed_table(Timestamp=52 * 10**9 + np.arange(40) * 10**6),
    "elapsed": format_timed_table(
        inference_time=NOISE[:, 0, 0], ElapsedMilliseconds=np.arange(40) * 100
    ),
    "a ROS stamp": format_timed_table(sec=np.arange(40) // 10, nanosec=np.arange(40) % 10 * 10**8),
    "a finer clock": format_timed_table(time=format_dates("%H:%M:%S"), t=TIMES),
    "ISO dates": format_timed_table(timestamp=format_dates("%Y-%m-%dT%H:%M:%S.%f+01:00")),
    "month names": format_timed_table(time=format_dates("%d %b %Y %T.%f")),
    "US dates": format_timed_table(DateTime=format_dates("%m/%d/%Y %I:%M:%S.%f %p")),
    "day first, with a zone": format_timed_table(time=format_dates("%d/%m/%y %T.%f UTC")),
    "weekdays": format_timed_table(time=format_dates("%a %b %d %T.%f %Y")),
    "compact dates": format_timed_table(time=format_dates("%Y%m%d_%T.%f")),
    "timedeltas": format_timed_table(time=[f"0 days 00:00:{time:09.6f}" for time in TIMES]),
    "midnight": format_timed_table(
        Date=format_dates("%d.%m.%Y"), Time=format_dates("%H:%M:%S:%f", START_TIME.replace(hour=23))
    ),
    "whole seconds": format_timed_table(time=format_dates("%Y-%m-%d_%H-%M-%S")),
    "whole seconds with ids": format_timed_table(time=np.arange(40) // 10, BodyID=[1] * 40),
}


@pytest.mark.parametrize("variant", TABLES_3D)
def test_other_programs_tables_give_the_same_motion(open_table, variant):
    (motion,) = collect_motions(open_table(TABLES_3D[variant])).values()
    assert motion.times == pytest.approx(TIMES, abs=1e-4)
    assert np.allclose(select_limbs(motion), POINTS)


@pytest.mark.parametrize(
    ("pattern", "bones"),
    [
        ("mixamorig:{Side}{part}.AXISposition", ("Shoulder", *MIXAMO)),
        (
            "{part}_{S}_{axis}",
            ("clavicle", "upperarm", "lowerarm", "hand", "thigh", "calf", "foot"),
        ),
    ],
)
def test_a_rigs_bones_give_the_joints_at_which_they_start(open_table, pattern, bones):
    values = np.insert(POINTS, [0, 6], 9.0, axis=1)
    (motion,) = collect_motions(
        open_table(format_table(make_headings(pattern, bones), values))
    ).values()
    for index, joint in enumerate(LIMBS):
        end = joint.replace("wrist", "hand").replace("ankle", "foot")
        assert np.allclose(motion.points[:, motion.joints.index(end)], POINTS[:, index])


@pytest.mark.parametrize(
    "text",
    [
        format_table(HEADINGS, leading_columns={}),
        format_timed_table(frame_idx=range(40)),
        format_timed_table(time=range(40)),
        format_timed_table(time=["1.61E+12"] * 40),
        format_joint_rows("frame,joint,x,y,z", "{0},{2},{3},{4},{5}"),
    ],
    ids=["no time", "frames", "frames as time", "rounded", "a row a joint"],
)
def test_unusable_times_need_the_frame_rate(open_table, text):
    with pytest.raises(InputError, match="--fps"):
        open_table(text)
    (motion,) = collect_motions(open_table(text, fps=10)).values()
    assert motion.times == pytest.approx(TIMES)


@pytest.mark.parametrize(("pattern", "first"), [("pose_{n}_{axis}", 0), ("{axis}{n}", 1)])
def test_numbered_fractions_need_a_layout_and_the_aspect_ratio(open_table, pattern, first):
    text = format_numbered_table(pattern, FRACTIONS, first)
    for options, cause in (
        ({}, "--layout mediapipe.*--aspect-ratio"),
        ({"layout": "coco"}, "the layout has 17.*--layout mediapipe"),
        ({"layout": "nonsense"}, "nonsense"),
        ({"layout": "mediapipe"}, "--aspect-ratio"),
    ):
        with pytest.raises(InputError, match=cause):
            open_table(text, **options)
    (motion,) = collect_motions(open_table(text, layout="mediapipe", aspect_ratio=16 / 9)).values()
    assert np.allclose(select_limbs(motion) * 720, PIXELS)


@pytest.mark.parametrize("z", [RAW_Z / 4, RAW_Z * 320, RAW_Z + 3, RAW_Z * 1000 + 3000])
def test_pixels_are_2d_whatever_z_is(open_table, z):
    (motion,) = collect_motions(open_table(format_table(HEADINGS, np.dstack([PIXELS, z])))).values()
    assert np.array_equal(select_limbs(motion), PIXELS)


@pytest.mark.parametrize("per_metre", [1, 100, 1000])
@pytest.mark.parametrize("depth_m", [3, -3])
def test_a_body_right_of_and_below_a_depth_camera_stays_3d(open_table, per_metre, depth_m):
    optical = POINTS[..., [1, 2, 0]] * (1, -1, 1) + (0.5, 1.9, depth_m)
    (motion,) = collect_motions(open_table(format_table(HEADINGS, optical * per_metre))).values()
    assert np.allclose(select_limbs(motion), optical)


def test_a_joint_with_a_low_score_or_at_minus_one_is_lost(open_table):
    values = np.dstack([PIXELS, np.ones((40, 12))])
    values[:, 4, 2] = 0.01
    values[:, 5, :2] = -1
    headings = make_headings("{side}_{part}_{axis}", axes=("x", "y", "visibility"))
    (motion,) = collect_motions(open_table(format_table(headings, values))).values()
    assert np.flatnonzero(np.isnan(select_limbs(motion)).any(axis=(0, 2))).tolist() == [4, 5]


def test_people_side_by_side_in_one_row_are_all_read(open_table):
    headings = [f"p{person}_{name}" for person in (1, 2) for name in HEADINGS]
    motions = collect_motions(open_table(format_table(headings, np.hstack([POINTS, POINTS + 2]))))
    assert np.allclose([select_limbs(motions[person]) for person in "12"], [POINTS, POINTS + 2])


def test_two_people_under_whole_seconds_keep_their_frame_rate(open_table):
    pairs = np.stack([POINTS, POINTS + 2], axis=1).reshape(80, 12, 3)
    motions = collect_motions(
        open_table(format_table(HEADINGS, pairs[8:], {"time": np.arange(8, 80) // 20}))
    )
    assert [motion.times for motion in motions.values()] == [pytest.approx(TIMES[4:])] * 2


def test_a_directory_of_another_format_is_refused_with_the_supported_formats(tmp_path):
    (tmp_path / "clip_000000000000_keypoints.json").write_text("{}")
    with pytest.raises(InputError, match=r"not a recording.*skeleton CSV") as refusal:
        open_recording(tmp_path)
    assert "rig.yaml" not in str(refusal.value)


def test_a_row_with_neither_a_time_nor_a_joint_is_skipped(open_table):
    header, rows = format_timed_table(Datetime=format_dates("%F %T.%f")).split("\n", 1)
    (motion,) = collect_motions(open_table(f"{header}\n{'0,' * 36}0\n{rows}\nEnd of file")).values()
    assert motion.times == pytest.approx(TIMES)


def test_a_row_that_is_dropped_for_its_time_is_reported(open_table, caplog):
    collect_motions(open_table(format_timed_table(time=[0, 0, *TIMES[2:]])))
    assert "line 3: this person has an earlier row with the same time" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (format_table(HEADINGS).partition("\n")[2], "no header"),
        (format_timed_table(time=[7] * 40), "every row has the same time"),
        (format_timed_table(time_s=range(40)), "median frame interval is 1 s"),
        (format_timed_table(time=45717 + TIMES / 86400), "median frame interval is 1.1.*e-06 s"),
        (
            format_table(make_headings("{side}_{part}_{axis}", "abcdef")),
            "no shoulder or elbow or wrist",
        ),
        (format_table(HEADINGS, POINTS * 0), "nobody is in view"),
        (format_table(HEADINGS, POINTS * 0 + 1), "no body ever has"),
    ],
    ids=lambda value: value[:20],
)
def test_a_table_that_can_give_no_event_is_refused(open_table, text, cause):
    with pytest.raises(InputError, match=rf"take\.csv.*{cause}"):
        list(open_table(text).read_validated_frames())


@pytest.mark.parametrize("name", ["a.json", "a.trc", "a.npy", "a.skeleton", "a.bag", "a.unheard"])
def test_another_format_is_refused_with_the_supported_formats(open_table, name):
    with pytest.raises(InputError, match=r"skeleton CSV.*ROS 2 bag") as refusal:
        open_table("\0", name)
    assert "UTF-8" not in str(refusal.value)
    assert ("rosbags-convert" in str(refusal.value)) == (name == "a.bag")


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_corrupt_tables_give_frames_or_a_message(open_table):
    rng = random.Random(0)
    refusal_count = 0
    short_tables = ["\n".join(text.splitlines()[:26]) for text in TABLES_3D.values()]
    for _ in range(150):
        header, rows = rng.choice(short_tables).split("\n", 1)
        parts = (
            (corrupt_text(header, rng), rows)
            if rng.random() < 0.5
            else (header, corrupt_text(rows, rng))
        )
        try:
            frames = list(
                open_table("\n".join(parts), fps=rng.choice([0, 10])).read_validated_frames()
            )
        except InputError as error:
            refusal_count += 1
            assert "take.csv" in str(error)
        else:
            assert (np.diff([frame.time for frame in frames]) > 0).all()
    assert 15 < refusal_count < 140


def test_labels_in_frame_numbers_use_their_recordings_times(open_table, tmp_path):
    open_table(format_timed_table(frame=range(100, 140), time=TIMES + 7))
    (tmp_path / "labels.csv").write_text(
        "recording,action,start_frame,end_frame\ntake.csv,a,105,140"
    )
    (label,) = read_labels(tmp_path / "labels.csv")
    assert (label.start, label.end) == pytest.approx((7.5, 11))


def format_layout_table(layout, joint_count=None):
    """Return the motion in pixels as numbered joints, with the face near the head."""
    pixels = dict(zip(MOTION.joints, MOTION.points[:40, :, 1:].swapaxes(0, 1), strict=True))
    names = LAYOUTS[layout][:joint_count]
    points = np.stack([pixels.get(name, pixels["head"]) for name in names], axis=1)
    headings = [f"{axis}_{number}" for number in range(len(names)) for axis in "xy"]
    return format_table(headings, (640, 600) + 250 * points * (1, -1))


@pytest.mark.parametrize(("layout", "wrong_layout"), [("h36m", "coco"), ("coco", "h36m")])
def test_only_a_layout_that_fits_the_bones_is_accepted_or_advised(open_table, layout, wrong_layout):
    text = format_layout_table(layout)
    assert open_table(text, layout=layout).joints == LAYOUTS[layout]
    for options in ({}, {"layout": wrong_layout}):
        with pytest.raises(InputError, match=rf"with --layout {layout}\.$") as refusal:
            open_table(text, **options)
        assert refusal.value.code is ErrorCode.INVALID_LAYOUT


def test_a_shorter_sequence_of_joints_is_not_the_start_of_a_layout(open_table):
    text = format_layout_table("openpose_18", 14)
    with pytest.raises(InputError, match=r"14 joints.*the layout has 17.*their names"):
        open_table(text, layout="coco")
    joints = LAYOUTS["openpose_18"][:14]
    assert open_table(text, layout=",".join(joints)).joints == joints


def test_a_selection_of_a_layouts_joints_is_read(open_table):
    numbers = [LAYOUTS["mediapipe"].index(joint) for joint in LIMBS]
    text = format_table([f"{axis}{number}" for number in numbers for axis in "xy"], PIXELS)
    assert open_table(text, layout="mediapipe").joints == tuple(LIMBS)


@pytest.mark.parametrize("separator", ".,")
@pytest.mark.parametrize(
    ("offset_px", "times"),
    [
        (400, [f"{time:.1f}" for time in TIMES]),
        (400, [str(100 * index) for index in range(40)]),
        (0, [f"{100 * index:_}" for index in range(40)]),
    ],
    ids=["decimal times", "integer times", "in the times"],
)
def test_thousands_separators_are_refused(open_table, separator, offset_px, times):
    rows = [["time", *make_headings("{side}_{part}_{axis}", axes="xy")]]
    for time, body in zip(times, (PIXELS + offset_px).astype(int), strict=True):
        rows.append([time, *(f"{value:_}" for value in body.flat)])
    header, *lines = (";".join(row) for row in rows)
    marks = str.maketrans({"_": separator, ".": "," if separator == "." else "."})
    with pytest.raises(InputError, match=r"line \d+.*thousands separator"):
        open_table("\n".join([header, *(line.translate(marks) for line in lines)]))


@pytest.mark.parametrize(
    ("pattern", "score", "scale"),
    [
        *(("{side}_{part}_{axis}", score, 1) for score in ("s", "p", "conf", "presence")),
        ("{side}{part}{axis}", "s", 1),
        ("{axis}_p1_{side}_{part}", "score", 1),
        ("{side}_{part}_{axis}", "confidence (%)", 100),
    ],
)
def test_a_score_is_recognised_under_its_common_names(open_table, pattern, score, scale):
    values = np.dstack([PIXELS, np.full((40, 12), 0.9 * scale)])
    values[:, 2, 2] = 0.01 * scale
    text = format_table(make_headings(pattern, axes=("x", "y", score)), values)
    (motion,) = collect_motions(open_table(text)).values()
    assert np.flatnonzero(np.isnan(select_limbs(motion)).any(axis=(0, 2))).tolist() == [2]


@pytest.mark.parametrize("is_stacked", [False, True])
def test_numbered_sides_are_refused_until_a_layout_names_them(open_table, is_stacked):
    names = [f"{part}{number}" for number in (1, 2) for part in PARTS]
    if is_stacked:
        titles = [["scorer", *["net"] * 24], ["bodyparts", *np.repeat(names, 2)]]
        text = "\n".join([*map(",".join, titles), format_table(list("xy" * 12), PIXELS)])
    else:
        text = format_table([f"{name}_{axis}" for name in names for axis in "xy"], PIXELS)
    with pytest.raises(InputError, match="'wrist1' and 'wrist2'"):
        open_table(text)
    (motion,) = collect_motions(open_table(text, layout=",".join(LIMBS))).values()
    assert np.array_equal(select_limbs(motion), PIXELS)


@pytest.mark.parametrize("arm_joints", [("right_elbow", "right_wrist"), ()])
def test_a_close_range_recording_with_hands_is_written_and_read_back(tmp_path, arm_joints):
    joints = ("nose", "left_shoulder", "right_shoulder", *arm_joints)
    joints += HAND_JOINTS + BACKGROUND_JOINTS
    points = np.full((5, 1, len(joints), 2), np.nan)
    points[:, 0, :3] = (320, 200), (430, 380), (210, 380)
    points[2:, 0, -23:-2] = np.random.default_rng(0).uniform(100, 200, (3, 21, 2)).round(2)
    points[3:, 0, -2:] = (0, 0), (0, -100)
    frames = (SkeletonFrame(index / 10, ("1",), joints, points[index]) for index in range(5))
    write_skeleton_csv(frames, tmp_path / "desk.csv")
    recording = open_recording(tmp_path / "desk.csv")
    assert recording.joints == joints
    np.testing.assert_array_equal(
        [frame.points for frame in recording.read_validated_frames()], points
    )
