"""The recipe of the shipped camera model: `python -m recipes.camera.build`."""
