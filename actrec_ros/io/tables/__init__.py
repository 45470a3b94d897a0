"""Skeleton and label tables."""
