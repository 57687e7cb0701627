# FAST-LIO, branch ROS2. It needs publish.scan_publish_en and publish.dense_publish_en true.
topic: /cloud_registered
parameters: {accumulate: true, map_frame: camera_init, min_period: 2.0}
