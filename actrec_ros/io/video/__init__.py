"""Video files, image directories and camera topics as recordings."""
