import pytest

from actrec_ros.core.events import get_action_key, normalize_action_name


@pytest.mark.parametrize("text", ["sit down", " Sit  Down ", "sit-down", "SitDown", "SIT_DOWN"])
def test_every_spelling_takes_the_known_name(text):
    assert normalize_action_name(text, ["stand_up", "sit_down"]) == "sit_down"
    assert get_action_key(text) == get_action_key("sit_down")


def test_composed_and_decomposed_accents_are_one_name():
    assert (
        normalize_action_name("Saute\u0301") == normalize_action_name("saut\u00e9") == "saut\u00e9"
    )


def test_separated_digits_stay_distinct():
    assert normalize_action_name("move 1 1", ["move_11"]) == "move 1 1"
