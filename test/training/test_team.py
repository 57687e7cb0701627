import torch
from helpers import team_member


def test_two_processes_agree_on_the_mean_even_where_one_has_no_gradient(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(team_member, (tmp_path,), nprocs=2)
    for rank in range(2):
        shared, lopsided = torch.load(tmp_path / f"{rank}.pt")
        assert (shared.tolist(), lopsided.tolist()) == ([[1.5] * 3] * 2, [4])
