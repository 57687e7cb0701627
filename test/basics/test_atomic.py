import errno
import os

import pytest

from ipca_ros import InputError
from ipca_ros.basics.atomic import write_atomically


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "new folder" / "result"
    write_atomically(path, b"earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="result: No space left"):
        write_atomically(path, b"later")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"earlier"]
