"""From any map, or from scans, to the level tiles that the method takes."""
