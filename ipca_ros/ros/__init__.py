"""The ROS 2 shell. Nothing outside this package imports rclpy."""
