"""Parametric families of furniture.

Every piece is built centred on x = 0, with its back at y = 0, its front towards +y and the floor at
z = 0. Labels follow ScanNet's habits: a door includes its frame, a run of kitchen units is one
cabinet, bins and radiators are `otherfurniture`, and what it does not score is `clutter`.
"""
