from dataclasses import replace

import pytest

from actrec_ros.core.errors import InputError
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.tables.labels import Label, read_labels
from actrec_ros.io.tables.labels_file import LabelsFile

USER_TEXT = (
    "\ufeffMonday;;\r\n\r\n"
    "Gain;Action;Recording;Start (ms);End (ms);Notes\r\n"
    '+5;Right Punch;.\\takes\\a.csv;767;2267;"two\r\nlines; ""quoted"""\r\n'
    ";;;;;\r\n"
    "-1; kick ;takes/b.csv;2300,0;3400\r\n"
    "=A1;wave;.\\takes\\a.csv;4000;5000;last"
)


@pytest.fixture
def open_labels(tmp_path):
    def open_file(text):
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return LabelsFile(tmp_path / "labels.csv", ReadOptions(fps=10))

    return open_file


def read_text(file):
    return file.path.read_bytes().decode()


def test_only_the_cells_that_change_are_written(open_labels):
    file = open_labels(USER_TEXT)
    file.path.chmod(0o664)
    punch, kick, wave = file.labels
    file.save({0: replace(punch, end=2.5), 1: replace(kick, action="right punch"), 2: wave})
    assert read_text(file) == USER_TEXT.replace("2267", "2500").replace(" kick ", " Right Punch")
    assert file.path.stat().st_mode & 0o777 == 0o664


def test_rows_are_deleted_and_added(open_labels, tmp_path):
    file = open_labels(USER_TEXT)
    file.save({1: None}, [Label(tmp_path / "takes/c.csv", "=bow", 6.0, 7.25), file.labels[0]])
    remaining_text = USER_TEXT.replace("-1; kick ;takes/b.csv;2300,0;3400\r\n", "")
    assert (
        read_text(file)
        == remaining_text
        + "\r\n;'=bow;.\\takes\\c.csv;6000;7250;\r\n"
        + USER_TEXT[USER_TEXT.index("+5") : USER_TEXT.index(";;;;;")]
    )


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("recording,action,start,end,notes\n", "a.csv,wave,61.5,63,\n"),
        ("recording;action;start;end\nb;x;0,100;0,250\n", "a.csv;wave;61,500;63,000\n"),
        ("recording;action;start;end\nb;x;1;2\n", "a.csv;wave;61,5;63\n"),
        ("recording;action;start;end;gain\nb;x;1;2;0.5\n", "a.csv;wave;61.5;63;\n"),
        ("recording\taction\tstart\tend\tgain\nb\tx\t1\t2\t0,5\n", "a.csv\twave\t61,5\t63\t\n"),
        ('"file","label","from","to"\n"b","x",1,2\n', '"a.csv","wave",61.5,63\n'),
        ("recording, action, onset, duration\rb, x, 1, 2\r", "a.csv, wave, 61.5, 1.5\r"),
        ("video\taction\tstart_frame\tend_frame\nb\tWave\t1\t2\n", "a.csv\tWave\t615\t630\n"),
        (
            "recording,action,start,end\nb,x,00:00:01.000,0:02.0\n",
            "a.csv,wave,00:01:01.500,1:03.0\n",
        ),
    ],
)
def test_a_new_row_follows_the_files_units_and_style(open_labels, tmp_path, text, row):
    file = open_labels(text)
    label = Label(tmp_path / "a.csv", "wave", 61.5, 63.0)
    file.save(added=[label])
    assert read_text(file) == text + row
    assert open_labels(text + row).labels[-1] == label


def test_the_header_gains_only_the_columns_that_a_row_needs(open_labels, tmp_path):
    file = open_labels("recording,action,notes\na.csv,bow,x\n")
    file.save(added=[Label(tmp_path / "a.csv", "wave", 1.0, 2.0, "7")])
    assert read_text(file) == (
        "recording,action,notes,start,end,person\na.csv,bow,x\na.csv,wave,,1.0,2.0,7\n"
    )


def test_nothing_is_added_inside_an_open_quote(open_labels, tmp_path):
    file = open_labels(text := USER_TEXT.replace("last", '"last'))
    with pytest.raises(InputError, match="line 8: a quote"):
        file.save(added=[Label(tmp_path, "wave")])
    assert read_text(file) == text


def test_a_file_is_made_if_there_is_none_and_a_concurrent_change_is_never_overwritten(tmp_path):
    path = tmp_path / "labels.csv"
    label = Label(tmp_path, "wave", 1.0, 2.0)
    first = LabelsFile(path)
    second = LabelsFile(path)
    first.save(added=[label])
    with pytest.raises(InputError, match="changed elsewhere"):
        second.save(added=[replace(label, action="bow")])
    assert read_labels(path) == [label]


@pytest.mark.parametrize(
    ("renamed_indices", "expected"), [((0, 1), ["sit_down"] * 2), ((0,), ["sitdown"] * 2)]
)
def test_an_action_is_respelt_once_no_row_keeps_the_old_spelling(
    open_labels, renamed_indices, expected
):
    file = open_labels("recording,action\na.csv,sitdown\nb.csv,sitdown\n")
    file.save({index: replace(file.labels[index], action="sit_down") for index in renamed_indices})
    assert [line.split(",")[1] for line in read_text(file).splitlines()[1:]] == expected
