"""Readers and writers of messages, bags, video, tables and calibrations."""
