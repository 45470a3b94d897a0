"""Actions from a skeleton tracker or one camera, on /actrec/skeleton/actions.

ros2 launch actrec_ros skeleton.launch.py tracker:=zed
ros2 launch actrec_ros skeleton.launch.py tracker:=camera topic:=/image_raw
"""

from actrec_ros.nodes.base.launching import (
    TRACKER_ARGUMENTS,
    make_launch_description,
    plan_skeleton_programs,
)

ARGUMENTS = (*TRACKER_ARGUMENTS, "fixed_frame", "model")


def generate_launch_description() -> object:
    """Start skeleton_node, with pose_node before it if the tracker is `camera`."""
    return make_launch_description(plan_skeleton_programs, ARGUMENTS)
