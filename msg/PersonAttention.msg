# Whether one person attends to the sensor, and where they are as seen from it.

# The same as on `actions`.
string person_id

# Whether the person faces the sensor, and since when that value has held.
# `attending` is false while it is unknown, which `has_attending` tells apart.
bool has_attending
bool attending
builtin_interfaces/Time attending_since

# Radians from the line to the sensor, positive to the person's left; NaN where it is unknown.
float32 head_yaw

# For 2D input: x_min, y_min, x_max and y_max of the keypoints, in the input's pixels.
bool has_bounding_box
float32[4] bounding_box

# Radians from the camera's axis, positive to the left, and metres from the camera.
# NaN where they are unknown.
float32 bearing
float32 distance

# The standard deviation of `distance`, and so of the position, in metres; NaN where it is unknown.
float32 position_std
