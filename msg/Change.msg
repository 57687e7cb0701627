# One object appeared, moved or went.

std_msgs/Header header      # of the map that showed it
string kind                 # "appeared", "moved" or "went"
Instance instance           # as it is now, or as it was last
geometry_msgs/Point before  # the centre of its box before it moved; else as it is now
