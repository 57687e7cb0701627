import numpy as np
import pytest
from helpers import patch

from ipca_ros import Cloud, ObjectMap, Settings, VoxelMap
from ipca_ros.live.autosave import Autosave
from ipca_ros.live.state import State, StateFolder, load, previous_of


def state_of(x):
    scans = VoxelMap()
    scans.add(Cloud(patch((x, x + 1), (0, 1), 0)))
    return State(ObjectMap(f"at {x}"), scans)


@pytest.fixture
def folder(tmp_path):
    return StateFolder(str(tmp_path), "/ipca")


def run(folder, state, faults=None):
    return Autosave(folder, 3600, lambda: state, (faults if faults is not None else []).append)


def test_a_new_run_puts_the_last_ones_save_aside_and_mixes_nothing(folder):
    for x in (0, 10):
        run(folder, state_of(x)).close()
    for path, x in ((folder.automatic, 10), (previous_of(folder.automatic), 0)):
        state = load(path, Settings(), True)
        assert state.objects.frame == f"at {x}" and np.ptp(state.scans.cloud().xyz[:, 0]) < 1
        assert state.scans.cloud().xyz[:, 0].min() == pytest.approx(x, abs=0.05)


def test_a_run_that_saw_nothing_leaves_the_save_alone(folder):
    run(folder, state_of(0)).close()
    run(folder, State(ObjectMap(), VoxelMap())).close()
    assert folder.last_good(Settings(), True)[0].objects.frame == "at 0"


def test_a_resumed_run_adds_to_its_save(folder):
    run(folder, state_of(0)).close()
    state = folder.last_good(Settings(), True)[0]
    autosave = run(folder, state)
    autosave.go_on_with(state)
    state.scans.add(Cloud(patch((10, 11), (0, 1), 0)))
    autosave.close()
    assert len(folder.last_good(Settings(), True)[0].scans) == len(state.scans)
    assert not previous_of(folder.automatic).exists()


def test_ids_are_reserved_before_any_save_and_never_lowered(folder):
    run(folder, State(ObjectMap())).reserve(500)
    run(folder, State(ObjectMap())).reserve(2)
    assert folder.next_id() >= 500


def test_a_save_that_fails_is_told_and_made_good(tmp_path):
    (tmp_path / "auto").write_text("in the way")
    folder, state, faults = StateFolder(str(tmp_path), "/ipca"), state_of(0), []
    autosave = run(folder, state, faults)
    autosave.save()
    (tmp_path / "auto").unlink()
    autosave.close()
    assert "nothing is being saved" in faults[0] and faults[1] == ""
    assert len(folder.last_good(Settings(), True)[0].scans) == len(state.scans)


def test_damaged_scans_cost_no_objects(folder):
    path = folder.save(state_of(0), "mine")
    path.with_suffix(".scans").write_bytes(b"not a database")
    state, _, (fault,) = folder.last_good(Settings(), True)
    assert state.objects.frame == "at 0" and state.scans is None and "mine.scans" in fault


def test_a_calm_robot_saves_in_one_period_of_six_and_at_once_after_any_unrest(folder, monkeypatch):
    state, periods, saved = state_of(0), [], []
    autosave = Autosave(folder, 0, lambda: state, print)

    def wait(_):
        periods.append(number := len(periods))
        state.scans.pace.is_calm = number >= 2
        state.scans.pace.stirred = 500 * (number >= 11)  # Someone passed between two periods.
        return number == 14

    monkeypatch.setattr(autosave._closed, "wait", wait)
    monkeypatch.setattr(autosave, "save", lambda: saved.append(periods[-1]))
    autosave._run()
    assert saved == [0, 1, 2, 8, 11]
