"""Random values for a batch of sequences, shaped to broadcast against `(batch, frames, ...)`."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from actrec_ros.core.support.arrays import BoolArray, FloatArray

_BANK_FRAMES = 20_000


@cache
def _get_noise_bank(sigma_frames: float, shape: tuple[int, ...]) -> FloatArray:
    noise = np.random.default_rng(0).standard_normal((_BANK_FRAMES, *shape), np.float32)
    if sigma_frames:
        noise = gaussian_filter1d(noise, sigma_frames, axis=0)
    return noise / noise.std()


class RandomFields:
    """Draws one value for each sequence, or a time series. `axes` counts the result's axes."""

    def __init__(self, random: np.random.Generator, batch_size: int, frame_count: int) -> None:
        self.random = random
        self.batch_size = batch_size
        self.frame_count = frame_count

    def sample_uniform(self, low: float, high: float, axes: int = 4) -> FloatArray:
        """Return a uniform value for each sequence."""
        return self.random.uniform(low, high, self._get_shape(axes)).astype(np.float32)

    def sample_normal(self, sigma: float, axes: int = 4) -> FloatArray:
        """Return a normal value for each sequence."""
        return sigma * self.random.standard_normal(self._get_shape(axes), np.float32)

    def sample_level(self, maximum: float, axes: int = 4) -> FloatArray:
        """Return a value up to `maximum` for each sequence; most are small."""
        return maximum * self.sample_uniform(0, 1, axes) ** 2

    def sample_flags(self, probability: float, axes: int = 4) -> BoolArray:
        """Return a flag for each sequence."""
        return self.sample_uniform(0, 1, axes) < probability

    def sample_offsets(self, *shape: int) -> FloatArray:
        """Return `(batch, 1, *shape)` standard normal values, constant in time."""
        return self.random.standard_normal((self.batch_size, 1, *shape), np.float32)

    def sample_noise(self, sigma_frames: float, *shape: int) -> FloatArray:
        """Return `(batch, frames, *shape)` unit noise, smoothed over `sigma_frames`."""
        return self.sample_windows(_get_noise_bank(sigma_frames, shape))

    def sample_windows(self, bank: FloatArray) -> FloatArray:
        """Return a random window of a long time series for each sequence."""
        starts = self.random.integers(len(bank) - self.frame_count, size=self.batch_size)
        return bank[starts[:, None] + np.arange(self.frame_count)]

    def _get_shape(self, axes: int) -> tuple[int, ...]:
        return (self.batch_size, *[1] * (axes - 1))
