import json
from pathlib import Path

import pytest

from ipca_ros import __version__
from ipca_ros.cli import main


@pytest.mark.parametrize(
    ("line", "text"),
    [("--version", f"ipca {__version__}\n"), ("-h", "Turn point-cloud"), ("segment -h", "--out")],
)
def test_the_version_and_the_short_help(capsys, line, text):
    with pytest.raises(SystemExit, match="0"):
        main(line.split())
    assert text in capsys.readouterr().out


def test_a_files_unit_is_used_unless_metres_are_asked_for(ipca):
    Path("few.csv").write_text("x (ft),y (ft),z (ft)\n1,2,3\n")
    for option, metres in (("", 0.3048), ("--unit ft", 0.3048), ("--unit m", 1)):
        assert ipca(f"segment few.csv -o out {option}")[0] == 0
        assert json.loads(Path("out/few.json").read_text())["metres_per_unit"] == metres
