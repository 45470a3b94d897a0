"""From a hull to people, each with an id."""
