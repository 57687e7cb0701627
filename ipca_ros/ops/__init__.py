"""Primitives on torch tensors. A hot one has kernels beside its plain torch twin."""
