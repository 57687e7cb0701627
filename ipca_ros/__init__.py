"""Turn a robot's point-cloud map into objects."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

# colcon generates ipca_ros.msg in another folder of the same name.
__path__ = extend_path(__path__, __name__)
__version__ = "0.1.0"
__all__ = [
    "Cloud",
    "InputError",
    "ObjectMap",
    "ScanTracker",
    "Segmentation",
    "Segmenter",
    "Settings",
    "Tracker",
    "VoxelMap",
]

if TYPE_CHECKING:
    from ipca_ros.cloud import Cloud, Segmentation
    from ipca_ros.config import Settings
    from ipca_ros.errors import InputError
    from ipca_ros.live.scan_tracker import ScanTracker
    from ipca_ros.maps.scans.voxel_map import VoxelMap
    from ipca_ros.objects.object_map import ObjectMap
    from ipca_ros.segmenter import Segmenter
    from ipca_ros.tracker import Tracker

_MODULES = {
    "Cloud": "cloud",
    "InputError": "errors",
    "Segmentation": "cloud",
    "Segmenter": "segmenter",
    "Settings": "config",
    "ObjectMap": "objects.object_map",
    "ScanTracker": "live.scan_tracker",
    "Tracker": "tracker",
    "VoxelMap": "maps.scans.voxel_map",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that a node which only wants ipca_ros.msg needs neither torch nor its start-up time.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
