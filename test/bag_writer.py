"""Bags for the tests, written by rosbags."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from ipca_ros.io.fields import to_table
from ipca_ros.io.pointcloud2 import describe_fields


class BagWriter:
    """`kind` is ros1, sqlite3 or mcap. `compression` is a mode of ROS 2, or a format of ROS 1."""

    def __init__(self, path, kind, compression=None):
        self.ros1, self.connections = kind == "ros1", {}
        self.store = get_typestore(Stores.ROS1_NOETIC if self.ros1 else Stores.ROS2_JAZZY)
        if self.ros1:
            definition = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
            self.writer = rosbag1.Writer(path)
            if compression:
                self.writer.set_compression(self.writer.CompressionFormat[compression.upper()])
        else:
            plugin = rosbag2.StoragePlugin[kind.upper()]
            self.writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
            if compression:
                mode = rosbag2.CompressionMode[compression.upper()]
                self.writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def make(self, kind, *values, **named):
        return self.store.types[kind.replace("/", "/msg/")](*values, **named)

    def header(self, time, frame):
        stamp = self.make("builtin_interfaces/Time", int(time), round(time % 1 * 1e9))
        return self.make("std_msgs/Header", *[0] * self.ros1, stamp, frame)

    def write(self, topic, time, message):
        kind = message.__msgtype__
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        serialise = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        self.writer.write(self.connections[topic], round(time * 1e9), serialise(message, kind))

    def cloud(self, topic, time, cloud, frame="map"):
        table = to_table(cloud, packed_colour=True)
        fields = [self.make("sensor_msgs/PointField", **each) for each in describe_fields(table)]
        sizes = table.itemsize, table.nbytes, table.view(np.uint8), True
        header = self.header(time, frame)
        message = self.make("sensor_msgs/PointCloud2", header, 1, len(table), fields, False, *sizes)
        self.write(topic, time, message)

    def transform(self, topic, time, parent, child, shift, yaw=0):
        turn = Rotation.from_rotvec([0, 0, yaw]).as_quat()
        pose = self.make(
            "geometry_msgs/Transform",
            self.make("geometry_msgs/Vector3", *map(float, shift)),
            self.make("geometry_msgs/Quaternion", *turn),
        )
        stamped = self.make(
            "geometry_msgs/TransformStamped", self.header(time, parent), child, pose
        )
        self.write(topic, time, self.make("tf2_msgs/TFMessage", [stamped]))

    def pose(self, matrix):
        turn = Rotation.from_matrix(matrix[:3, :3]).as_quat()
        position = self.make("geometry_msgs/Point", *matrix[:3, 3])
        return self.make(
            "geometry_msgs/Pose", position, self.make("geometry_msgs/Quaternion", *turn)
        )

    def odometry(self, topic, time, matrix):
        zero, unknown = self.make("geometry_msgs/Vector3", 0.0, 0.0, 0.0), np.zeros(36)
        pose = self.make("geometry_msgs/PoseWithCovariance", self.pose(matrix), unknown)
        twist = self.make("geometry_msgs/Twist", zero, zero)
        twist = self.make("geometry_msgs/TwistWithCovariance", twist, unknown)
        self.write(
            topic,
            time,
            self.make("nav_msgs/Odometry", self.header(time, "map"), "body", pose, twist),
        )

    def path(self, topic, time, times, matrices):
        poses = [
            self.make("geometry_msgs/PoseStamped", self.header(at, "map"), self.pose(matrix))
            for at, matrix in zip(times, matrices, strict=True)
        ]
        self.write(topic, time, self.make("nav_msgs/Path", self.header(time, "map"), poses))
