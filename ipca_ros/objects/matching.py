"""Which object of a new map is which of those known. Lengths are in metres.

Most objects have not moved. A loop closure moves the rest in company, so each takes the shift on
which its neighbours agree. After that, overlap decides, which allows for growth and a new class.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ipca_ros.ops.pairs import first_of, pack_pair, second_of

_STILL = 0.04  # a centroid that moves less has not moved
_CLOSURE = 2.5  # the longest shift that is looked for
_COMPANY = 5.0  # objects within this distance move together,
_SLACK, _TURN = 0.1, 0.09  # to within this distance and this many radians
_TOUCHING = 0.1
_NUDGE = 0.5  # an object may be pushed this far on its own
_SAMPLE = 80  # voxels of an object


@dataclass(frozen=True, eq=False)
class Shapes:
    xyz: Sequence[np.ndarray]  # each [P, 3]
    labels: np.ndarray  # [L]
    centroids: np.ndarray  # [L, 3]
    sizes: np.ndarray  # [L] voxels

    @classmethod
    def of(cls, xyz: Sequence[np.ndarray], labels: Sequence[str]) -> "Shapes":
        sizes = np.array([len(each) for each in xyz])
        centroids = np.array([np.ones(len(each)) @ each for each in xyz]) / sizes[:, None]
        return cls(xyz, np.array(labels), centroids, sizes)


def match(known: Shapes, new: Shapes) -> tuple[dict[int, int], np.ndarray]:
    """For each new object that was known, which one it was; and the known ones' [K, 3] shifts."""
    matches: dict[int, int] = {}
    taken: set[int] = set()

    def accept(pairs: Iterable[tuple[int, int]]) -> None:
        for was, now in pairs:
            if was not in taken and now not in matches:
                matches[int(now)] = int(was)
                taken.add(int(was))

    near = KDTree(known.centroids).sparse_distance_matrix(
        KDTree(new.centroids), _CLOSURE, output_type="ndarray"
    )
    near = near[near["v"].argsort(kind="stable")]
    a, b, distance = near["i"], near["j"], near["v"]
    growth = np.abs(np.log(new.sizes[b] / known.sizes[a]))
    alike = (known.labels[a] == new.labels[b]) & (growth < 0.35)
    still = alike & (distance < _STILL) & (growth < 0.1)
    accept(zip(a[still], b[still], strict=True))
    shifts = np.zeros_like(known.centroids)
    if len(matches) == len(known.sizes):
        return matches, shifts

    free = alike & ~np.isin(a, list(taken)) & ~np.isin(b, list(matches))
    a, b = a[free], b[free]
    moves = new.centroids[b] - known.centroids[a]
    waiting = [number for number in range(len(new.sizes)) if number not in matches]
    stayed = np.array(sorted(taken), int)
    shifts = _shifts(known.centroids, stayed, a, b, moves, new.centroids[waiting])
    missing = [number for number in range(len(known.sizes)) if number not in taken]
    if waiting:
        accept(_by_overlap(known, missing, shifts, new, waiting))
    misses = np.linalg.norm(moves - shifts[a], axis=1)
    accept((a[pair], b[pair]) for pair in misses.argsort() if misses[pair] < _NUDGE)
    return matches, shifts


def _shifts(
    centroids: np.ndarray,
    still: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    moves: np.ndarray,
    arrivals: np.ndarray,
) -> np.ndarray:
    """[K, 3] from the known objects that are `still`, and [M] candidate moves from `a` to `b`.

    `arrivals` are the [W, 3] centroids of the new objects that are not still.
    """
    shifts, anchored = np.zeros_like(centroids), np.zeros(len(centroids), bool)
    anchored[still] = True
    if len(a) > 1:
        places = centroids[a]
        first, second = KDTree(places).query_pairs(_COMPANY, output_type="ndarray").T
        apart = places[first] - places[second]
        change, length = moves[first] - moves[second], np.linalg.norm(apart, axis=1)
        agree = np.linalg.norm(change, axis=1) < _SLACK + _TURN * length
        agree &= np.abs(np.linalg.norm(apart + change, axis=1) - length) < _SLACK  # it is rigid
        agree &= (a[first] != a[second]) & (b[first] != b[second])
        support = np.bincount(np.r_[first[agree], second[agree]], minlength=len(a))
        against = KDTree(centroids[still]).query_ball_point(
            places, _COMPANY / 2, return_length=True
        )
        around = KDTree(arrivals).query_ball_point(places, _COMPANY, return_length=True)
        lengths = np.linalg.norm(moves, axis=1)
        # The longer a shift, and the more new objects around, the more must agree on it.
        sure = np.flatnonzero(support > np.max([against, lengths // _NUDGE, around / 4 - 1], 0))
        for move in sure[np.argsort(support[sure] - lengths[sure])]:  # the best is written last
            shifts[a[move]], anchored[a[move]] = moves[move], True
    if anchored.any():
        # The median of the nearest few, since one may have taken its twin's place.
        anchors = np.flatnonzero(anchored)
        ranks = list(range(1, min(len(anchors), 3) + 1))
        distances, nearest = KDTree(centroids[anchors]).query(centroids, ranks)
        usual = np.median(shifts[anchors[nearest]], 1) * (distances[:, :1] < 2 * _COMPANY)
        own = anchored & (np.linalg.norm(shifts - usual, axis=1) < 3 * _SLACK)
        shifts = np.where(own[:, None], shifts, usual)
    return shifts


def _by_overlap(
    known: Shapes, missing: list[int], shifts: np.ndarray, new: Shapes, waiting: list[int]
) -> list[tuple[int, int]]:
    """Pairs of a known and a new object that are much the same voxels, the most alike first."""
    if not missing:
        return []
    tree = KDTree(np.vstack([new.xyz[each] for each in waiting]), balanced_tree=False)
    owners = np.repeat(waiting, new.sizes[waiting])
    samples = [known.xyz[was][:: 1 + known.sizes[was] // _SAMPLE] + shifts[was] for was in missing]
    lengths = np.zeros(len(known.sizes), int)
    lengths[missing] = [len(each) for each in samples]
    distances, nearest = tree.query(np.vstack(samples), distance_upper_bound=_TOUCHING)
    hit = np.isfinite(distances)
    pairs = pack_pair(np.repeat(missing, lengths[missing])[hit], owners[nearest[hit]])
    pairs, hits = np.unique(pairs, return_counts=True)
    a, b = first_of(pairs), second_of(pairs)
    smaller = np.minimum(known.sizes[a], new.sizes[b])
    shared = np.minimum(hits / lengths[a] * known.sizes[a], smaller)
    same = known.labels[a] == new.labels[b]
    enough = shared > np.where(same, 0.4, 0.7) * smaller
    merit = shared / (known.sizes[a] + new.sizes[b] - shared) + 0.2 * same
    return [(a[pair], b[pair]) for pair in np.argsort(-merit, kind="stable") if enough[pair]]
