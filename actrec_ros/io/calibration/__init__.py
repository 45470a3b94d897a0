"""Calibration files of other tools, and camera poses from images of a board."""
