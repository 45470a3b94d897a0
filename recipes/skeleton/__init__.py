"""The training data of the shipped skeleton model."""
