"""Tells a robot who just did what, from a skeleton tracker or calibrated cameras."""

import pkgutil

# The generated `msg` and `srv` packages may be installed apart from this directory.
__path__ = pkgutil.extend_path(__path__, __name__)
