"""How alike two results are."""

import numpy as np


def _matches(a, b, rows):
    """How many of a's objects b has, with the same class and an IoU above 0.5."""
    theirs, matches = b.instance[rows], 0
    for each in a.objects:
        shared = np.bincount(theirs[a.instance == each.id], minlength=1)
        other = next((o for o in b.objects if o.id == shared.argmax()), None)
        if other and other.label == each.label:
            matches += shared.max() / (shared.sum() + other.points - shared.max()) > 0.5
    return matches


def agreement(a, b, rows=slice(None)):
    """F1 of two results' objects. `rows` are those of b's points that a has."""
    return 2 * _matches(a, b, rows) / (len(a.objects) + len(b.objects))


def recall(a, b, rows=slice(None)):
    """The share of a's objects that b has too."""
    return _matches(a, b, rows) / len(a.objects)


def ids_held(before, after, rows=slice(None)):
    """For each object that is found again, whether most of its points have the id that they had."""
    theirs = after.instance[rows]
    now = [np.bincount(theirs[before.instance == each.id]).argmax() for each in before.objects]
    return [new == old.id for new, old in zip(now, before.objects, strict=True) if new]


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
