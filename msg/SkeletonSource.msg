# The camera behind a SkeletonArray topic. It is sent on `<topic>/source`, transient-local.

# The header of the latest image.
std_msgs/Header header

# The resolved topic of the images, and their size in pixels. Empty and 0 for a rig.
string image_topic
uint32 width
uint32 height

# Why the skeletons cannot be relied on, such as `frozen_camera`. Both are empty while they can.
string error_code
string error_message
