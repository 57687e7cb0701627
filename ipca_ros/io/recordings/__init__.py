"""The files in which bags are stored, and the rescue of those that are cut short or damaged.

rosbags reads a sound file, but needs its index, which a recorder writes last. The modules `mcap`,
`sqlite` and `ros1` each go through a file from its start instead.
"""
