"""The ROS nodes and live tools; the only package that imports rclpy."""

import os

# The robot needs its other cores. These libraries size their thread pools at import.
for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(_variable, "1")
