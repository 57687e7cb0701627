"""The U-Nets' grids and convolutions on spconv, or on a library with its interface."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from ipca_ros.errors import InputError
from ipca_ros.ops.grid import Convolution
from ipca_ros.ops.keys import group_of, unpack
from ipca_ros.ops.norm import Norm, norm_relu

_COARSEST = 128  # cells; spconv's grid starts and ends on it, so that every level's cells are ours


@contextmanager
def _one_thread() -> Iterator[None]:
    """spconv 2.3.8 gives wrong sums on more than one CPU thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class SpconvGrids:
    """Makes grids for one model, for inference. It keeps a copy of the weights that it is shown."""

    def __init__(self, device: torch.device, package: str = "spconv") -> None:
        wheel = "spconv" if device.type == "cpu" else "spconv-cu118"
        advice = f"engine spconv on {device} needs another package: pip install {wheel}"
        # Each of spconv's layers calls a function of torch's that logs its own deprecation.
        logging.getLogger("torch.fx._symbolic_trace").setLevel(logging.ERROR)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of deprecations within spconv
                self.library = import_module(f"{package}.pytorch")
        except ImportError as error:
            raise InputError(f"{advice} ({error})") from error
        if device.type != "cpu" and getattr(self.library.ops, "CPU_ONLY_BUILD", False):
            raise InputError(advice)
        self._layers: dict[int, Any] = {}

    def __call__(self, keys: Tensor) -> "_Grid":
        cells, group = unpack(keys), group_of(keys)
        cells -= cells.amin(0) // _COARSEST * _COARSEST
        shape = ((cells.amax(0) // _COARSEST + 1) * _COARSEST).tolist()
        indices = torch.cat([group[:, None], cells], 1).int()
        empty = self.library.SparseConvTensor(indices.float(), indices, shape, int(group[-1]) + 1)
        return _Grid(self, 0, empty)

    def layer(self, kind: str, weight: Tensor, key: str) -> Any:
        """spconv's module for a [K, I, O] weight. Modules of one `key` share their index pairs."""
        if weight.data_ptr() not in self._layers:
            offsets, inputs, outputs = weight.shape
            side = round(offsets ** (1 / 3))
            options = {"stride": 2} if kind == "SparseConv3d" else {}
            layer = getattr(self.library, kind)(
                inputs, outputs, side, bias=False, indice_key=key, **options
            )
            kernel = weight.permute(2, 0, 1).reshape(outputs, side, side, side, inputs)
            layer.weight = torch.nn.Parameter(kernel.contiguous(), requires_grad=False)
            self._layers[weight.data_ptr()] = layer.eval()
        return self._layers[weight.data_ptr()]


@dataclass(eq=False)
class _Grid:
    engine: SpconvGrids
    level: int
    # spconv's tensor, which carries the cells and the index pairs. The step down gives the first.
    last: Any = None

    @property
    def pointwise(self) -> Convolution:
        return lambda x, weight, norm, add: x @ weight[0]

    @property
    def submanifold(self) -> Convolution:
        return partial(self._convolve, "SubMConv3d", f"{self.level} level", self)

    @cached_property
    def coarser(self) -> tuple["_Grid", Convolution, Convolution]:
        coarse, key = _Grid(self.engine, self.level + 1), f"{self.level} step"
        down = partial(self._convolve, "SparseConv3d", key, coarse)
        return coarse, down, partial(coarse._convolve, "SparseInverseConv3d", key, self)

    def _convolve(
        self, kind: str, key: str, target: "_Grid",
        x: Tensor, weight: Tensor, norm: Norm | None, add: Tensor | None,
    ) -> Tensor:  # fmt: skip
        given = self.last.replace_feature(norm_relu(x, norm) if norm else x)
        if kind == "SparseConv3d":  # it cannot reuse a step down, so all below is made again
            given.indice_dict = {k: pairs for k, pairs in given.indice_dict.items() if k < key}
        with _one_thread():
            target.last = self.engine.layer(kind, weight, key)(given)
        return target.last.features if add is None else target.last.features + add
