import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

from actrec_ros.api import ActionClassifier, InputError, Label, read_clips
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from test.skeleton.bodies import make_frames, project_front_view, simulate_action, simulate_standing

NAMES = ("crouch", "raise_hand", "kick")
X = [simulate_action(name, seed=seed, fps=15).motion for seed in range(3) for name in NAMES]


@pytest.mark.parametrize("classes", [(10, 9, 100), ("b", "Wave", "a"), (True, False, False)])
def test_answers_are_the_given_classes(classes):
    y = list(classes) * 3
    estimator = ActionClassifier()
    assert estimator.fit(X, y) is estimator
    assert estimator.classes_.tolist() == sorted(set(classes))
    assert estimator.predict(X).tolist() == y
    scores = estimator.decision_function(X)
    best = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
    assert estimator.classes_[best].tolist() == y


def test_conventions():
    estimator = clone(ActionClassifier().set_params(method="trisarea-centroid"))
    assert is_classifier(estimator)
    assert vars(estimator) == {"method": "trisarea-centroid", "random_state": 0}
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        estimator.fit(X, NAMES)
    assert estimator.fit(X, NAMES * 3).fit(X[:2], NAMES[:2]).classes_.tolist() == list(NAMES[:2])
    with pytest.raises(InputError, match="2D"):
        estimator.predict([project_front_view(X[0])])


def test_clips_are_cut_from_the_named_person(tmp_path):
    write_skeleton_csv(
        make_frames(simulate_standing(3), simulate_standing(3)), path := tmp_path / "two.csv"
    )
    (clip,), y, groups = read_clips([Label(path, "wave", 1, 2, "1", "s1"), Label(path, "idle")])
    assert (clip.times[[0, -1]].tolist(), y, groups) == ([1, 2], ["wave"], ["s1"])
    assert np.mean(clip.points[..., 1]) == pytest.approx(1.5, abs=0.1)
    with pytest.raises(InputError, match="name the person"):
        read_clips([Label(path, "wave")])


def test_the_manuals_examples_print_what_it_says(tmp_path, monkeypatch, capsys):
    from test.cli.test_learning_commands import write_labelled_recordings

    write_labelled_recordings(tmp_path, "train", range(4))
    write_labelled_recordings(tmp_path, "test", range(20, 22))
    write_labelled_recordings(tmp_path, "jumps", range(3), ("jump",))
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    namespace = {}
    assert len(examples) >= 4
    for example in examples:
        exec(example, namespace)
        printed = capsys.readouterr().out.splitlines()
        assert set(re.findall(r"^# (.*)", example, re.MULTILINE)) <= set(printed)
