"""Plays a recording into the node that suits it, and ends with it.

ros2 launch actrec_ros bag.launch.py bag:=my_bag
"""

from actrec_ros.nodes.base.launching import make_launch_description, plan_bag_programs

ARGUMENTS = (
    *("bag", "rate", "topic", "layout", "fps", "up", "networks"),
    *("rig", "cameras", "fixed_frame", "model"),
)


def generate_launch_description() -> object:
    """Start `actrec replay`, with volume_node if there are cameras and skeleton_node if not."""
    return make_launch_description(plan_bag_programs, ARGUMENTS)
