# octomap_server. It needs a resolution of 0.1 or less, and finds more at 0.05.
topic: /octomap_point_cloud_centers
parameters: {map_frame: map}
