"""What is measured from the geometry of a skeleton track."""
