"""Where things are: footprints, what stands on what, rooms, and goals to drive to."""

from ipca_ros.objects.places.goals import Goal
from ipca_ros.objects.places.layout import Layout
from ipca_ros.objects.places.polygons import footprint, footprints
from ipca_ros.objects.places.stacking import supports

__all__ = ["Goal", "Layout", "footprint", "footprints", "supports"]
