# All the objects of one map, best first.

std_msgs/Header header  # the map's
Instance[] instances
string[] classes        # what the labelled cloud's `label` field indexes
