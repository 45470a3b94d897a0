"""The text and the pointing ray that are drawn for each person."""

from collections.abc import Iterable
from typing import NamedTuple

from actrec_ros.core.events import ALARM_ACTIONS, IDLE, Event
from actrec_ros.core.states import PersonState, Posture, Ray
from actrec_ros.runtime.recognizer import RecognizerView

_DISPLAY_TIME_S = 0.8


class Caption(NamedTuple):
    """One person's texts, either of which may be empty. An alarm is drawn in red."""

    action: str = ""
    posture: str = ""
    pointing: Ray | None = None
    is_alarm: bool = False


NO_CAPTION = Caption()


class CaptionTracker:
    """Follows a recogniser, and keeps each action for `_DISPLAY_TIME_S` after it has ended."""

    def __init__(self) -> None:
        self._latest_events: dict[str, tuple[float, Event]] = {}

    def update(
        self, time: float, events: Iterable[Event], recognizer: RecognizerView
    ) -> dict[str, Caption]:
        """Return the captions by person, after the frame at `time` has raised `events`."""
        self._latest_events = {
            person: (event_time, event)
            for person, (event_time, event) in self._latest_events.items()
            if abs(time - event_time) <= _DISPLAY_TIME_S
        }
        for event in (*recognizer.current(), *events):
            if event.action != IDLE:
                self._latest_events[event.person] = (time, event)
        captions = {
            state.person: Caption(posture=_format_posture(state), pointing=state.pointing)
            for state in recognizer.states()
        }
        for person, (_, event) in self._latest_events.items():
            captions[person] = captions.get(person, NO_CAPTION)._replace(
                action=f"{event.action} {event.confidence:.0%}",
                is_alarm=event.action in ALARM_ACTIONS,
            )
        return captions


def _format_posture(state: PersonState) -> str:
    if state.walking:
        return "walking"
    return "" if state.posture == Posture.UNKNOWN else state.posture.name.lower()
