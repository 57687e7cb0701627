# One object.

uint32 id                   # its points carry this in the labelled cloud's `instance` field; never 0.
                            # It stays with the object from map to map
string label                # the most likely class, or "object" if no name is sure enough
float32 score               # 0 to 1
Hypothesis[] hypotheses     # best first; the first repeats label and score
geometry_msgs/Pose pose     # of an upright box; x runs along its longer side
geometry_msgs/Vector3 size  # of that box, in metres
uint32 points               # how many of the map's points it has

geometry_msgs/Polygon footprint  # around all of its points, seen from above, at its lowest
uint32 room                      # the id of its room; 0 is none
uint32 on                        # the id of the object that it stands on; 0 is none
string name                      # what a user called it; empty otherwise

builtin_interfaces/Time first_seen  # the stamps of the first and the last map that showed it
builtin_interfaces/Time last_seen
uint32 sightings                    # how many maps did
