"""Actions from calibrated cameras, on /actrec/volume/actions; with pose:=true, on /actrec/actions.

ros2 launch actrec_ros cameras.launch.py rig:=rig.yaml
"""

from actrec_ros.nodes.base.launching import (
    RIG_ARGUMENTS,
    make_launch_description,
    plan_volume_programs,
)

ARGUMENTS = (*RIG_ARGUMENTS, "model", "pose", "skeleton_model", "networks", "download")


def generate_launch_description() -> object:
    """Start volume_node; with `pose`, also pose_node, skeleton_node and fusion_node."""
    return make_launch_description(plan_volume_programs, ARGUMENTS)
