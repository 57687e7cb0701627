import pytest
import safetensors
import safetensors.torch
import torch
from helpers import TINY

from ipca_ros import InputError
from ipca_ros.method.model.file import load_model, save_model
from ipca_ros.method.model.ipca import IPCA


@pytest.fixture
def path(tmp_path):
    save_model(IPCA(TINY), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_model_comes_back_with_its_configuration(path):
    model = IPCA(TINY.updated({"classes": ["floor", "Wägelchen"], "voxel": 0.03}))
    save_model(model, path)
    loaded = load_model(path)
    assert loaded.config == model.config
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: b"version https://git-lfs\n",
        lambda data: data[:-50] + bytes([data[-50] ^ 1]) + data[-49:],
        lambda data: data.replace(b"0.05", b"0.06"),
    ],
    ids=["empty", "cut short", "text", "a bit flipped", "a setting changed"],
)
def test_damage_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"model\.safetensors: the model is damaged"):
        load_model(path)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: delattr(model, "can"), "lacks tensor can"),
        (lambda model: model.register_buffer("extra", torch.ones(1)), "unknown tensor extra"),
        (
            lambda model: setattr(model, "config", TINY.updated({"classes": ["a"]})),
            rf"is \[{len(TINY.classes)}\], not \[1\]",
        ),
        (lambda model: model.class_radius.fill_(torch.nan), "not finite"),
    ],
)
def test_a_mismatch_is_refused(path, spoil, cause):
    model = IPCA(TINY)
    spoil(model)
    save_model(model, path)
    with pytest.raises(InputError, match=cause):
        load_model(path)


@pytest.mark.parametrize(
    ("metadata", "cause"), [({"ipca_format": "3"}, "has format 3"), (None, "not an ipca_ros model")]
)
def test_another_format_is_refused(path, metadata, cause):
    safetensors.torch.save_file({"weight": torch.ones(1)}, path, metadata)
    with pytest.raises(InputError, match=cause):
        load_model(path)
