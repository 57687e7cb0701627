"""Sorting integer keys, of which many are alike. The kernels sort only the distinct ones."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ipca_ros.ops.bridge import view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive


@Primitive
def distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The [D] sorted, distinct values of [N] int64 keys, and [N] each key's place among them."""
    return torch.unique(keys, return_inverse=True)


@distinct.on_cpu
def _distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    # numpy allocates here, and in the other passes over whole maps, because it asks for huge pages.
    given = view(keys)
    found, numbers = np.empty_like(given), np.empty_like(given)
    count, row, bits = 0, 0, min(len(given), 1 << 16).bit_length() + 1
    while row < len(given):
        count, row = _number(given, np.zeros(1 << bits, np.int32), bits, found, numbers, count, row)
        # The table is half full. The next is sized for the rest to bring new keys at the same rate.
        bits = min(max(bits + 1, (3 * count * len(given) // row).bit_length()), bits + 4)
    order = found[:count].argsort()
    _renumber(numbers, order)
    return torch.from_numpy(found.take(order)), torch.from_numpy(numbers)


@Primitive
def sort_keys(keys: Tensor) -> tuple[Tensor, Tensor]:
    """[N] int64 keys in order, and the [N] rows that they had. Equal keys keep their order."""
    return keys.sort(stable=True)


@sort_keys.on_cpu
def _sort_keys(keys: Tensor) -> tuple[Tensor, Tensor]:
    found, numbers = _distinct(keys)
    order = torch.from_numpy(_counting_sort(view(numbers), len(found)))
    return keys.index_select(0, order), order


@compiled(nogil=True)
def _number(
    keys: np.ndarray, table: np.ndarray, bits: int, found: np.ndarray, numbers: np.ndarray,
    count: int, row: int,
) -> tuple[int, int]:  # fmt: skip
    """Numbers keys as they first appear, from `row` until the empty `table` is half full.

    `found` has the `count` distinct keys so far. The table holds their numbers plus 1.
    """
    for number in range(count):
        table[_slot(table, bits, found, found[number])] = number + 1
    while row < len(keys) and 2 * count < len(table):
        key = keys[np.uint64(row)]
        slot = _slot(table, bits, found, key)
        if not table[slot]:
            found[count] = key
            count += 1
            table[slot] = count
        number = table[slot] - 1
        while row < len(keys) and keys[np.uint64(row)] == key:
            numbers[np.uint64(row)] = number
            row += 1
    return count, row


@njit(inline="always")
def _slot(table: np.ndarray, bits: int, found: np.ndarray, key: int) -> np.uint64:
    """By linear probing."""
    mixed = np.uint64(key ^ key >> 29) * np.uint64(0x9E3779B97F4A7C15)
    slot = mixed >> np.uint64(64 - bits)
    while table[slot] and found[np.uint64(table[slot] - 1)] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot


@compiled(nogil=True)
def _renumber(numbers: np.ndarray, order: np.ndarray) -> None:
    ranks = np.empty_like(order)
    for rank in range(len(order)):
        ranks[order[rank]] = rank
    for row in range(len(numbers)):
        numbers[row] = ranks[np.uint64(numbers[row])]


@compiled(nogil=True)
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
