"""Lenses, cameras and rigs; triangulation, position from one camera, and zones."""
