"""The subscriptions of the nodes."""
