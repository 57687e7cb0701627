# FAST-LIO, branch ROS2. It needs publish.scan_publish_en and publish.dense_publish_en true.
# Its odometry gives the sensor's position. It closes no loops.
topic: /cloud_registered
parameters: {accumulate: true, map_frame: camera_init, odom_topic: /Odometry, min_period: 0.25}
