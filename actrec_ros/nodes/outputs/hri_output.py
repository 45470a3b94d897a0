"""ROS4HRI's topics for each body, under `/humans/bodies/<id>/`."""

import re
from collections.abc import Collection, Iterable, Mapping

from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Header

from actrec_ros.core.events import Event, Side
from actrec_ros.core.states import PersonState, Posture

_GESTURES = {
    "wave_hands": "WAVING",
    "stop": "OPEN_PALM",
    "thumbs_up": "THUMB_UP",
    "thumbs_down": "THUMB_DOWN",
}
_RAISED_HAND_GESTURES = {
    Side.LEFT: "LEFT_HAND_RAISED",
    Side.RIGHT: "RIGHT_HAND_RAISED",
    Side.BOTH: "BOTH_HANDS_RAISED",
}
_HANDEDNESS = {Side.LEFT: "LEFT", Side.RIGHT: "RIGHT"}
_POSTURES = {
    Posture.UNKNOWN: "OTHER",
    Posture.STANDING: "STANDING",
    Posture.SITTING: "SITTING",
    Posture.CROUCHING: "CROUCHING",
    Posture.LYING: "LAYING",
}


def get_body_id(person: str) -> str:
    """Return an id that can be part of a topic's name: `7`, for example, becomes `id_7`."""
    if re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,63}", person):
        return person
    if re.fullmatch(r"[A-Za-z0-9]{1,64}", person):
        return f"id_{person}"
    return f"id_x{person.encode().hex()[:128]}"


def get_body_topic(person: str, name: str) -> str:
    """Return the topic `name` of a person's body."""
    return f"/humans/bodies/{get_body_id(person)}/{name}"


class BodyPublishers:
    """A publisher for each person and each of `message_types`, which are by topic name.

    With `yields_to_others`, a topic that another node publishes is left to that node.
    """

    def __init__(
        self, node: Node, message_types: Mapping[str, type], yields_to_others: bool
    ) -> None:
        self._node = node
        self._message_types = message_types
        self._yields_to_others = yields_to_others
        self._publishers: dict[str, dict[str, Publisher]] = {}
        self._previous_people: set[str] = set()

    @property
    def people(self) -> Collection[str]:
        """The people who have publishers."""
        return self._publishers.keys()

    def update(self, people: Collection[str]) -> None:
        """Keep publishers for the `people` of two calls in a row, so not for spurious ids."""
        for person in self._publishers.keys() - people:
            for publisher in self._publishers.pop(person).values():
                self._node.destroy_publisher(publisher)
        for person in self._previous_people.intersection(people) - self._publishers.keys():
            self._publishers[person] = self._create_publishers(person)
        self._previous_people = set(people)
        for publishers in self._publishers.values() if self._yields_to_others else ():
            for name, publisher in list(publishers.items()):
                if self._node.count_publishers(publisher.topic_name) > 1:
                    self._node.destroy_publisher(publishers.pop(name))

    def find_subscribed(self, person: str, name: str) -> Publisher | None:
        """Return a person's publisher of the topic `name`, if it has a subscriber."""
        publisher = self._publishers.get(person, {}).get(name)
        return publisher if publisher and publisher.get_subscription_count() else None

    def _create_publishers(self, person: str) -> dict[str, Publisher]:
        publishers = {}
        for name, message_type in self._message_types.items():
            topic = get_body_topic(person, name)
            if not (self._yields_to_others and self._node.count_publishers(topic)):
                publishers[name] = self._node.create_publisher(message_type, topic, 10)
        return publishers


class HriOutput:
    """Publishes `gesture` and `posture`. Raises `ImportError` without hri_msgs."""

    def __init__(self, node: Node, yields_to_others: bool) -> None:
        from hri_msgs.msg import BodyPosture, Gesture

        self._gesture_type = Gesture
        self._posture_type = BodyPosture
        message_types = {"gesture": Gesture, "posture": BodyPosture}
        self._publishers = BodyPublishers(node, message_types, yields_to_others)

    def update_bodies(self, people: Collection[str]) -> None:
        """Create and destroy publishers, so that they are those of `people`."""
        self._publishers.update(people)

    def publish_gestures(self, header: Header, events: Iterable[Event]) -> None:
        """Publish each event's action; one that the installed message lacks becomes `OTHER`."""
        for event in events:
            if publisher := self._publishers.find_subscribed(event.person, "gesture"):
                message = self._gesture_type(header=header)
                is_raised_hand = event.action == "raise_hand"
                name = (
                    _RAISED_HAND_GESTURES.get(event.side, "")
                    if is_raised_hand
                    else _GESTURES.get(event.action, "")
                )
                message.gesture = getattr(message, name, message.OTHER)
                if name and hasattr(message, "handedness"):  # Humble's layout has none.
                    side_name = _HANDEDNESS.get(event.side, "INDEPENDENT")
                    message.handedness = getattr(message, side_name)
                publisher.publish(message)

    def publish_postures(self, header: Header, states: Iterable[PersonState]) -> None:
        """Publish each person's posture."""
        for state in states:
            if publisher := self._publishers.find_subscribed(state.person, "posture"):
                posture = getattr(self._posture_type, _POSTURES[state.posture])
                publisher.publish(self._posture_type(header=header, posture=posture))
