"""Sorting integer keys, of which many are alike or lie close together.

The kernels gather each run of 64 possible keys in one word, with a bit for each key that occurs.
Only the words are hashed and sorted, and a key's place follows from counting bits.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ipca_ros.ops.bridge import view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.simd import count_bits


@Primitive
def distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The [D] sorted, distinct values of [N] int64 keys, and [N] each key's place among them."""
    return torch.unique(keys, return_inverse=True)


@distinct.on_cpu
def _distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    given = view(keys)
    return _places(given, np.empty_like(given), False)


@Primitive
def distinct_valid(keys: Tensor) -> tuple[Tensor, Tensor]:
    """As `distinct`, but a key of -1 is none and has the place -1. The keys may be overwritten."""
    found, place = distinct(torch.cat([keys, keys.new_full((1,), -1)]))
    return found[1:], place[:-1] - 1


@distinct_valid.on_cpu
def _distinct_valid(keys: Tensor) -> tuple[Tensor, Tensor]:
    given = view(keys)
    return _places(given, given, True)


@Primitive
def number_keys(keys: Tensor) -> Tensor:
    """The [N] places of `distinct`. Their count stays unknown, so a GPU is not waited for."""
    ordered, rows = keys.sort()
    places = (ordered.diff(prepend=ordered[:1]) != 0).cumsum(0)
    return torch.empty_like(rows).scatter_(0, rows, places)


@number_keys.on_cpu
def _number_keys(keys: Tensor) -> Tensor:
    return _distinct(keys)[1]


@Primitive
def sort_keys(keys: Tensor) -> tuple[Tensor, Tensor]:
    """[N] int64 keys in order, and the [N] rows that they had. Equal keys keep their order."""
    return keys.sort(stable=True)


@sort_keys.on_cpu
def _sort_keys(keys: Tensor) -> tuple[Tensor, Tensor]:
    found, numbers = _distinct(keys)
    order = torch.from_numpy(counting_sort(view(numbers), len(found)))
    return keys.index_select(0, order), order


def _places(keys: np.ndarray, places: np.ndarray, valid_only: bool) -> tuple[Tensor, Tensor]:
    # numpy allocates here, and in the other passes over whole maps, because it asks for huge pages.
    words, masks = np.empty_like(keys), np.empty_like(keys)
    count, row, bits = 0, 0, min(len(keys), 1 << 14).bit_length() + 1
    while row < len(keys):
        table = np.zeros(1 << bits, np.int32)
        count, row = _gather(keys, table, bits, words, masks, places, count, row)
        # The table is half full. The next is sized for new words to come at the same rate.
        bits = min(max(bits + 1, (3 * count * len(keys) // row).bit_length()), bits + 4)
    found = _rank(words, masks, words[:count].argsort(), places, valid_only)
    return torch.from_numpy(found), torch.from_numpy(places)


@compiled(nogil=True)
def _gather(
    keys: np.ndarray, table: np.ndarray, bits: int, words: np.ndarray, masks: np.ndarray,
    places: np.ndarray, count: int, row: int,
) -> tuple[int, int]:  # fmt: skip
    """Numbers words as they first appear, from `row` until the empty `table` is half full.

    `words` and `masks` have the `count` words so far, and the table holds their numbers plus 1.
    A key's place becomes its word's number, followed by its own lowest six bits.
    """
    for number in range(count):
        table[_slot(table, bits, words, words[number])] = number + 1
    while row < len(keys) and 2 * count < len(table):
        word = keys[np.uint64(row)] >> 6
        slot = _slot(table, bits, words, word)
        if not table[slot]:
            words[count], masks[count] = word, 0
            count += 1
            table[slot] = count
        own, mask = np.int64(table[slot] - 1), np.int64(0)
        while row < len(keys) and keys[np.uint64(row)] >> 6 == word:
            bit = keys[np.uint64(row)] & 63
            places[np.uint64(row)] = own << 6 | bit
            mask |= 1 << bit
            row += 1
        masks[np.uint64(own)] |= mask
    return count, row


@njit(inline="always")
def _slot(table: np.ndarray, bits: int, words: np.ndarray, word: int) -> np.uint64:
    """By linear probing."""
    mixed = np.uint64(word ^ word >> 29) * np.uint64(0x9E3779B97F4A7C15)
    slot = mixed >> np.uint64(64 - bits)
    while table[slot] and words[np.uint64(table[slot] - 1)] != word:
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot


@compiled(nogil=True)
def _rank(
    words: np.ndarray, masks: np.ndarray, order: np.ndarray, places: np.ndarray, valid_only: bool
) -> np.ndarray:
    """The distinct keys, from the words in their `order`. The `places` become places among them."""
    skipped = int(valid_only and len(order) > 0 and words[order[0]] < 0)
    starts, total = np.empty_like(order), 0
    for number in order:
        starts[number] = total - skipped
        total += count_bits(masks[number])
    found, total = np.empty(total, np.int64), 0
    for number in order:
        mask = masks[number]
        while mask:
            found[np.uint64(total)] = words[number] << 6 | count_bits(~mask & mask - 1)
            mask &= mask - 1
            total += 1
    for row in range(len(places)):
        own, lower = np.uint64(places[row] >> 6), ~(-1 << (places[row] & 63))
        places[row] = starts[own] + count_bits(masks[own] & lower)
    return found[skipped:]


@compiled(nogil=True)
def counting_sort(numbers: np.ndarray, count: int) -> np.ndarray:
    """The [N] rows of numbers below `count`, in the numbers' order. Equal ones keep theirs."""
    starts, order = np.zeros(count + 1, np.int64), np.empty_like(numbers)
    for number in numbers:
        starts[np.uint64(number + 1)] += 1
    for number in range(count):
        starts[number + 1] += starts[number]
    for row in range(len(numbers)):
        own = np.uint64(numbers[row])
        order[np.uint64(starts[own])] = row
        starts[own] += 1
    return order
