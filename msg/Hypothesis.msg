# One class that an object may belong to.

string label
float32 score  # 0 to 1
