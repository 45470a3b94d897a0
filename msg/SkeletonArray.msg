# Everyone that a tracker saw at one moment, for trackers with no message of their own.

# The time of capture, and the frame of the joints.
std_msgs/Header header

# Such as `left_wrist`. If empty, the receiver's layout names the joints.
string[] joint_names

# True for image keypoints: x and y in pixels, z unused. False for metres.
bool is_2d

Skeleton[] skeletons
