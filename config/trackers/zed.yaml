# Stereolabs ZED, with body_tracking.bt_enabled set in its wrapper. Any body_format will do.
/**:
  ros__parameters:
    topic: /zed/zed_node/body_trk/skeletons
    # fixed_frame: odom  # on a robot that moves; TF then also tells which way is up
