# RTAB-Map as rtabmap.launch.py starts it. It needs Grid/3D true and Grid/CellSize 0.1 or less.
topic: /rtabmap/cloud_map
parameters: {map_frame: map}
