# One person doing one action.

uint8 SIDE_UNKNOWN=0
uint8 SIDE_LEFT=1
uint8 SIDE_RIGHT=2
uint8 SIDE_BOTH=3

# The stamp of the input frame that decided it, and the frame of `position`.
std_msgs/Header header

# The same for one occurrence on `actions` and `current_actions`; 0 for `idle`.
uint32 event_id

# The tracker's own id, where it has one.
string person_id

# The action, and how often such a prediction is right, from 0 to 1.
string label
float32 confidence

# Which limbs did it: one of the SIDE_ constants.
uint8 side

# The occurrence so far.
builtin_interfaces/Time start
builtin_interfaces/Time end

# Where the person is. 2D input has a position only if the camera's intrinsics are known.
bool has_position
geometry_msgs/Point position

# `skeleton` or `volume`.
string source

# The runners-up, best first.
string[] other_labels
float32[] other_confidences
