"""Things that were taken from one place and turned up in another."""

from collections.abc import Sequence

import numpy as np

from ipca_ros.basics.classes import OBJECT, PERSON
from ipca_ros.objects.tracks import Track

# Two views of one thing give boxes that differ by about this share, and these metres.
_ALIKE, _ALIKE_METRES = 0.2, 0.1
_SAME_PLACE = 0.3  # metres between the centres; what comes back here needs no name to be known


def _alike(gone: Track, come: Track) -> bool:
    was, now = np.array(gone.whole.size), np.array(come.whole.size)
    if (np.abs(was - now) > _ALIKE * np.maximum(was, now) + _ALIKE_METRES).any():
        return False
    if np.linalg.norm(gone.whole.sample.mean(0) - come.whole.sample.mean(0)) < _SAME_PLACE:
        return come.seen.label == gone.seen.label
    return come.arrived and come.seen.label == gone.seen.label not in (OBJECT, PERSON)


def recognise(gone: Sequence[Track], come: Sequence[Track]) -> list[tuple[Track, Track]]:
    """Pairs of an object that went and one that came, where neither could be any other."""
    alike = np.array([[_alike(was, now) for now in come] for was in gone], bool)
    alike = alike.reshape(len(gone), len(come))
    certain = alike & (alike.sum(0) == 1) & (alike.sum(1, keepdims=True) == 1)
    return [(gone[was], come[now]) for was, now in np.argwhere(certain)]
