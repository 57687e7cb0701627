# LIO-SAM, branch ros2. The topic without _raw has only the feature points.
# Its IMU levels the map. Its odometry gives the sensor's position, and its path the loop closures.
topic: /lio_sam/mapping/cloud_registered_raw
parameters:
  accumulate: true
  map_frame: odom
  odom_topic: /lio_sam/mapping/odometry
  path_topic: /lio_sam/mapping/path
  up: z
  min_period: 0.25
