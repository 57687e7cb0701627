"""Learning a model from labelled rooms."""
