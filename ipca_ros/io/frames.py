"""The frame in which a bag's scans can be joined, and why there may be none."""

import re

from ipca_ros.errors import InputError
from ipca_ros.io.transforms import TransformTree

# A bag does not say which frames stand still. These are the names of REP 105, and those that
# mappers give their origin, such as FAST-LIO's camera_init.
_FIXED = re.compile(r"(^|[/_])(map|odom|odometry|world|earth|utm|enu|global|origin|init)\d*(_|$)")
_ON_THE_ROBOT = re.compile(
    "base|body|chassis|link|footprint|sensor|lidar|laser|camera|imu|velodyne|livox|hesai"
)
# Latency and a mapper's start take seconds. Stamps further apart than this are of two clocks.
_OTHER_CLOCK = 30.0  # seconds


def is_fixed(frame: str) -> bool:
    return bool(_FIXED.search(frame.lower()))


def _is_on_the_robot(frame: str) -> bool:
    return not is_fixed(frame) and bool(_ON_THE_ROBOT.search(frame.lower()))


def map_frame_for(tree: TransformTree, frame: str) -> str:
    """The root above the scans' frame. It is refused where a lost link would smear the map."""
    chain = tree.ancestry(frame)
    root = chain[-1]
    if is_fixed(root) or not tree.roots() or not frame:
        return root
    others = [each for each in tree.roots() if each != root]
    if not any(map(is_fixed, others)):
        if any(map(tree.moves, chain[:-1])):  # as on an arm, or under a root of any other name
            return root
        if not _is_on_the_robot(root) and any(map(tree.moves, tree.below(root))):
            return root
    raise InputError(missing_link(tree, frame))


def missing_link(tree: TransformTree, frame: str, target: str = "") -> str:
    """Why scans in `frame` cannot be put into `target`, or else into any fixed frame."""
    root = tree.ancestry(frame)[-1]
    if target and is_fixed(root) and target not in tree:
        return (
            f"no transform in the bag links {frame} to {target}, a frame that it does not have. "
            f"Without --map-frame the scans are joined in {root}"
        )
    others = [each for each in tree.roots() if each != root]
    ends = [each for other in others for each in (other, *tree.below(other))]
    goal = target or next(filter(is_fixed, others), "a fixed frame such as map or odom")
    text = f"no transform in the bag links {frame} to {goal}: the link above {root} is missing"
    if ends:
        text += f" (the other frames are {', '.join(ends[:8])}{', ...' if ends[8:] else ''})"
    text += (
        ". Give the whole of a split bag, or record both /tf and /tf_static while the mapper runs, "
        "or use the mapper's registered scans"
    )
    if not target and not _is_on_the_robot(root):
        text += ". If these scans are registered already, name their frame with --map-frame"
    return text


def frame_notes(tree: TransformTree, frame: str, target: str) -> list[str]:
    """What is taken on trust when scans in `frame` are joined in `target`."""
    notes = []
    if frame not in tree:
        notes.append(
            f"the bag has no transform for the frame {frame!r}, so its scans were taken to be "
            "registered already"
        )
    if _is_on_the_robot(target):
        notes.append(
            f"{target!r} seems to be a frame on the robot: unless it stood still, the map is "
            "smeared and its objects are wrong"
        )
    return notes


def other_clock(tree: TransformTree, frame: str, target: str, stamp: float) -> str:
    """Says so if a scan's stamp, in seconds, lies far from those of a link that it needs."""
    for child in sorted(set(tree.ancestry(frame)) ^ set(tree.ancestry(target))):
        start, end = tree.span(child)
        if max(start - stamp, stamp - end) > _OTHER_CLOCK:
            return (
                f"the clocks differ: a scan is stamped {stamp:.0f} s, and the "
                f"transform from {tree.ancestry(child)[1]} to {child} {start:.0f} to {end:.0f} s. "
                "Have the sensor's driver and the mapper stamp by one clock, or use the mapper's "
                "registered scans"
            )
    return ""
