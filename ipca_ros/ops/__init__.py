"""Primitives on torch tensors. A hot one has a Numba kernel for the CPU and a plain torch twin."""
