"""From masks to the voxels that all cameras agree on."""
