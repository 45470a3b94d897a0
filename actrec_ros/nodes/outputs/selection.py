"""Filtering of a recogniser's events by the node's parameters."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from actrec_ros.core.events import SIGNAL_ACTIONS, Event, get_action_key
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.nodes.base.settings import ReportingSettings

_SIGNAL_KEYS = frozenset(map(get_action_key, SIGNAL_ACTIONS))


class EventFilter:
    """Applies `actions`, `min_confidence`, `max_range` and `require_attention` to every topic.

    An occurrence that is held back is announced later, if it passes while it is in progress.
    """

    def __init__(self) -> None:
        self._announced_ids: deque[int] = deque(maxlen=16 * MAX_PEOPLE)

    def apply(
        self,
        events: Sequence[Event],
        current_events: Sequence[Event],
        settings: ReportingSettings,
        sensor_position: Sequence[float],
        is_attending: Callable[[str], bool],
    ) -> tuple[list[Event], list[Event]]:
        """Return the occurrences to announce, and the current event of each person in range."""
        announced = []
        for event in (*events, *current_events):
            if (
                self._is_pending(event)
                and is_in_range(event.position, sensor_position, settings)
                and _is_selected(event, settings, is_attending)
            ):
                announced.append(event)
                self._announced_ids.appendleft(event.event_id)
        displayed = [
            event.as_idle() if self._is_pending(event) else event
            for event in current_events
            if is_in_range(event.position, sensor_position, settings)
        ]
        return announced, displayed

    def _is_pending(self, event: Event) -> bool:
        return event.event_id != 0 and event.event_id not in self._announced_ids


def is_in_range(
    position: Sequence[float] | None, sensor_position: Sequence[float], settings: ReportingSettings
) -> bool:
    """Return whether `position` is within `max_range`; an unknown position is."""
    if not settings.max_range or position is None:
        return True
    return math.dist(position, sensor_position) <= settings.max_range


def is_action_enabled(action: str, settings: ReportingSettings) -> bool:
    """Return whether the parameter `actions` allows `action`, in any spelling."""
    return not settings.actions or get_action_key(action) in map(get_action_key, settings.actions)


def _is_selected(
    event: Event, settings: ReportingSettings, is_attending: Callable[[str], bool]
) -> bool:
    key = get_action_key(event.action)
    overrides = settings.min_confidence_by_action
    thresholds = {get_action_key(action): value for action, value in overrides.items()}
    needs_attention = settings.require_attention and key in _SIGNAL_KEYS
    return (
        is_action_enabled(event.action, settings)
        and event.confidence >= thresholds.get(key, settings.min_confidence)
        and (not needs_attention or is_attending(event.person))
    )
