"""Sorting integer keys, of which many are alike. The kernels sort only the distinct ones."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ipca_ros.ops.bridge import view
from ipca_ros.ops.dispatch import Primitive


@Primitive
def distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The [D] sorted, distinct values of [N] int64 keys, and [N] each key's place among them."""
    return torch.unique(keys, return_inverse=True)


@distinct.on_cpu
def _distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    found, numbers = _number(view(keys))
    order = found.argsort()
    _renumber(numbers, order)
    return torch.from_numpy(found[order]), torch.from_numpy(numbers)


@Primitive
def sort_keys(keys: Tensor) -> tuple[Tensor, Tensor]:
    """[N] int64 keys in order, and the [N] rows that they had. Equal keys keep their order."""
    return keys.sort(stable=True)


@sort_keys.on_cpu
def _sort_keys(keys: Tensor) -> tuple[Tensor, Tensor]:
    found, numbers = _distinct(keys)
    order = torch.from_numpy(_counting_sort(view(numbers), len(found)))
    return keys.index_select(0, order), order


@njit(cache=True, nogil=True)
def _number(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys as they first appear, and each key's place among them."""
    found, numbers = np.empty_like(keys), np.empty_like(keys)
    count, row, bits = 0, 0, int(np.log2(min(len(keys), 1 << 16) + 1))
    while row < len(keys):
        # Linear probing in a table that is rebuilt when half full, so that it follows `count`.
        bits += 2
        table = np.full(1 << bits, -1, np.int32)
        for number in range(count):
            table[_slot(table, bits, found, found[number])] = number
        while row < len(keys) and 2 * count < len(table):
            key = keys[row]
            slot = _slot(table, bits, found, key)
            if table[slot] < 0:
                table[slot], found[count] = count, key
                count += 1
            numbers[row] = table[slot]
            row += 1
    return found[:count], numbers


@njit(inline="always")
def _slot(table: np.ndarray, bits: int, found: np.ndarray, key: int) -> np.uint64:
    mixed = np.uint64(key ^ key >> 29) * np.uint64(0x9E3779B97F4A7C15)
    slot = mixed >> np.uint64(64 - bits)
    while table[slot] >= 0 and found[np.uint64(table[slot])] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot


@njit(cache=True, nogil=True)
def _renumber(numbers: np.ndarray, order: np.ndarray) -> None:
    ranks = np.empty_like(order)
    for rank in range(len(order)):
        ranks[order[rank]] = rank
    for row in range(len(numbers)):
        numbers[row] = ranks[np.uint64(numbers[row])]


@njit(cache=True, nogil=True)
def _counting_sort(numbers: np.ndarray, count: int) -> np.ndarray:
    starts, order = np.zeros(count + 1, np.int64), np.empty_like(numbers)
    for number in numbers:
        starts[number + 1] += 1
    for number in range(count):
        starts[number + 1] += starts[number]
    for row in range(len(numbers)):
        order[starts[numbers[row]]] = row
        starts[numbers[row]] += 1
    return order
