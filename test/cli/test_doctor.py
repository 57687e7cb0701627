import sys

import pytest

from ipca_ros.cli import main


def verdicts(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["doctor", *arguments])
    lines = [line.split(maxsplit=2) for line in capsys.readouterr().out.splitlines()]
    return ended.value.code, {name: (verdict, text) for verdict, name, text in lines}


def test_a_sound_installation_passes(capsys):
    status, found = verdicts(capsys, "--device", "cpu")
    assert status == 0
    assert all(found[name][0] == "ok" for name in ("interpreter", "torch", "model", "kernels"))


def test_each_fault_is_named_with_its_cure(capsys, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "laspy", None)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    status, found = verdicts(capsys, "--model", str(tmp_path / "none"), "--device", "cuda:99")
    assert status == 1 and "kernels" not in found
    cures = {
        "interpreter": "activate",
        "formats": "pip install",
        "model": "none",
        "device": "missing",
    }
    assert all(found[name][0] == "FAULT" and cure in found[name][1] for name, cure in cures.items())
