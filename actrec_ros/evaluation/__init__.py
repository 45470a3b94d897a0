"""From a model and labels to figures."""
