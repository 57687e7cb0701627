"""Public checkpoints as our models: IPCA's whole, and PointGroup's, HAIS's and SoftGroup's in part.

Each of our tensors is fetched from the file by name, and what is left over must be a head that is
known not to be wanted. So a missing, unknown or misshapen tensor is refused.
"""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from ipca_ros.basics.classes import RIO27, SCANNET
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.method.architecture import PRESETS, ModelConfig
from ipca_ros.method.model.file import check_tensors
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.model.unet import NormReLU, SparseConv

# A module that tells whose checkpoint it is. The first that is there counts.
_MARKS = {
    "obj_unet": "IPCA",
    "segsem_layer": "an early stage of IPCA",
    "intra_ins_unet": "HAIS",
    "semantic_linear": "SoftGroup",
    "linear": "PointGroup",
}
_BACKBONE = {"input_conv", "unet", "output_layer", "offset", "offset_linear"}
_RELEASED = {
    "network": {"layers": "released", "part_samples": 128},
    "grouping": {"parts_join": "after", "part_share": 0.3},
}
_NORM = ("weight", "bias", "running_mean", "running_var")


def _read(path: Path) -> dict[str, Tensor]:
    if torch.__version__ < "2.6":
        raise InputError("importing needs torch 2.6 or later: older ones can run code in the file")
    with path.open("rb") as file, decoding("a PyTorch checkpoint"):
        try:
            found = torch.load(file, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise InputError(
                "not a checkpoint of plain tensors. Nothing else is read, since it could run code"
            ) from error
    found = found.get("net", found) if isinstance(found, Mapping) else None
    if not isinstance(found, Mapping) or not all(isinstance(t, Tensor) for t in found.values()):
        raise InputError("it has no state dict, either bare or under `net`")
    return {
        str(name).removeprefix("module."): tensor.float()
        for name, tensor in found.items()
        if not str(name).endswith("num_batches_tracked")
    }


class _Transfer:
    """Moves the tensors of a checkpoint into modules of ours."""

    def __init__(self, tensors: dict[str, Tensor], source: str) -> None:
        self.left, self._source = dict(tensors), source
        stem = self.peek("input_conv.0.weight")
        self._spconv1 = stem.shape[:3] == (3, 3, 3)
        if stem.dim() != 5 or (inputs := stem.shape[3 if self._spconv1 else 4]) != 6:
            raise InputError("its first layer does not take six channels, rgb and xyz")
        self.width = stem.numel() // (27 * inputs)

    def peek(self, name: str) -> Tensor:
        if name not in self.left:
            raise InputError(f"the checkpoint lacks tensor {name}")
        return self.left[name]

    def take(self, name: str, *shape: int) -> Tensor:
        check_tensors({name: self.peek(name)}, {name: torch.empty(shape, device="meta")})
        return self.left.pop(name)

    def plain(self, module: nn.Module, name: str) -> None:
        for key in _NORM if isinstance(module, NormReLU) else ("weight", "bias"):
            if (target := getattr(module, key)) is not None:
                target.copy_(self.take(f"{name}.{key}", *target.shape))

    def kernel(self, name: str, side: int, inputs: int, outputs: int) -> Tensor:
        """[side³ * inputs, outputs]."""
        cube = (side,) * 3
        if self._spconv1:
            return self.take(f"{name}.weight", *cube, inputs, outputs).flatten(0, 3)
        weight = self.take(f"{name}.weight", outputs, *cube, inputs)
        # Stock spconv 2 reads a 1x1 kernel's memory as (in, out). SoftGroup has its own layer.
        if side == 1 and self._source != "SoftGroup":
            return weight.reshape(inputs, outputs)
        return weight.flatten(1).T

    def conv(self, conv: SparseConv, name: str) -> None:
        rows, outputs = conv.weight.shape
        side = round(conv.offsets ** (1 / 3))
        conv.weight.copy_(self.kernel(name, side, rows // conv.offsets, outputs))

    def unet(self, unet: nn.Module, name: str, output: str) -> None:
        theirs = {
            "deeper": "u", "tail": "blocks_tail", "down.norm": "conv.0", "down.conv": "conv.2",
            "up.norm": "deconv.0", "up.conv": "deconv.2", "shortcut": "i_branch.0",
            "first.norm": "conv_branch.0", "first.conv": "conv_branch.2",
            "second.norm": "conv_branch.3", "second.conv": "conv_branch.5",
        }  # fmt: skip
        for key, module in unet.get_submodule("levels").named_modules():
            key = ".".join(f"block{w}" if w.isdecimal() else w for w in key.split("."))
            for ours, word in theirs.items():
                key = key.replace(ours, word)
            if isinstance(module, NormReLU):
                self.plain(module, f"{name}.{key}")
            elif isinstance(module, SparseConv):
                self.conv(module, f"{name}.{key}")
            elif isinstance(module, nn.Linear):
                sizes = module.in_features, module.out_features
                module.weight.copy_(self.kernel(f"{name}.{key}", 1, *sizes).T)
        self.plain(unet.get_submodule("output"), f"{output}.0")

    def offsets(self, offsets: nn.Sequential) -> None:
        names = ["offset.0", "offset.1", "offset_linear"]
        if "offset.0.weight" not in self.left:
            names = [f"offset_linear.{place}" for place in (0, 1, 3)]
        for module, name in zip(offsets, names, strict=True):
            self.plain(module, name)
        if f"{names[0]}.bias" in self.left:  # ours has none, so the norm that follows takes it
            offsets.get_buffer("1.running_mean").sub_(self.take(f"{names[0]}.bias", self.width))

    def pointnet(self, ipn: nn.Module) -> None:
        for ours, theirs in (("point", "sa1"), ("part", "sa2")):
            name = f"segment_layer.{theirs}.mlps.0.layer0.conv"
            weight, bias = ipn.get_submodule(ours).parameters()
            found = self.take(f"{name}.weight", *weight.shape, 1, 1)[..., 0, 0]
            if ours == "point":  # local xyz comes first there, and second here
                found = torch.cat([found[:, 3:6], found[:, :3], found[:, 6:]], 1)
            weight.copy_(found)
            bias.copy_(self.take(f"{name}.bias", len(bias)))

    def sage(self, layer: nn.Module, name: str) -> None:
        self.plain(layer.get_submodule("pool"), f"{name}.fc_pool")
        weight, bias = layer.get_submodule("mix").parameters()
        width = len(bias)
        halves = [self.take(f"{name}.{fc}.weight", width, width) for fc in ("fc_self", "fc_neigh")]
        weight.copy_(torch.cat(halves, 1))
        # Each version of DGL keeps the bias somewhere else.
        places = [f"{name}.{key}" for key in ("bias", "fc_self.bias", "fc_neigh.bias")]
        present = [key for key in places if key in self.left] or places
        bias.copy_(torch.stack([self.take(key, width) for key in present]).sum(0))


def _config(transfer: _Transfer, whole: bool) -> ModelConfig:
    def has(level: int, block: int) -> bool:
        return f"unet.{'u.' * level}blocks.block{block}.conv_branch.0.weight" in transfer.left

    levels, blocks = sum(has(n, 0) for n in range(8)), sum(has(0, n) for n in range(8))
    widths = [transfer.width * (level + 1) for level in range(max(levels, 1))]
    config = PRESETS["paper"].updated(
        {"network": {"widths": widths, "blocks": [blocks] * len(widths)}}
    )
    if not whole:
        return config.updated({"backbone_only": True})
    classes = {len(each): each for each in (SCANNET, RIO27)}
    if (found := transfer.peek("obj_linear.bias").numel()) not in classes:
        raise InputError(f"it has {found} classes, neither ScanNet's 20 nor 3RScan's 27")
    sizes = {
        "criterion_widths": [transfer.width, 2 * transfer.width],
        "context_width": transfer.peek("segsem_layer.conv1.fc_pool.bias").numel(),
    }
    return config.updated({"classes": classes[found], "network": sizes}).updated(_RELEASED)


@torch.no_grad()
def import_checkpoint(path: Path) -> tuple[IPCA, str]:
    """The model, and whose checkpoint it was."""
    with blaming(path):
        tensors = _read(path)
        modules = {name.split(".")[0] for name in tensors}
        source = next((name for mark, name in _MARKS.items() if mark in modules), "")
        if not source:
            raise InputError("not a checkpoint of IPCA, PointGroup, HAIS or SoftGroup")
        transfer = _Transfer(tensors, source)
        model = IPCA(_config(transfer, source == "IPCA"))
        assert model.backbone.stem
        transfer.conv(model.backbone.stem, "input_conv.0")
        transfer.unet(model.backbone, "unet", "output_layer")
        transfer.offsets(model.offsets)
        unwanted = modules - _BACKBONE
        if source == "IPCA":
            unwanted = {"linear"}  # the baseline's classes, which the full model ignores
            transfer.pointnet(model.get_submodule("ipn"))
            transfer.sage(model.get_submodule("can.first"), "segsem_layer.conv1")
            transfer.sage(model.get_submodule("can.second"), "segsem_layer.conv2")
            transfer.plain(model.get_submodule("can.classify"), "segsem_layer.score_layer")
            for ours, theirs in (("scn", "obj"), ("iou_net", "score")):
                unet = model.get_submodule(f"{ours}.unet")
                transfer.unet(unet, f"{theirs}_unet", f"{theirs}_outputlayer")
                transfer.plain(model.get_submodule(f"{ours}.head"), f"{theirs}_linear")
        if odd := [name for name in transfer.left if name.split(".")[0] not in unwanted]:
            raise InputError(f"the checkpoint has an unknown tensor {odd[0]}")
    return model.eval(), source
