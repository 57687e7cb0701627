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
_STRONG = 0.25  # the claim of an object that is shown, at the least
_NUDGE = 0.5  # an object may be pushed this far on its own
_SAMPLE = 80  # voxels of an object
# A hall of like chairs would otherwise weigh millions of pairs of moves. Few rooms reach either.
_CANDIDATES = 24  # like objects, the nearest, that a known one may have become
_VOTERS = 24  # neighbours, the nearest, that are asked about an object's move


@dataclass(frozen=True, eq=False)
class Shapes:
    xyz: Sequence[np.ndarray]  # each [P, 3]
    labels: np.ndarray  # [L]
    centroids: np.ndarray  # [L, 3]
    sizes: np.ndarray  # [L] voxels

    @classmethod
    def of(cls, xyz: Sequence[np.ndarray], labels: Sequence[str]) -> "Shapes":
        sizes = np.array([len(each) for each in xyz])
        centroids = np.add.reduceat(np.concatenate(xyz), sizes.cumsum() - sizes) / sizes[:, None]
        return cls(xyz, np.array(labels), centroids, sizes)


def match(
    known: Shapes, new: Shapes, claims: np.ndarray | float = 0.0, may_shift: bool = True
) -> tuple[dict[int, int], np.ndarray]:
    """For each new object that was known, which one it was; and the known ones' [K, 3] shifts.

    The known ones' [K] `claims` are added to their IoUs, where several could be one new object.
    """
    claims = np.broadcast_to(claims, len(known.sizes))
    matches: dict[int, int] = {}
    taken: set[int] = set()

    def accept(pairs: Iterable[tuple[int, int]]) -> None:
        for was, now in pairs:
            if was not in taken and now not in matches:
                matches[int(now)] = int(was)
                taken.add(int(was))

    a, b, growth = _alike(
        known, np.arange(len(known.sizes)), new, np.arange(len(new.sizes)), _STILL
    )
    still = growth < 0.1
    # A weak claim waits for the overlaps, in case a stronger one has much the same voxels.
    still &= claims[a] >= min(claims.max(), _STRONG)
    accept(zip(a[still], b[still], strict=True))
    shifts = np.zeros_like(known.centroids)
    if len(matches) == len(known.sizes):
        return matches, shifts

    missing = [number for number in range(len(known.sizes)) if number not in taken]
    waiting = [number for number in range(len(new.sizes)) if number not in matches]
    a, b, _ = _alike(known, np.array(missing, int), new, np.array(waiting, int), _CLOSURE)
    nearest = _rank_among_equals(a) < _CANDIDATES
    a, b = a[nearest], b[nearest]
    moves = new.centroids[b] - known.centroids[a]
    stayed = np.array(sorted(taken), int)
    if may_shift:
        shifts = _shifts(known.centroids, stayed, a, b, moves, new.centroids[waiting])
    if waiting:
        accept(_by_overlap(known, missing, shifts, claims, new, waiting))
    misses = np.linalg.norm(moves - shifts[a], axis=1)
    accept((a[pair], b[pair]) for pair in misses.argsort() if misses[pair] < _NUDGE)
    return matches, shifts


def _alike(
    known: Shapes, known_rows: np.ndarray, new: Shapes, new_rows: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of one class and much the same size within `reach`, among some rows; nearest first.

    The results are the [M] known objects, the [M] new ones, and the logarithms of their growth.
    """
    near = KDTree(known.centroids[known_rows]).sparse_distance_matrix(
        KDTree(new.centroids[new_rows]), reach, output_type="ndarray"
    )
    near = near[near["v"].argsort(kind="stable")]
    a, b = known_rows[near["i"]], new_rows[near["j"]]
    growth = np.abs(np.log(new.sizes[b] / known.sizes[a]))
    alike = (known.labels[a] == new.labels[b]) & (growth < 0.35)
    return a[alike], b[alike], growth[alike]


def _rank_among_equals(values: np.ndarray) -> np.ndarray:
    """[M] how many equal values come before each."""
    order = values.argsort(kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(values)) - values[order].searchsorted(values[order])
    return ranks


def _support(centroids: np.ndarray, a: np.ndarray, b: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """[M] how many objects in its company could have moved rigidly along with each move."""
    movers, mover = np.unique(a, return_inverse=True)
    places = centroids[movers]
    # Each mover's moves in a row. The padding is a move that agrees with none.
    column = _rank_among_equals(a)
    offered = np.full((len(movers), column.max() + 1, 3), 10 * _CLOSURE)
    targets = np.full(offered.shape[:2], -1)
    offered[mover, column], targets[mover, column] = moves, b

    tree = KDTree(places)
    ranks = list(range(2, min(len(movers), _VOTERS + 1) + 1))  # the nearest is the mover itself
    if not ranks:
        return np.zeros(len(a))
    distances, voters = tree.query(places, ranks)
    votes = np.zeros(len(a))
    for length, voter in zip(distances.T[:, mover], voters.T[:, mover], strict=True):
        change = moves[:, None] - offered[voter]  # [M, candidates, 3]
        apart = (places[mover] - places[voter])[:, None] + change
        alike = np.linalg.norm(change, axis=2) < _SLACK + _TURN * length[:, None]
        rigid = np.abs(np.linalg.norm(apart, axis=2) - length[:, None]) < _SLACK
        agree = alike & rigid & (targets[voter] != b[:, None])
        votes += agree.any(1) & (length <= _COMPANY)
    # Where only some of the company were asked, they stand for all of it.
    company = tree.query_ball_point(places, _COMPANY, return_length=True) - 1
    return votes * np.maximum(company / _VOTERS, 1)[mover]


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
        support = _support(centroids, a, b, moves)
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
    known: Shapes, missing: list[int], shifts: np.ndarray, claims: np.ndarray, new: Shapes,
    waiting: list[int],
) -> list[tuple[int, int]]:  # fmt: skip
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
    merit = shared / (known.sizes[a] + new.sizes[b] - shared) + 0.2 * same + claims[a]
    return [(a[pair], b[pair]) for pair in np.argsort(-merit, kind="stable") if enough[pair]]
