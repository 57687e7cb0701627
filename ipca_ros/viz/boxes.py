"""An object's box as lines."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
from scipy.spatial.transform import Rotation

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGES = np.array([(a, b) for a, b in combinations(_CORNERS, 2) if (a != b).sum() == 1])


def box_edges(
    center: Sequence[float], size: Sequence[float], orientation: Sequence[float]
) -> np.ndarray:
    """[12, 2, 3] the ends of each edge, in metres. The arguments are those of an `Instance`."""
    return (_EDGES * size) @ Rotation.from_quat(orientation).as_matrix().T + center
