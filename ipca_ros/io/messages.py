"""A segmentation as ROS messages, for the node and for bags alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ipca_ros.basics.palette import object_colours
from ipca_ros.cloud import Cloud, Instance, Segmentation
from ipca_ros.io.fields import pack_colours, to_table
from ipca_ros.io.pointcloud2 import describe_fields

_CORNERS = list(product((-0.5, 0.5), repeat=3))
_EDGE_ENDS = [end for a in range(8) for bit in (1, 2, 4) if not a & bit for end in (a, a | bit)]
_LINE_LIST, _TEXT_VIEW_FACING, _DELETEALL = 5, 9, 3  # Marker's constants
_TEXT_HEIGHT = 0.15  # metres
# RViz takes a text's scale.x as twice the width of a space. Its default suits letters 1 m high.
_SPACE = 0.6 * _TEXT_HEIGHT


@dataclass(frozen=True)
class Messages:
    # From a name such as geometry_msgs/Pose to what makes one. A field that is left out is zero.
    kind: Callable[[str], Callable[..., Any]]
    fill: Callable[[Any, np.ndarray], None]  # gives an empty PointCloud2 its [B] bytes

    def cloud(self, header: Any, table: np.ndarray, height: int = 1) -> Any:
        """From a structured array of `height` equal rows."""
        message = self.kind("sensor_msgs/PointCloud2")(
            header=header,
            height=height,
            width=len(table) // height,
            fields=[self.kind("sensor_msgs/PointField")(**f) for f in describe_fields(table)],
            point_step=table.itemsize,
            row_step=table.nbytes // height,
            is_dense=all(np.isfinite(table[axis]).all() for axis in "xyz"),
        )
        self.fill(message, table.view(np.uint8))
        return message

    def labelled_cloud(self, header: Any, result: Segmentation, height: int = 1) -> Any:
        table = to_table(
            result.cloud, True, instance=result.instance, label=result.label, score=result.score
        )
        return self.cloud(header, table, height if len(table) else 1)

    def display_cloud(self, header: Any, result: Segmentation) -> Any:
        """In metres, as the markers are."""
        cloud = Cloud((result.cloud.xyz * result.metres_per_unit).astype(np.float32, copy=False))
        ids = np.array([0, *(each.id for each in result.objects)])
        palette = np.zeros(ids.max() + 1, np.float32)
        palette[ids] = pack_colours(object_colours(ids))
        return self.cloud(header, to_table(cloud, True, rgb=palette.take(result.instance)))

    def _geometry(self, name: str, values: Sequence[float]) -> Any:
        return self.kind(f"geometry_msgs/{name}")(**dict(zip("xyzw", values, strict=False)))

    def size(self, each: Instance) -> Any:
        return self._geometry("Vector3", each.size)

    def pose(self, each: Instance) -> Any:
        return self.kind("geometry_msgs/Pose")(
            position=self._geometry("Point", each.center),
            orientation=self._geometry("Quaternion", each.orientation),
        )

    def instance_array(
        self, header: Any, objects: Sequence[Instance], classes: Sequence[str]
    ) -> Any:
        instance, hypothesis = self.kind("ipca_ros/Instance"), self.kind("ipca_ros/Hypothesis")
        instances = [
            instance(
                id=each.id,
                label=each.label,
                score=each.score,
                hypotheses=[hypothesis(label=h.label, score=h.score) for h in each.hypotheses],
                pose=self.pose(each),
                size=self.size(each),
                points=each.points,
            )
            for each in objects
        ]
        whole = self.kind("ipca_ros/InstanceArray")
        return whole(header=header, instances=instances, classes=list(classes))

    def markers(self, header: Any, objects: Sequence[Instance]) -> Any:
        """A box and a name for each object, after a marker that clears the last map's."""
        marker, colour = self.kind("visualization_msgs/Marker"), self.kind("std_msgs/ColorRGBA")
        point, vector = self.kind("geometry_msgs/Point"), self.kind("geometry_msgs/Vector3")
        drawn = [marker(header=header, action=_DELETEALL)]
        colours = object_colours(np.array([each.id for each in objects], int)) / 255
        for each, (r, g, b) in zip(objects, colours.tolist(), strict=True):
            shared = {"header": header, "id": each.id, "color": colour(r=r, g=g, b=b, a=1.0)}
            width, depth, height = each.size
            box = marker(ns="boxes", type=_LINE_LIST, scale=vector(x=0.015), **shared)
            corners = [point(x=x * width, y=y * depth, z=z * height) for x, y, z in _CORNERS]
            box.points = [corners[end] for end in _EDGE_ENDS]
            lettering = vector(x=_SPACE, z=_TEXT_HEIGHT)
            name = marker(ns="names", type=_TEXT_VIEW_FACING, scale=lettering, **shared)
            box.pose, name.pose, name.text = self.pose(each), self.pose(each), each.label
            name.pose.position.z += height / 2 + 0.1
            drawn += [box, name]
        return self.kind("visualization_msgs/MarkerArray")(markers=drawn)


@dataclass(frozen=True)
class Answer:
    """What the output topics are made from."""

    header: Any
    objects: Sequence[Instance]
    classes: Sequence[str]
    min_score: float
    result: Segmentation | None = None  # objects that come from a save have none
    height: int = 1  # rows of the input's cloud

    @classmethod
    def of(
        cls, header: Any, result: Segmentation, min_score: float = 0.0, height: int = 1
    ) -> "Answer":
        return cls(header, result.objects, result.classes, min_score, result, height)


@dataclass(frozen=True)
class Topic:
    name: str  # under the node's own
    kind: str  # such as sensor_msgs/PointCloud2
    make: Callable[[Messages, Answer], Any]  # gives None where the answer has nothing for it


def _objects(messages: Messages, answer: Answer) -> Any:
    return messages.instance_array(answer.header, answer.objects, answer.classes)


def _cloud(messages: Messages, answer: Answer) -> Any:
    if answer.result is None:
        return None
    return messages.labelled_cloud(answer.header, answer.result, answer.height)


def _markers(messages: Messages, answer: Answer) -> Any:
    return messages.markers(answer.header, answer.objects)


def _display(messages: Messages, answer: Answer) -> Any:
    if answer.result is None:
        return None
    return messages.display_cloud(answer.header, answer.result)


# The outputs of the node and of a result bag, the most urgent first.
TOPICS = (
    Topic("objects", "ipca_ros/InstanceArray", _objects),
    Topic("cloud", "sensor_msgs/PointCloud2", _cloud),
    Topic("markers", "visualization_msgs/MarkerArray", _markers),
    Topic("display", "sensor_msgs/PointCloud2", _display),
)
