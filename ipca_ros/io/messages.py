"""A segmentation as ROS messages, for the node and for bags alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from ipca_ros.basics.palette import object_colours
from ipca_ros.cloud import Area, Change, Cloud, Instance, Segmentation
from ipca_ros.io.fields import pack_colours, to_table
from ipca_ros.io.pointcloud2 import describe_fields

_CORNERS = list(product((-0.5, 0.5), repeat=3))
_EDGE_ENDS = [end for a in range(8) for bit in (1, 2, 4) if not a & bit for end in (a, a | bit)]
_LINE_STRIP, _LINE_LIST, _TEXT_VIEW_FACING, _DELETEALL = 4, 5, 9, 3  # Marker's constants
_TEXT_HEIGHT = 0.15  # metres
# RViz takes a text's scale.x as twice the width of a space. Its default suits letters 1 m high.
_SPACE = 0.6 * _TEXT_HEIGHT
_SPARE = 2000  # objects' messages that are kept, so that a short answer does not drop a map's


@dataclass(frozen=True)
class Messages:
    # From a name such as geometry_msgs/Pose to what makes one. A field that is left out is zero.
    kind: Callable[[str], Callable[..., Any]]
    fill: Callable[[Any, np.ndarray], None]  # gives an empty PointCloud2 its [B] bytes
    _instances: dict[int, tuple[Instance | None, Any]] = field(default_factory=dict)  # by id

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
        return self.pose_at(each.center, each.orientation)

    def pose_at(self, position: Sequence[float], orientation: Sequence[float]) -> Any:
        return self.kind("geometry_msgs/Pose")(
            position=self._geometry("Point", position),
            orientation=self._geometry("Quaternion", orientation),
        )

    def point(self, xyz: Sequence[float]) -> Any:
        return self._geometry("Point", [float(each) for each in xyz])

    def time(self, stamp: int) -> Any:
        """From nanoseconds."""
        sec, nanosec = divmod(stamp, 10**9)
        return self.kind("builtin_interfaces/Time")(sec=sec, nanosec=nanosec)

    def _polygon(self, corners: Sequence[Sequence[float]]) -> Any:
        point = self.kind("geometry_msgs/Point32")
        return self.kind("geometry_msgs/Polygon")(
            points=[point(x=x, y=y, z=z) for x, y, z in corners]
        )

    def instance(self, each: Instance) -> Any:
        hypothesis = self.kind("ipca_ros/Hypothesis")
        return self.kind("ipca_ros/Instance")(
            id=each.id,
            label=each.label,
            score=each.score,
            hypotheses=[hypothesis(label=h.label, score=h.score) for h in each.hypotheses],
            pose=self.pose(each),
            size=self.size(each),
            points=each.points,
            footprint=self._polygon(each.footprint),
            room=each.room,
            on=each.on,
            name=each.name,
            first_seen=self.time(each.first_seen),
            last_seen=self.time(each.last_seen),
            sightings=each.sightings,
        )

    def instance_array(
        self, header: Any, objects: Sequence[Instance], classes: Sequence[str]
    ) -> Any:
        """Most objects of a large map are as they were, and so are their messages."""
        instances = []
        for each in objects:
            was, message = self._instances.get(each.id, (None, None))
            instances.append(message if was is each else self.instance(each))
        if len(self._instances) > 2 * len(objects) + _SPARE:
            self._instances.clear()
        self._instances.update((e.id, (e, m)) for e, m in zip(objects, instances, strict=True))
        whole = self.kind("ipca_ros/InstanceArray")
        return whole(header=header, instances=instances, classes=list(classes))

    def change(self, header: Any, change: Change) -> Any:
        instance, before = self.instance(change.object), self.point(change.before)
        return self.kind(CHANGES)(header=header, kind=change.kind, instance=instance, before=before)

    def rooms(self, header: Any, rooms: Sequence[Area]) -> Any:
        room = self.kind("ipca_ros/Room")
        listed = [
            room(
                id=e.id,
                kind=e.kind,
                outline=self._polygon(e.outline),
                opens_into=list(e.opens_into),
            )
            for e in rooms
        ]
        return self.kind("ipca_ros/RoomArray")(header=header, rooms=listed)

    def room_markers(self, header: Any, rooms: Sequence[Area]) -> Any:
        """An outline and a name for each room, after a marker that clears the last map's."""
        drawn = self.markers(header, ())
        drawn.markers += [marker for each in rooms for marker in self._room_markers(header, each)]
        return drawn

    def _room_markers(self, header: Any, each: Area) -> list[Any]:
        marker, vector = self.kind("visualization_msgs/Marker"), self.kind("geometry_msgs/Vector3")
        white = self.kind("std_msgs/ColorRGBA")(r=1.0, g=1.0, b=1.0, a=0.8)
        shared = {"header": header, "id": each.id, "color": white}
        outline = marker(ns="rooms", type=_LINE_STRIP, scale=vector(x=0.04), **shared)
        outline.points = [self.point(corner) for corner in (*each.outline, *each.outline[:1])]
        lettering = vector(x=2 * _SPACE, z=2 * _TEXT_HEIGHT)
        name = marker(ns="room_names", type=_TEXT_VIEW_FACING, scale=lettering, **shared)
        name.pose.position, name.text = (
            self.point(np.mean(each.outline, 0)),
            f"{each.kind} {each.id}",
        )
        return [outline, name]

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
            box.pose, name.pose, name.text = (
                self.pose(each),
                self.pose(each),
                each.name or each.label,
            )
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
    rooms: Sequence[Area] = ()
    result: Callable[[], Segmentation] | None = None  # Objects that come from a save have none.
    height: int = 1  # rows of the input's cloud
    is_news: bool = True  # Otherwise only its stamp is new.

    @classmethod
    def of(cls, header: Any, result: Segmentation, min_score: float = 0.0) -> "Answer":
        return cls(header, result.objects, result.classes, min_score, result.rooms, lambda: result)


@dataclass(frozen=True)
class Topic:
    name: str  # under the node's own
    kind: str  # such as sensor_msgs/PointCloud2
    make: Callable[[Messages, Answer], Any]
    needs_cloud: bool = False


def _objects(messages: Messages, answer: Answer) -> Any:
    return messages.instance_array(answer.header, answer.objects, answer.classes)


def _cloud(messages: Messages, answer: Answer) -> Any:
    assert answer.result
    return messages.labelled_cloud(answer.header, answer.result(), answer.height)


def _markers(messages: Messages, answer: Answer) -> Any:
    return messages.markers(answer.header, answer.objects)


def _rooms(messages: Messages, answer: Answer) -> Any:
    return messages.rooms(answer.header, answer.rooms)


def _room_markers(messages: Messages, answer: Answer) -> Any:
    return messages.room_markers(answer.header, answer.rooms)


def _display(messages: Messages, answer: Answer) -> Any:
    assert answer.result
    return messages.display_cloud(answer.header, answer.result())


# The latched outputs of the node and of a result bag, the most urgent first.
TOPICS = (
    Topic("objects", "ipca_ros/InstanceArray", _objects),
    Topic("cloud", "sensor_msgs/PointCloud2", _cloud, needs_cloud=True),
    Topic("markers", "visualization_msgs/MarkerArray", _markers),
    Topic("rooms", "ipca_ros/RoomArray", _rooms),
    Topic("room_markers", "visualization_msgs/MarkerArray", _room_markers),
    Topic("display", "sensor_msgs/PointCloud2", _display, needs_cloud=True),
)
CHANGES = "ipca_ros/Change"  # the kind of the topic `changes`, which has a message for each
