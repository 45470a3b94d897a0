"""Locations of the public data sets."""

import os
from pathlib import Path

_DEFAULT_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"
DATA = Path(os.environ.get("ACTREC_DATA", _DEFAULT_DIRECTORY))
EIGHT_ACTIONS = DATA / "mocap" / "eight_actions"
