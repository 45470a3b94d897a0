"""From keypoints to observations, window features and states."""
