"""Signals from hand keypoints, or from the hand shapes that a tracker reports."""
