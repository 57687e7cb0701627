"""A segmentation as ROS messages."""

from array import array
from collections.abc import Sequence
from itertools import product

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ipca_ros import msg
from ipca_ros.cloud import Cloud, Instance, Segmentation
from ipca_ros.io.fields import pack_colours, to_table
from ipca_ros.io.palette import object_colours
from ipca_ros.io.pointcloud2 import describe_fields

_CORNERS = list(product((-0.5, 0.5), repeat=3))
_EDGE_ENDS = [
    _CORNERS[end] for a in range(8) for bit in (1, 2, 4) if not a & bit for end in (a, a | bit)
]


def cloud_message(header: Header, table: np.ndarray, height: int = 1) -> PointCloud2:
    """From a structured array of `height` equal rows."""
    # rclpy takes an array('B') as it is, and anything else byte by byte.
    data = array("B")
    data.frombytes(table.view(np.uint8))  # type: ignore[arg-type]
    return PointCloud2(
        header=header,
        height=height,
        width=len(table) // height,
        fields=[PointField(**field) for field in describe_fields(table)],
        point_step=table.itemsize,
        row_step=table.nbytes // height,
        data=data,
        is_dense=all(np.isfinite(table[axis]).all() for axis in "xyz"),
    )


def labelled_cloud(header: Header, result: Segmentation, height: int) -> PointCloud2:
    table = to_table(
        result.cloud, True, instance=result.instance, label=result.label, score=result.score
    )
    return cloud_message(header, table, height if len(table) else 1)


def display_cloud(header: Header, result: Segmentation) -> PointCloud2:
    """In metres, as the markers are."""
    cloud = Cloud((result.cloud.xyz * result.metres_per_unit).astype(np.float32, copy=False))
    ids = np.array([0, *(each.id for each in result.objects)])
    palette = np.zeros(ids.max() + 1, np.float32)
    palette[ids] = pack_colours(object_colours(ids))
    return cloud_message(header, to_table(cloud, True, rgb=palette.take(result.instance)))


def size_of(each: Instance) -> Vector3:
    return Vector3(**dict(zip("xyz", each.size, strict=True)))


def pose_of(each: Instance) -> Pose:
    return Pose(
        position=Point(**dict(zip("xyz", each.center, strict=True))),
        orientation=Quaternion(**dict(zip("xyzw", each.orientation, strict=True))),
    )


def instance_array(
    header: Header, objects: Sequence[Instance], classes: Sequence[str]
) -> "msg.InstanceArray":
    instances = [
        msg.Instance(
            id=each.id,
            label=each.label,
            score=each.score,
            hypotheses=[msg.Hypothesis(label=h.label, score=h.score) for h in each.hypotheses],
            pose=pose_of(each),
            size=size_of(each),
            points=each.points,
        )
        for each in objects
    ]
    return msg.InstanceArray(header=header, instances=instances, classes=list(classes))


def markers(header: Header, objects: Sequence[Instance]) -> MarkerArray:
    """A box and a name for each object, after a marker that clears the last map's."""
    drawn = [Marker(header=header, action=Marker.DELETEALL)]
    colours = object_colours(np.array([each.id for each in objects], int)) / 255
    for each, (red, green, blue) in zip(objects, colours.tolist(), strict=True):
        shared = {
            "header": header,
            "id": each.id,
            "color": ColorRGBA(r=red, g=green, b=blue, a=1.0),
        }
        width, depth, height = each.size
        box = Marker(
            ns="boxes", type=Marker.LINE_LIST, pose=pose_of(each), scale=Vector3(x=0.015), **shared
        )
        box.points = [Point(x=x * width, y=y * depth, z=z * height) for x, y, z in _EDGE_ENDS]
        name = Marker(ns="names", type=Marker.TEXT_VIEW_FACING, scale=Vector3(z=0.15), **shared)
        name.text = each.label
        name.pose = pose_of(each)
        name.pose.position.z += height / 2 + 0.1
        drawn += [box, name]
    return MarkerArray(markers=drawn)
