"""Teaching with the whole bank, on real people."""

from actrec_ros.api import evaluate_stream, extend, read_labels
from test.teaching.robot import load_shipped


def test_both_arms_lifted_by_one_teacher_win_over_a_wave_for_other_people(data):
    labels = read_labels(data / "skeletons/msrc12_dev/labels.csv")
    lifts = [label for label in labels if label.action == "lift_arms"]
    model = extend(load_shipped(), [label for label in lifts if label.subject == "s01"])
    others = [label for label in lifts if label.subject in ("s02", "s06", "s16")]
    counts = evaluate_stream(model, others).summary()["actions"]
    assert counts["lift_arms"]["recall"] >= 0.6
    assert counts.get("wave_hands", {"false": 0})["false"] <= 3
    assert model.trained_on["false_per_hour"]["lift_arms"] <= 5
