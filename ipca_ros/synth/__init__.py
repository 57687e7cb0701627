"""Labelled rooms, furnished at random and scanned by a simulated sensor."""
