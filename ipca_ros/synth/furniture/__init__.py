"""Parametric families of furniture.

Every piece is built centred on x = 0, with its back at y = 0, its front towards +y and the floor at
z = 0. Labels follow ScanNet's habits: a shut door includes its frame, an open one and its frame are
two, and a run of kitchen units is one cabinet. A thing of no class is an `object`.
"""
