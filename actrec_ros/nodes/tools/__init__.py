"""The commands that talk to a live ROS graph."""
