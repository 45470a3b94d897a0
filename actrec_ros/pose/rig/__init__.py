"""From the images of calibrated cameras to 3D skeletons."""
