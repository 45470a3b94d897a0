"""Observations, tracks, events, states, errors and association."""
