"""Camera features: foreground, carving, people and motion volumes."""
