# The current state of one incident: a person who fell, or who lies where that is not expected.

# An incident is open in these states.
string STATE_FALLEN="fallen"
string STATE_FOUND_DOWN="found_down"
string STATE_STILL_DOWN="still_down"
# The person or the camera can no longer be seen. The incident resumes if the person is seen again.
string STATE_LOST="lost"
# The person is up again, which ends the incident.
string STATE_RECOVERED="recovered"

# The stamp of this change of state, and the frame of `position`.
std_msgs/Header header

# The same in every message of one incident, even if `person_id` changes.
uint32 incident_id
string person_id

# One of the STATE_ constants.
string state

# When the incident opened.
builtin_interfaces/Time since

# The name of the zone that contains the person; empty if there is none.
string zone

bool has_position
geometry_msgs/Point position
