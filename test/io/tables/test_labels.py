import csv
import random
from dataclasses import replace
from pathlib import Path

import pytest

from actrec_ros.core.errors import InputError
from actrec_ros.io.tables.labels import Label, normalize_action_names, read_labels, write_labels
from test.io.tables.test_skeleton_csv import corrupt_text

# A labels file of format version 1, which must always read the same.
CLEAN = "recording,action,start,end,person,subject\n"
CLEAN += "takes/a.csv,wave,0.5,2.25,7,s1\ntakes/a.csv,sit down,,,,\n"


@pytest.fixture
def read_text_as_labels(tmp_path):
    (tmp_path / "takes").mkdir()
    (tmp_path / "takes/a.csv").touch()

    def save(text):
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return read_labels(tmp_path / "labels.csv")

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",7,", ",7.0,"),
        "\ufeffMy labels;;\r\n\r\n" + CLEAN.replace(",", ";").replace("0.5;2.25", "0,5;2,25"),
        CLEAN.replace("wave", " Wave ")
        .replace("sit down", "Sit  DOWN")
        .replace("action", "Action "),
        CLEAN.replace("/", "\\").replace(",,,,", ""),
        CLEAN.replace("start,end", "Start (ms),end_ms").replace("0.5,2.25", "500,2250"),
        CLEAN.replace("start,end,person", "start time,end time,person id"),
        *(
            CLEAN.replace("start,end", headings)
            for headings in (
                "startTime,endTime",
                "t_start,t_end",
                "from,to",
                "onset,offset",
                "Begin Time - ss.msec,End Time - ss.msec",
                "Start (s),Stop (s)",
                "START_SEC,FINISH_SEC",
            )
        ),
        CLEAN.replace("start,end", "onset,duration").replace("2.25", "1.75"),
        CLEAN.replace("start,end", "Begin Time - hh:mm:ss.ms,End Time - msec").replace(
            "0.5,2.25", "00:00:00.500,2250"
        ),
        CLEAN.replace("recording,action", "Media file,Behavior").replace(
            ",,,,", ",,,,No focal subject"
        ),
        CLEAN + "takes/./a.csv,Wave,0.50,2.25,7,s1\ntakes/a.csv,sit_down\n",
        "\n".join(",".join(["x", *row.split(",")[::-1]]) for row in CLEAN.splitlines()),
    ],
)
def test_files_as_people_save_them_give_the_same_labels(read_text_as_labels, tmp_path, text):
    recording = tmp_path / "takes/a.csv"
    assert read_text_as_labels(text) == [
        Label(recording, "wave", 0.5, 2.25, "7", "s1"),
        Label(recording, "sit down"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("action", "what", "no column named 'action'"),
        ("end", "bis", "line 1: give both"),
        ("wave", "", "line 2, column 'action': the cell is empty"),
        ("2.25", "0.25", "line 2: the end, 0.25, is before"),
        ("2.25", "2 or 3", "line 2, column 'end': '2 or 3' is not"),
        ("start,end", "von,bis", "seem to be times under 'von' and 'bis'"),
        ("start,end", "time,note", "seem to be times under 'time'"),
        ("a.csv,sit", "b.csv,sit", "line 3: the recording .*b.csv does not exist"),
        ("0.5", "", "line 2: give both"),
        ("s1", '"s1', "line 2: a quote"),
        ("wave", '"[{""start"": 1, ""labels"": [""a""]}]"', "column 'action': the cell holds JSON"),
        ("wave", "['wave']", "column 'action': the cell holds JSON"),
        ("takes/a.csv,wave", "{file: a.csv},wave", "column 'recording': the cell holds JSON"),
        ("takes/a.csv,wave", "https://example.org/a.mp4,wave", "line 2: https:// addresses"),
        (
            "recording,action",
            "# Saved today\n# HEADER = id,files",
            "line 2: .*'# HEADER = id,files",
        ),
    ],
)
def test_bad_files_are_refused_with_location_and_cause(read_text_as_labels, old, new, cause):
    with pytest.raises(InputError, match=rf"labels\.csv.*{cause}"):
        read_text_as_labels(CLEAN.replace(old, new))


def test_actions_take_the_spelling_of_a_model():
    spellings = ["sit down", "SitDown", "sit-down", "step 1 1", "step 11", "step_11", "-5", "5"]
    labels = normalize_action_names(
        [Label(Path("a"), action) for action in spellings], ["sit_down"]
    )
    assert [label.action for label in labels] == [
        *["sit_down"] * 3,
        *("step 1 1", "step 11", "step 11", "-5", "5"),
    ]


def test_a_label_outside_its_recording_is_refused(read_text_as_labels):
    interval_label, whole_label = read_text_as_labels(CLEAN)
    whole_label.check_within(100, 101)
    interval_label.check_within(0, 2.2)
    for first_s, last_s in ((0, 0.4), (0, 1), (100, 200)):
        with pytest.raises(InputError, match=r"line 2: 0\.500 to 2\.250 s is outside"):
            interval_label.check_within(first_s, last_s)


def test_rewriting_keeps_other_columns_and_finds_recordings_from_the_new_directory(
    read_text_as_labels, tmp_path
):
    first, second = read_text_as_labels(
        'Notes,recording,action,gain,\n"a,\nb",takes/a.csv,wave,-1.5,x\n,takes/a.csv,kick'
    )
    path = tmp_path / "elsewhere/labels.csv"
    write_labels([replace(first, action="bow"), second], path)
    with path.open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows[0][6:8] == ["Notes", "gain"]
    assert rows[1] == ["../takes/a.csv", "bow", "", "", "", "", "a,\nb", "-1.5", "x"]
    assert read_labels(path)[1] == second


@pytest.mark.parametrize(
    "text", ["=1+1", "+a", "-a", "@sum(a1)", "'=a", "''", 'a;"b",c', "winken ü"]
)
def test_text_is_no_formula_and_survives_a_round_trip(tmp_path, text):
    label = Label(tmp_path / text, text, 0.0, 1.0, text, text, extra=((text, text),))
    write_labels([label], tmp_path / "labels.csv")
    with (tmp_path / "labels.csv").open(newline="", encoding="utf-8") as file:
        assert not any(cell[0] in "=+-@" for row in csv.reader(file) for cell in row)
    (restored,) = read_labels(tmp_path / "labels.csv", must_exist=False)
    assert (restored, restored.extra) == (label, label.extra)


def test_a_directory_has_a_subdirectory_for_each_action(tmp_path):
    for name in (
        "Wave/1.csv",
        "Wave/._1.csv",
        "Wave/notes.md",
        "bow/bag/x.mcap",
        "bow/room/rig.yaml",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    labels = [(label.action, label.recording.name) for label in read_labels(tmp_path)]
    assert labels == [("wave", "1.csv"), ("bow", "bag"), ("bow", "room")]
    with pytest.raises(InputError, match="no subdirectory"):
        read_labels(tmp_path / "Wave")


def test_corrupt_files_give_labels_or_a_message(read_text_as_labels):
    rng = random.Random(0)
    refusal_count = 0
    for _ in range(400):
        try:
            labels = read_text_as_labels(corrupt_text(CLEAN, rng))
        except InputError as error:
            refusal_count += 1
            assert "labels.csv" in str(error)
        else:
            assert all(label.action and label.recording.exists() for label in labels)
    assert 40 < refusal_count < 380


def test_unicode_forms_of_one_name_are_one_action_and_one_subject(read_text_as_labels):
    names = ("lev\u00e9", "leve\u0301")
    rows = [f"takes/a.csv,{name},{start},9,{name},{name}" for start, name in enumerate(names)]
    labels = read_text_as_labels("\n".join([CLEAN.splitlines()[0], *rows]))
    assert {(label.action, label.person, label.subject) for label in labels} == {(names[0],) * 3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "file;label;start_ms;end_ms\ntakes/a.csv;a;500;900\ntakes/a.csv;a;1.200;2.300",
            "thousands",
        ),
        ('file,label,segments\ntakes/a.csv,a,"[[0.5, 2.0]]"', "times under 'segments'"),
    ],
)
def test_times_that_would_be_misread_are_refused(read_text_as_labels, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text_as_labels(text)
