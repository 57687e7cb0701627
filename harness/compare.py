"""How alike two results are."""

import numpy as np

from ipca_ros.basics.classes import OBJECT


def named(result):
    """The objects with a name. The others are often fragments, which come and go with the grid."""
    return [each for each in result.objects if each.label != OBJECT]


def _matches(a, b, rows):
    """How many of a's objects b has, with the same class and an IoU above 0.5."""
    theirs, matches = b.instance[rows], 0
    for each in named(a):
        shared = np.bincount(theirs[a.instance == each.id], minlength=1)
        other = next((o for o in b.objects if o.id == shared.argmax()), None)
        if other and other.label == each.label:
            matches += shared.max() / (shared.sum() + other.points - shared.max()) > 0.5
    return matches


def agreement(a, b, rows=slice(None)):
    """F1 of two results' named objects. `rows` are those of b's points that a has."""
    return 2 * _matches(a, b, rows) / (len(named(a)) + len(named(b)))


def recall(a, b, rows=slice(None)):
    """The share of a's named objects that b has too."""
    return _matches(a, b, rows) / len(named(a))


def ids_held(before, after, rows=slice(None)):
    """For each named object that is found again, whether most of its points kept their id."""
    theirs = after.instance[rows]
    now = [np.bincount(theirs[before.instance == each.id]).argmax() for each in named(before)]
    return [new == old.id for new, old in zip(now, named(before), strict=True) if new]


def lasting(truth, steps):
    """For each true object that is found, whether it has one id throughout.

    `truth` is its [N] instances. Each step is some rows of those, and the ids that they were given.
    An object is found where one id has most of what is seen of it, and is mostly its.
    """
    given = {}
    for rows, ids in steps:
        seen, sizes = truth[rows], np.bincount(ids)
        for number in np.unique(seen[seen > 0]):
            shares = np.bincount(ids[seen == number])
            best = shares.argmax()
            if best and 2 * shares[best] > max(shares.sum(), sizes[best]):
                given.setdefault(number, set()).add(best)
    return [len(each) == 1 for each in given.values()]
