"""Event decoders, which turn a stream of scores into one event for each occurrence."""
