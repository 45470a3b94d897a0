"""Sizes past which input is refused. All are far above real use."""

MAX_PEOPLE = 64
MAX_JOINTS = 256
MAX_CAMERAS = 32
MAX_VOXELS = 500_000_000
MAX_IMAGE_SIDE_PX = 8192
MAX_ACTIONS = 200
MAX_MODEL_BYTES = 256 * 2**20
