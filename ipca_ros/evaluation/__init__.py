"""Accuracy on labelled rooms."""
