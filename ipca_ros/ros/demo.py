"""A node that publishes one generated room."""

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ipca_ros.io.fields import to_table
from ipca_ros.ros.messages import messages
from ipca_ros.ros.qos import LATCHED
from ipca_ros.synth.rooms import sample_room


class DemoMap(Node):
    def __init__(self) -> None:
        super().__init__("demo_map")
        cloud = sample_room().cloud
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id="map")
        self._publisher = self.create_publisher(PointCloud2, "~/map", LATCHED)
        self._publisher.publish(messages.cloud(header, to_table(cloud, packed_colour=True)))
        self.get_logger().info(f"published a room of {len(cloud):,} points")
