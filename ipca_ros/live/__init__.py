"""A map that is built from scans while the robot drives, and kept on disk. No ROS is needed."""
