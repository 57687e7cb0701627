# GLIM, with its extension module librviz_viewer.so, which publishes this topic.
topic: /glim_ros/aligned_points
parameters: {accumulate: true, map_frame: map, min_period: 2.0}
