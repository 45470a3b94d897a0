"""From images to skeletons."""
