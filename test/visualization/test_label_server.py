import json
from http.client import HTTPConnection

import pytest

from actrec_ros.core.errors import InputError
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.visualization.labelling.sheet import LabelSheet
from test.visualization.conftest import serve_labelling_page, write_performance

CELLS = {"action": "Bow", "start": 1.00004, "end": 2, "person": None, "subject": "", "extra": []}
NEW = CELLS | {"index": None}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    recording = tmp_path_factory.mktemp("served") / "take.csv"
    write_performance(recording, ["kick"])
    with serve_labelling_page(recording) as server:
        yield server


def request_status(server, path, body=None, **headers):
    connection = HTTPConnection(*server.server_address)
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): value for name, value in headers.items()
    }
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    status = connection.getresponse().status
    connection.close()
    return status


def test_only_the_page_itself_may_read_or_write(server):
    address = f"/{server.token}/labels"
    edit = {"version": server.page.sheet.load()["version"], "rows": [NEW]}
    assert server.server_address[0] == "127.0.0.1"
    for body in (None, edit):
        assert request_status(server, "/labels", body) == 403
        assert request_status(server, f"/{server.token[:-1]}/labels", body) == 403
        assert request_status(server, address, body, Host="localhost.example") == 403
        for origin in ("http://site.example", "null", "http://127.0.0.1"):
            assert request_status(server, address, body, Origin=origin) == 403
    assert request_status(server, address, edit, Content_Type="text/plain") == 400
    assert not server.page.sheet.path.exists()
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert request_status(server, address, edit, **tunnel) == 200
    assert [(item.action, item.start) for item in read_labels(server.page.sheet.path)] == [
        ("bow", 1)
    ]


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("../report.py", None, 404),
        ("report.html", None, 404),
        ("image?frame=x&yaw=0&width=9&height=9", None, 400),
        ("image?frame=0&yaw=inf&width=9&height=9", None, 400),
        ("image?frame=99999&yaw=0&width=9&height=9", None, 400),
        ("image?frame=0&yaw=0&width=999999&height=0", None, 200),
        ("labels", ["no", "object"], 400),
    ],
)
def test_malformed_requests_get_a_response(server, name, body, status):
    assert request_status(server, f"/{server.token}/{name}", body) == status


def test_bad_input_gives_one_message(actrec, server, tmp_path):
    recording = server.page.sheet.recording
    lines = recording.read_text().splitlines()
    (tmp_path / "empty.csv").write_text(lines[0] + "\n")
    (tmp_path / "bad.csv").write_text("\n".join([*lines[:9], "soon" + lines[9], *lines[10:]]))
    for arguments, message in (
        ([tmp_path / "absent.csv"], "absent.csv"),
        ([tmp_path / "empty.csv"], "empty.csv"),
        ([tmp_path / "bad.csv"], "line 10"),
        ([recording, "--labels", recording], "no column named"),
        ([recording, "--labels", tmp_path], "directory"),
        ([recording, "--model", tmp_path / "absent"], "absent"),
        ([recording, "--port", server.server_port], f"port {server.server_port}"),
    ):
        status, _, error = actrec("label", "--no-browser", *arguments)
        assert (status, message in error) == (2, True), error


@pytest.fixture
def sheet(tmp_path):
    (tmp_path / "labels.csv").write_text(
        "recording,action,start,end,subject,notes\n"
        'a.csv,wave,5.12345,6,s1,"shy, quick"\nb.csv,kick,1,2,s2,high\na.csv,jump,1,2,s1,low\n'
    )
    return LabelSheet(tmp_path / "labels.csv", tmp_path / "a.csv")


def read_rows(sheet):
    labels = read_labels(sheet.path, must_exist=False)
    return [(item.action, item.start, item.subject, dict(item.extra)["notes"]) for item in labels]


def test_edited_rows_keep_their_order_and_other_cells(sheet):
    before = read_rows(sheet)
    loaded = sheet.load()
    wave, jump = loaded["rows"]
    sheet.save(loaded["version"], [NEW, jump | {"action": "hop"}, wave])
    assert read_rows(sheet) == [*before[:2], ("hop", 1, "s1", "low"), ("bow", 1, None, "")]


def test_a_spreadsheets_title_and_semicolons_stay(sheet):
    other = "b.csv;kick;1,5;2,5;;;-0,5"
    sheet.path.write_text(f"Monday\nrecording;action;start;end;person;subject;score\n{other}\n")
    sheet.save(sheet.load()["version"], [NEW | {"end": 2.25}])
    title, _, first, second = sheet.path.read_text().splitlines()
    assert (title, first) == ("Monday", other)
    assert second.startswith("a.csv;bow;1")
    assert ";2,25;" in second


def test_two_pages_share_a_file_but_not_a_recording(sheet, tmp_path):
    other = LabelSheet(sheet.path, tmp_path / "b.csv")
    first_snapshot = sheet.load()
    second_snapshot = other.load()
    other.save(second_snapshot["version"], [NEW])
    sheet.save(first_snapshot["version"], first_snapshot["rows"][:1])
    assert sorted(row[0] for row in read_rows(sheet)) == ["bow", "wave"]
    with pytest.raises(InputError, match="changed elsewhere"):
        sheet.save(first_snapshot["version"], [])


@pytest.mark.parametrize("fault", [{"action": " "}, {"end": 0.5}, {"end": float("nan")}])
def test_a_faulty_interval_saves_nothing(sheet, fault):
    before = sheet.path.read_bytes()
    with pytest.raises(InputError):
        sheet.save(sheet.load()["version"], [NEW | fault])
    assert sheet.path.read_bytes() == before
