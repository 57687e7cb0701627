"""The largest input. Both limits lie well above real maps, and beyond most robots' memory."""

from ipca_ros.errors import InputError

MAX_POINTS = 250_000_000
MAX_VOXELS = 40_000_000


def check_points(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(
            f"{count:,} points are past the limit of {MAX_POINTS:,}: thin the map to a point "
            "every 2 cm, or cut it into smaller maps"
        )
