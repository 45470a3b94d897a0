"""Checks that name what is wrong with a set-up, and the fix."""
