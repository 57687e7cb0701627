import torch

from ipca_ros.ops.grid import SparseGrid, neighbour_table_twin
from ipca_ros.ops.keys import pack


def test_the_kernel_agrees_with_its_twin(threads):
    keys = pack(torch.randint(-9, 9, (3000, 3)), torch.randint(3, (3000,))).unique()
    assert torch.equal(SparseGrid(keys).submanifold.sources, neighbour_table_twin(keys))


def test_cells_out_of_range_do_not_wrap_into_other_cells():
    cells = torch.tensor([[0, 0, 10**6], [0, 1, -(10**6)], [10**7, 0, 0], [-(10**7), 0, 0]])
    grid = SparseGrid(pack(cells, torch.tensor([0, 0, 0, 1])).unique())
    for _ in range(7):
        assert (grid.submanifold.sources >= 0).sum() == 4
        grid = grid.coarser[0]
