"""One thread count for torch and Numba."""

import numba
import torch


def share_threads() -> int:
    """Give the next Numba kernel as many threads as torch has, and return that number."""
    wanted = torch.get_num_threads()
    threads = min(wanted, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(threads)
    # Numba's first start sets the size of the OpenMP pool that it shares with torch.
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    return int(threads)
