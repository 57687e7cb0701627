"""Labelled rooms as their makers publish them: a module for each layout."""
