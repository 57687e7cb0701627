import torch

from ipca_ros.ops.grid import SparseGrid
from ipca_ros.ops.keys import pack, unpack


def test_keys_give_their_cells_back():
    cells = torch.randint(-8000, 8000, (300, 3))
    assert torch.equal(unpack(pack(cells, torch.randint(3, (300,)))), cells)


def test_cells_out_of_range_do_not_wrap_into_other_cells():
    cells = torch.tensor([[0, 0, 10**6], [0, 1, -(10**6)], [10**7, 0, 0], [-(10**7), 0, 0]])
    grid = SparseGrid(pack(cells, torch.tensor([0, 0, 0, 1])).unique())
    for _ in range(7):
        assert (grid.submanifold.rules.sources >= 0).sum() == 4
        grid = grid.coarser[0]
