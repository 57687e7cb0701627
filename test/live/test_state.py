"""The folder of saves. These tests need no ROS."""

import os

from ipca_ros import ObjectMap, Settings
from ipca_ros.live.state import State, StateFolder


def test_the_last_good_save_is_found_behind_damaged_ones(tmp_path):
    folder = StateFolder(str(tmp_path), "/ipca")
    assert folder.last_good(Settings(), True) == (None, None, [])
    for second, (name, frame) in enumerate([("", "first"), ("other", "second"), ("", "third")]):
        os.utime(folder.save(State(ObjectMap(frame)), name), (second, second))
    for count, frame in enumerate(("third", "second", "first")):
        saved, path, faults = folder.last_good(Settings(), True)
        assert saved.objects.frame == frame and len(faults) == count
        path.write_bytes(path.read_bytes()[: 100 * count])
    saved, _, faults = folder.last_good(Settings(), True)
    assert saved is None and all("damaged" in each for each in faults) and len(faults) == 3
