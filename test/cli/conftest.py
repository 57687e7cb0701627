from pathlib import Path

import pytest

from ipca_ros.cli import main
from ipca_ros.io.rooms import write_room


@pytest.fixture
def ipca(tmp_path, monkeypatch, capsys, room):
    """Runs a command in a folder that holds map.ply. Returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    write_room(Path("map.ply"), room)

    def run(line, *more):
        with pytest.raises(SystemExit) as ending:
            main([*line.split(), *map(str, more)])
        return (ending.value.code, *capsys.readouterr())

    return run
