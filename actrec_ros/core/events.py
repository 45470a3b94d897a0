"""The events that a recogniser reports, and the spelling of action names."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

IDLE = "idle"
IGNORE = "ignore"
FALL = "fall"
POINT = "point"
STOP = "stop"
ALARM_ACTIONS = frozenset({FALL})
# Gestures that are addressed to whoever the person faces.
SIGNAL_ACTIONS = frozenset({"wave_hands", "raise_hand", "beckon", STOP, "thumbs_up", "thumbs_down"})


def normalize_action_name(text: str, known: Collection[str] = ()) -> str:
    """Return the canonical spelling of an action: NFC, lower case, and single inner spaces.

    A name that differs from one in `known` only in its separators takes the known spelling:
    `sit down`, `sit-down` and `SitDown` all give a model's `sit_down`.
    """
    name = unicodedata.normalize("NFC", " ".join(text.split()).lower())
    if name in known:
        return name
    return next((other for other in known if get_action_key(other) == get_action_key(name)), name)


@lru_cache(maxsize=1024)
def get_action_key(text: str) -> str:
    """Return a key that is equal for all spellings of one action: its words, concatenated."""
    name = re.sub(r"(?<=[^\W_])[ _-]+(?=[^\W_])", "_", normalize_action_name(text))
    return re.sub(r"(?<=[^\W\d_])_(?=.)|(?<=.)_(?=[^\W\d_])", "", name)  # 1_1 is not 11


class Side(IntEnum):
    """Which limbs acted. The values are those of `ActionLabel`."""

    UNKNOWN = 0
    LEFT = 1
    RIGHT = 2
    BOTH = 3


@dataclass(frozen=True)
class Event:
    """One occurrence of an action, as known at `time`; `event_id` is 0 for `idle`."""

    time: float
    person: str
    action: str
    confidence: float
    start: float
    end: float
    event_id: int = 0
    side: Side = Side.UNKNOWN
    position: tuple[float, float, float] | None = None
    runners_up: tuple[tuple[str, float], ...] = ()
    direction: tuple[float, ...] | None = None  # of a `point`
    source: str = ""  # the recognisers that detected it, where several are fused

    def as_idle(self) -> "Event":
        """Return the `idle` event that stands for this one while it is not published."""
        if self.action == IDLE:
            return self
        return replace(
            self,
            action=IDLE,
            event_id=0,
            confidence=1 - self.confidence,
            side=Side.UNKNOWN,
            runners_up=((self.action, self.confidence),),
            direction=None,
        )
