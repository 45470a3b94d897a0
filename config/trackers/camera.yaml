# No tracker, only a colour camera: pose_node finds the skeletons. Name the images with topic:=.
/**:
  ros__parameters:
    topic: skeletons
    up: "-y"
