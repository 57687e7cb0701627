# LIO-SAM, branch ros2. The topic without _raw has only the feature points.
# Its IMU levels the map.
topic: /lio_sam/mapping/cloud_registered_raw
parameters: {accumulate: true, map_frame: odom, up: z, min_period: 2.0}
