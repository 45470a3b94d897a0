"""Actions from a tracker and from cameras, fused on /actrec/actions.

ros2 launch actrec_ros both.launch.py tracker:=zed rig:=rig.yaml
"""

from actrec_ros.nodes.base.launching import (
    RIG_ARGUMENTS,
    TRACKER_ARGUMENTS,
    make_launch_description,
    plan_fused_programs,
)

ARGUMENTS = (*TRACKER_ARGUMENTS, "skeleton_model", *RIG_ARGUMENTS, "volume_model")


def generate_launch_description() -> object:
    """Start skeleton_node, volume_node and fusion_node."""
    return make_launch_description(plan_fused_programs, ARGUMENTS)
