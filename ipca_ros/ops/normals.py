"""Surface normals of bare points."""

import torch
from torch import Tensor


def estimate_normals(xyz: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """[N, 3] unit normals of either sign, and [N] roughness from 0 (a plane) to 1 (a ball).

    Point `first[e]` has `second[e]` among its neighbours, itself included. Where the neighbours fix
    no plane, the normal is zero.
    """
    x, y, z = (
        axis.index_select(0, second) - axis.index_select(0, first) for axis in xyz.T.contiguous()
    )
    sizes = torch.bincount(first, minlength=len(xyz)).clamp(min=1)

    def mean(values: Tensor) -> Tensor:
        return (values.new_zeros(len(xyz)).scatter_add_(0, first, values) / sizes).double()

    mx, my, mz = mean(x), mean(y), mean(z)
    xx, yy, zz = mean(x * x) - mx * mx, mean(y * y) - my * my, mean(z * z) - mz * mz
    xy, xz, yz = mean(x * y) - mx * my, mean(x * z) - mx * mz, mean(y * z) - my * mz
    third = ((xx + yy + zz) / 3).clamp(min=1e-12)
    a, b, c = xx / third - 1, yy / third - 1, zz / third - 1
    d, e, f = xy / third, xz / third, yz / third

    # The least eigenvalue in closed form; a batched eigh is tens of times slower.
    spread = ((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6).sqrt().clamp(min=1e-9)
    determinant = a * (b * c - f * f) - d * (d * c - e * f) + e * (d * f - b * e)
    angle = (determinant / (2 * spread**3)).clamp(-1, 1).acos() / 3
    least = 2 * spread * (angle + 2 * torch.pi / 3).cos()
    a, b, c = a - least, b - least, c - least

    # Every row of the adjugate lies along the eigenvector. The largest is the best conditioned.
    p, q, r = b * c - f * f, a * c - e * e, a * b - d * d
    s, t, u = e * f - d * c, d * f - b * e, d * e - a * f
    use_p, use_q = (p >= q) & (p >= r), q >= r
    rows = ((p, s, t), (s, q, u), (t, u, r))
    normals = torch.stack([torch.where(use_p, i, torch.where(use_q, j, k)) for i, j, k in rows], 1)
    length = normals.norm(dim=1, keepdim=True)
    planar = (length > 1e-3) & (sizes[:, None] >= 3)
    return torch.where(planar, normals / length, 0).float(), (least + 1).clamp(0, 1).float()
