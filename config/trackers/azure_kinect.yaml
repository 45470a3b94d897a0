# Azure Kinect. Start its driver with body_tracking_enabled:=true, and fps:=30 (its default is 5).
/**:
  ros__parameters:
    topic: /body_tracking_data
    # fixed_frame: odom  # on a robot that moves; TF then also tells which way is up
