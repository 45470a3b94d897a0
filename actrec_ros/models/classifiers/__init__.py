"""From descriptors to a score for each action."""
