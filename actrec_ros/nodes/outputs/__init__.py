"""The publishers of the nodes, and conversions to and from their messages."""
