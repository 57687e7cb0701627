"""Short names for the random draws that the generator makes everywhere."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Random:
    def __init__(self, seed: int | Sequence[int]) -> None:
        self.rng = np.random.default_rng(seed)

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def count(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices: T) -> T:
        return choices[self.rng.integers(len(choices))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        shares = np.array(list(weights.values()))
        return list(weights)[self.rng.choice(len(shares), p=shares / shares.sum())]

    def spread(self, deviation: float) -> float:
        return self.rng.normal(0, deviation)

    def field(self, xyz: np.ndarray, wavelength: float, channels: int = 1) -> np.ndarray:
        """[N, channels] smooth noise of unit variance at [N, 3] positions."""
        waves = 8
        directions = self.rng.normal(0, 3.6 / wavelength, (3, waves)).astype(np.float32)
        phases = self.rng.uniform(0, 2 * np.pi, waves).astype(np.float32)
        mix = self.rng.normal(size=(waves, channels)).astype(np.float32)
        mix *= 2**0.5 / np.linalg.norm(mix, axis=0)
        return np.sin(xyz.astype(np.float32) @ directions + phases) @ mix
