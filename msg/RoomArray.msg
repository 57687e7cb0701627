# All the rooms of one map.

std_msgs/Header header
Room[] rooms
