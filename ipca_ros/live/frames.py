"""The node's objects, frame by frame. No ROS is needed."""

from collections.abc import Callable
from dataclasses import replace

from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.cloud import Cloud, Segmentation
from ipca_ros.maps.directions import Up
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.segmenter import Segmenter
from ipca_ros.tracker import Tracker

# Frames whose objects are kept aside. A robot has a few; the limit stops a faulty publisher.
_FRAMES = 16


class FrameTracker:
    """A `Tracker` for maps whose frame may change. Objects of two frames cannot be compared.

    `known` is the object map as the last usable map left it, with that map's frame and stamp. It is
    replaced and never changed, so any thread can read it during a run.
    """

    def __init__(self, segmenter: Segmenter) -> None:
        self._tracker = Tracker(segmenter)
        self._aside: dict[str, ObjectMap] = {}  # by frame, the longest unused first
        self.known = ObjectMap()

    def __call__(self, cloud: Cloud, frame: str, stamp: int, up: Up | None) -> Segmentation:
        """`stamp` is in nanoseconds. A map that names no frame is in that of the last."""
        frame = frame or self.known.frame
        switches = self.known.frame not in ("", frame)
        tracker = self._tracker
        if switches:
            tracker = self._tracker_of(self._aside.get(frame, ObjectMap()))
        result = tracker(replace(cloud, frame=frame, stamp=stamp), up)
        if (result.label == NO_LABEL).all():  # it was empty, or too little to go on
            return result
        if switches:
            self._aside.pop(frame, None)
            result = replace(result, notes=(*self._put_aside(), *result.notes))
        tracker.objects.frame, tracker.objects.stamp = frame, stamp
        self._tracker, self.known = tracker, tracker.objects.copy()
        return result

    def change(self, action: Callable[[ObjectMap], object]) -> None:
        action(self._tracker.objects)
        self.known = self._tracker.objects.copy()

    def restore(self, saved: ObjectMap) -> None:
        """Its objects take the place of the known ones."""
        self._aside.pop(saved.frame, None)
        self._tracker = self._tracker_of(saved)
        self.known = self._tracker.objects.copy()

    def reset(self) -> None:
        """Forget the objects of every frame."""
        nothing = ObjectMap(self.known.frame)
        nothing.stamp = self.known.stamp
        self._aside.clear()
        self.restore(nothing)

    def _tracker_of(self, objects: ObjectMap) -> Tracker:
        """Its ids go on from the highest that any frame has had."""
        continued = self._tracker.objects.copy()
        continued.replace_with(objects)
        return Tracker(self._tracker.segmenter, continued)

    def _put_aside(self) -> list[str]:
        """Returns notes."""
        self._aside[self.known.frame] = self.known
        notes = [f"the frame changed from {self.known.frame!r}, whose objects are put aside"]
        if len(self._aside) > _FRAMES:
            oldest = next(iter(self._aside))
            del self._aside[oldest]
            notes.append(f"the objects of frame {oldest!r} are forgotten")
        return notes
