"""The kernels of the `trisarea` window descriptor."""
