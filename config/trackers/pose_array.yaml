# A PoseArray with a pose for each joint, one person after another.
/**:
  ros__parameters:
    topic: /skeleton_poses
    layout: coco  # another layout's name, or your own joint names with commas between them
    # fixed_frame: odom  # on a robot that moves; TF then also tells which way is up
