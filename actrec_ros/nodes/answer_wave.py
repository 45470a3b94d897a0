"""An example behaviour: answer a wave, stop at a palm, follow pointing and call for help."""

import contextlib
import math

import rclpy
from geometry_msgs.msg import PointStamped, Twist, Vector3Stamped
from rclpy.context import Context
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float32, String

from actrec_ros.msg import (
    ActionLabel,
    Incident,
    PersonAttention,
    PersonAttentionArray,
    PersonStateArray,
)


class AnswerWave(Node):
    """Publishes `speech`, `look_at`, `look_along`, `turn_by` and, to stop, `cmd_vel`."""

    def __init__(self, namespace: str | None = None, context: Context | None = None) -> None:
        super().__init__("answer_wave", namespace=namespace, context=context)
        self._attention: dict[str, PersonAttention] = {}
        self._alarm_ids: set[int] = set()
        self._speech = self.create_publisher(String, "speech", 10)
        self._look_at = self.create_publisher(PointStamped, "look_at", 10)
        self._look_along = self.create_publisher(Vector3Stamped, "look_along", 10)
        self._turn_by = self.create_publisher(Float32, "turn_by", 10)
        self._velocity = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(PersonAttentionArray, "attention", self._on_attention, 1)
        self.create_subscription(ActionLabel, "actions", self._on_action, 10)
        self.create_subscription(PersonStateArray, "people", self._on_people, 1)
        # Transient-local, so that an incident from before this node started arrives too.
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(Incident, "incidents", self._on_incident, latched)

    def _on_attention(self, message: PersonAttentionArray) -> None:
        self._attention = {person.person_id: person for person in message.people}

    def _on_action(self, action: ActionLabel) -> None:
        # One occurrence is one message, however long it lasts, so there is nothing to debounce.
        attention = self._attention.get(action.person_id)
        is_facing_away = attention and attention.has_attending and not attention.attending
        if action.label == "stop":  # whoever it is meant for: stopping is the safe response
            self._velocity.publish(Twist())
            self._publish_speech("Stopping.")
        elif action.label == "wave_hands" and not is_facing_away:
            self._publish_speech(f"Hello, person {action.person_id}!")
            self._turn_to_person(action)

    def _on_incident(self, incident: Incident) -> None:
        person = f"Person {incident.person_id}"
        has_alarm = incident.incident_id in self._alarm_ids
        if incident.state in (Incident.STATE_FALLEN, Incident.STATE_FOUND_DOWN):
            self._publish_speech(f"{person}, are you all right?")
            self._turn_to_person(incident)
        elif incident.state == Incident.STATE_STILL_DOWN and not has_alarm:
            self._alarm_ids.add(incident.incident_id)
            self._publish_speech(f"Help! {person} has fallen.")
        elif incident.state == Incident.STATE_LOST and not has_alarm:
            self._alarm_ids.add(incident.incident_id)
            self._publish_speech(f"Please check on person {incident.person_id}, who was down.")
        elif incident.state == Incident.STATE_RECOVERED and has_alarm:
            self._alarm_ids.remove(incident.incident_id)
            self._publish_speech(f"Cancel the call. {person} is up again.")

    def _on_people(self, message: PersonStateArray) -> None:
        person = next((person for person in message.people if person.pointing), None)
        if person is None:
            return
        header = message.header
        if person.has_pointing_target:
            self._look_at.publish(PointStamped(header=header, point=person.pointing_target))
        else:  # The ray misses the floor.
            direction = Vector3Stamped(header=header, vector=person.pointing_direction)
            self._look_along.publish(direction)

    def _turn_to_person(self, message: ActionLabel | Incident) -> None:
        if message.has_position:
            self._look_at.publish(PointStamped(header=message.header, point=message.position))
        attention = self._attention.get(message.person_id)
        if attention and not math.isnan(attention.bearing):
            self._turn_by.publish(Float32(data=attention.bearing))

    def _publish_speech(self, text: str) -> None:
        self._speech.publish(String(data=text))


def main() -> None:
    """Run until Ctrl-C."""
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(AnswerWave())


if __name__ == "__main__":
    main()
