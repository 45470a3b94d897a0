# Orbbec Femto, through the Azure Kinect driver built on Orbbec's K4A wrapper.
/**:
  ros__parameters:
    topic: /body_tracking_data
    # fixed_frame: odom  # on a robot that moves; TF then also tells which way is up
