# Joints as TF frames: left_elbow_1, user_1/left_elbow, or ROS4HRI's l_elbow_<id>.
/**:
  ros__parameters:
    topic: /tf
    swap_sides: false  # true if a raised left hand arrives as the right
    # fixed_frame: odom  # on a robot that moves; TF then also tells which way is up
