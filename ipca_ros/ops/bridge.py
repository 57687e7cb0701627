"""Handing tensors and threads from torch to Numba."""

import threading

import numba
import numpy as np
import torch

from ipca_ros.ops.threads import follow_load

# Numba would prefer TBB where it is installed. Its threads would then compete with torch's.
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # type: ignore[attr-defined]

_SHARED = threading.local()  # Numba keeps its number of threads for each calling thread


def view(tensor: torch.Tensor) -> np.ndarray:
    """The memory of a contiguous CPU tensor; a copy of any other."""
    return tensor.contiguous().numpy(force=True)


def share_threads() -> int:
    """Give the next Numba kernel as many threads as torch has, and return that number."""
    follow_load()
    wanted = torch.get_num_threads()
    threads = min(wanted, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if getattr(_SHARED, "threads", 0) != threads:
        numba.set_num_threads(threads)
        _SHARED.threads = threads
        # Numba's first start sets the size of the OpenMP pool that it shares with torch.
        if torch.get_num_threads() != wanted:
            torch.set_num_threads(wanted)
    return int(threads)
