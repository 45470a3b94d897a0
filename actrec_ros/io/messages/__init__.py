"""Tracker, image and TF messages as plain data, live or from a bag."""
