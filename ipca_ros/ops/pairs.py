"""Two natural numbers below 2**31 and 2**32 in one int64, which sorts by the first of them."""

from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

Integers = TypeVar("Integers", Tensor, np.ndarray, int)

MAX_SECOND = 0xFFFFFFFF


def pack_pair(first: Integers, second: Integers) -> Integers:
    """`first` must be int64 already."""
    return first << 32 | second


def pack_unordered(one: Tensor, other: Tensor) -> Tensor:
    """The lower number first, so that both orders give the same pair."""
    return pack_pair(torch.minimum(one, other), torch.maximum(one, other))


def first_of(pairs: Integers) -> Integers:
    return pairs >> 32


def second_of(pairs: Integers) -> Integers:
    return pairs & MAX_SECOND
