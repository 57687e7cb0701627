# GLIM, with its extension module librviz_viewer.so, which publishes this topic and TF.
# These scans are in the sensor's frame, and its loop closures show between map and odom.
# Its IMU levels the map. With its odometry that takes no IMU, launch with up:=auto.
topic: /glim_ros/points
parameters: {accumulate: true, map_frame: map, odom_frame: odom, up: z, min_period: 0.25}
