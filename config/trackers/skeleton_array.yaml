# Any other tracker, publishing actrec_ros/msg/SkeletonArray.
/**:
  ros__parameters:
    topic: /skeletons
    # fixed_frame: odom  # on a robot that moves; TF then also tells which way is up
