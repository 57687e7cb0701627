# octomap_server. It needs a resolution of 0.05 or less, and filter_ground_plane false.
topic: /octomap_point_cloud_centers
parameters: {map_frame: map}
