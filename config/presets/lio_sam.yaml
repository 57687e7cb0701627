# LIO-SAM, branch ros2. The topic without _raw has only the feature points.
topic: /lio_sam/mapping/cloud_registered_raw
parameters: {accumulate: true, map_frame: odom, min_period: 2.0}
