"""The held-out people of each data set, who guide no choice and give the blind figures."""

from collections.abc import Sequence

from actrec_ros.io.tables.labels import Label

_HELD_OUT_SUBJECTS = {
    "kard": ("s06", "s08", "s10"),
    "cad60_dev": ("s02",),
    "kinder_gator_dev": ("p474", "p644", "p921", "p970"),
    "iri_gestures_dev": ("s6", "s8"),
    "gmdcsa24": ("s2", "s4"),
    "weizmann": ("lyova", "shahar"),
    "ut_interaction": ("7", "8", "9", "10"),
}
_CDTA_HELD_OUT_FRACTION = 0.4


def select_split(name: str, labels: Sequence[Label], held_out: bool) -> list[Label]:
    """Return the held-out rows of a set's whole labels file, or the others.

    Three sets do not name people. Of Le2i, every second clip is held out; of the TV gestures,
    every third; of CDTA, the last recordings of each action, as neighbours are pieces of one take.
    """

    def is_held_out(label: Label) -> bool:
        if name == "le2i":
            return int(label.recording.stem) % 2 == 0
        if name == "tv_gestures_dev":
            return int(label.recording.stem) % 3 == 0
        if name == "cdta_dev":
            same_action = [other for other in labels if other.action == label.action]
            return same_action.index(label) >= (1 - _CDTA_HELD_OUT_FRACTION) * len(same_action)
        return label.subject in _HELD_OUT_SUBJECTS[name]

    return [label for label in labels if is_held_out(label) == held_out]
