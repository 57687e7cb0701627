"""Parametric families of furniture.

Every piece is built centred on x = 0, with its back at y = 0, its front towards +y and the floor at
z = 0. Labels follow ScanNet's habits: the frame of a shut door is wall, that of an open one is
a door of its own, and a run of kitchen units is one cabinet. A thing of no class is an `object`.
"""
