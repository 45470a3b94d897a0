"""Builds the shipped models."""
