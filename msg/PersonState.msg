# One person's lasting state, as opposed to the events on `actions`.

uint8 POSTURE_UNKNOWN=0
uint8 POSTURE_STANDING=1
uint8 POSTURE_SITTING=2
uint8 POSTURE_CROUCHING=3
uint8 POSTURE_LYING=4

# The same as on `actions`.
string person_id

# One of the POSTURE_ constants, and since when it has held.
uint8 posture
builtin_interfaces/Time posture_since

# Speed over the floor in metres a second; NaN where it is unknown.
bool walking
float32 speed

# Where the person is. 2D input has a position only if the camera's intrinsics are known.
bool has_position
geometry_msgs/Point position

# The horizontal unit vector that the chest faces.
bool has_facing
geometry_msgs/Vector3 facing

# The ray along the arm, while the person points.
# For 2D input without a depth image it is in pixels, with z = 0.
bool pointing
geometry_msgs/Point pointing_origin
geometry_msgs/Vector3 pointing_direction

# Where that ray meets the floor, if it does.
bool has_pointing_target
geometry_msgs/Point pointing_target
