"""Accuracy on labelled rooms and on recorded runs."""
