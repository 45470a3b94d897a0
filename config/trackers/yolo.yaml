# yolo_ros in 2D, with a pose model. Without its tracking, use /yolo/detections.
/**:
  ros__parameters:
    topic: /yolo/tracking
