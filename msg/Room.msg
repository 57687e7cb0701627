# One room of the building.

uint32 id                      # never 0. It stays with the room as the map grows
string kind                    # such as "kitchen"; "room" if its objects do not tell
geometry_msgs/Polygon outline  # on its floor
uint32[] opens_into            # the ids of the rooms that a doorway or a passage leads to
