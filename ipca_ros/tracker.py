"""The maps of one mapper, one after another."""

from ipca_ros.cloud import Cloud, Segmentation
from ipca_ros.maps.directions import Up
from ipca_ros.maps.tiles import Progress
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.segmenter import History, Segmenter


class Tracker:
    """Computes only the tiles that have changed, and keeps the objects' ids in `objects`."""

    def __init__(self, segmenter: Segmenter, objects: ObjectMap | None = None) -> None:
        self.segmenter, self.objects = segmenter, objects or ObjectMap()
        self._history = History()

    def __call__(
        self, cloud: Cloud, up: Up | None = None, progress: Progress = iter
    ) -> Segmentation:
        """`up` is a unit vector from an IMU, say, and wins over the setting."""
        settings = self.segmenter.settings
        found = self.segmenter.find(cloud, self._history, up, settings.min_score, progress)
        with self.segmenter.engine.running(settings.threads):
            return found.result(self.objects.update(found.objects, found.occupancy))

    def reset(self) -> None:
        """Forget the objects, the levelling and the tiles. No id comes back."""
        self.objects.replace_with(ObjectMap())
        self._history = History()
