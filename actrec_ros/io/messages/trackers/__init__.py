"""One adapter for each tracker, from serialised messages to skeleton frames."""
