# GLIM, with its extension module librviz_viewer.so, which publishes this topic.
# Its IMU levels the map. With its odometry that takes no IMU, launch with up:=auto.
topic: /glim_ros/aligned_points
parameters: {accumulate: true, map_frame: map, up: z, min_period: 2.0}
