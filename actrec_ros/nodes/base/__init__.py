"""The base classes, parameters and start-up code that the nodes share."""
