"""A model as one safetensors file, with its format, architecture, classes and preparation."""

import dataclasses
import json
import zlib
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.errors import InputError, blaming
from ipca_ros.method.architecture import ModelConfig
from ipca_ros.method.model.ipca import IPCA

FORMAT = 2
_READABLE = ("1", "2")  # Format 2 adds settings, whose defaults are format 1's behaviour.
SHIPPED = Path(__file__).parents[2] / "weights" / "default.safetensors"


class _Uninitialised(TorchFunctionMode):
    """Skips the first weights, whose random draws on the meta device import a second of Python."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__module__", "") == "torch.nn.init":
            return kwargs["tensor"]
        return func(*args, **kwargs or {})


def _checksum(tensors: dict[str, Tensor], config: str) -> str:
    """safetensors checks its header only, and would take damaged numbers."""
    total = zlib.crc32(config.encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, total)
    return f"{total:08x}"


def check_tensors(tensors: dict[str, Tensor], expected: dict[str, Tensor]) -> None:
    """Refuses any difference in names or shapes."""
    if odd := sorted(expected.keys() ^ tensors.keys()):
        raise InputError(
            f"the model {'lacks' if odd[0] in expected else 'has an unknown'} tensor {odd[0]}"
        )
    for name, tensor in tensors.items():
        if tensor.shape != expected[name].shape:
            raise InputError(f"{name} is {list(tensor.shape)}, not {list(expected[name].shape)}")
        if not tensor.isfinite().all():
            raise InputError(f"{name} holds values that are not finite")


def save_model(model: IPCA, path: Path, exact: bool = False) -> None:
    """Unless `exact`, matrices are stored in half precision, which halves the file."""
    tensors = {
        name: (tensor.half() if tensor.dim() > 1 and not exact else tensor).cpu().contiguous()
        for name, tensor in model.state_dict().items()
    }
    config = json.dumps(dataclasses.asdict(model.config))
    metadata = {"ipca_format": str(FORMAT), "config": config, "crc32": _checksum(tensors, config)}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def load_model(path: Path = SHIPPED) -> IPCA:
    """On the CPU, ready for inference. Any mismatch is refused; nothing is loaded in part."""
    with blaming(path):
        path.open("rb").close()  # names a missing or unreadable file better than safetensors does
        try:
            with safetensors.safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except safetensors.SafetensorError as error:
            raise InputError(
                f"the model is damaged, or is no safetensors file ({error}). A public "
                "checkpoint needs `ipca import` first"
            ) from error
        if "ipca_format" not in metadata:
            raise InputError("not an ipca_ros model: the file has no ipca_format")
        if metadata["ipca_format"] not in _READABLE:
            found = metadata["ipca_format"]
            raise InputError(
                f"the model has format {found}, and this ipca_ros reads up to {FORMAT}: upgrade it"
            )
        if metadata.get("crc32") != _checksum(tensors, metadata.get("config", "")):
            raise InputError("the model is damaged: its contents do not match its checksum")
        with torch.device("meta"), _Uninitialised():
            model = IPCA(ModelConfig().updated(json.loads(metadata["config"])))
        expected = model.state_dict()
        check_tensors(tensors, expected)
    model.load_state_dict(
        {k: v.to(expected[k].dtype, copy=True) for k, v in tensors.items()}, assign=True
    )
    return model.eval()
