# yolo_ros with a pose model and use_3d:=True.
/**:
  ros__parameters:
    topic: /yolo/detections_3d
    # fixed_frame: odom  # on a robot that moves; TF then also tells which way is up
