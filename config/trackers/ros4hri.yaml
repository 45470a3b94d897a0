# ROS4HRI, such as hri_body_detect: each tracked body's skeleton2d.
/**:
  ros__parameters:
    topic: /humans/bodies/tracked
    aspect_ratio: 0.0  # the image's width over its height; 0 takes it from CameraInfo
