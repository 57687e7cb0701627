"""From scans to a map that stays true: cells, clearing, loop closures and restarts."""
