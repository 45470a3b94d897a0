"""The action server and the teaching services of the nodes."""
