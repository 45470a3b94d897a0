import json

import pytest

from actrec_ros.simulation.falls import generate_descent
from test.cli.test_learning_commands import write_motion


@pytest.fixture(scope="module")
def fall(tmp_path_factory):
    """A recording of a person who falls, lies for a few seconds and gets up."""
    motion = generate_descent("topple", get_up=True).motion
    return write_motion(motion, tmp_path_factory.mktemp("incidents") / "fall.csv")


def test_each_change_is_a_line_with_its_zone(actrec, fall, tmp_path):
    (tmp_path / "zones.yaml").write_text("hall:\n  floor: [[-9, -9], [9, -9], [9, 9], [-9, 9]]\n")
    command = ("incidents", fall, "--still-down-timeout-s", 1, "--zones", tmp_path / "zones.yaml")
    status, output, errors = actrec(*command, "--json")
    changes = [json.loads(line) for line in output.splitlines()]
    assert (status, errors) == (0, "")
    assert [change["state"] for change in changes] == ["fallen", "still_down", "recovered"]
    assert {(change["person"], change["zone"]) for change in changes} == {("1", "hall")}
    assert "person 1  still_down in hall" in actrec(*command)[1]


def test_a_short_stay_on_the_floor_is_not_still_down(actrec, fall):
    changes = map(json.loads, actrec("incidents", fall, "--json")[1].splitlines())
    assert [(change["state"], change["zone"]) for change in changes] == [
        ("fallen", None),
        ("recovered", None),
    ]


@pytest.mark.parametrize(
    ("option", "value"), [("--zones", "absent.yaml"), ("--still-down-timeout-s", "nan")]
)
def test_an_invalid_option_gives_one_message(actrec, fall, option, value):
    status, output, errors = actrec("incidents", fall, option, value)
    assert (status, output, value in errors, errors.count("\n")) == (2, "", True, 1)
