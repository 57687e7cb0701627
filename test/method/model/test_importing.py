"""The checkpoints are made here, with the keys and shapes of the public ones and random values."""

import os

import pytest
import torch
from torch.nn.functional import batch_norm, conv3d, conv_transpose3d, leaky_relu, linear

from ipca_ros import Cloud, InputError, Segmenter
from ipca_ros.basics.classes import SCANNET
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.io.rooms import write_room
from ipca_ros.method.model.file import load_model, save_model
from ipca_ros.method.model.importing import import_checkpoint
from ipca_ros.method.model.released import scattered_samples
from ipca_ros.method.scene import Scene
from ipca_ros.ops.grid import SparseGrid
from ipca_ros.ops.keys import pack
from ipca_ros.synth.rooms import generate_room
from ipca_ros.training.recipe import read_stages
from ipca_ros.training.run import Run

pytestmark = pytest.mark.skipif(torch.__version__ < "2.6", reason="importing needs torch 2.6")

W = 8


class Weights(dict):
    """Draws each tensor when it is first used, so a forward pass writes the checkpoint."""

    def __call__(self, name, *shape):
        return self.setdefault(
            name, torch.randn(shape) / max(torch.Size(shape).numel() / W, 4) ** 0.5
        )

    def norm(self, x, name, leak=0.0):
        mean, bias = (self(f"{name}.{key}", x.shape[1]) for key in ("running_mean", "bias"))
        variance, gain = (
            self.setdefault(f"{name}.{key}", 0.5 + torch.rand(x.shape[1]))
            for key in ("running_var", "weight")
        )
        self[f"{name}.num_batches_tracked"] = torch.tensor(5)
        return leaky_relu(batch_norm(x, mean, variance, gain, bias, eps=1e-4), leak)

    def linear(self, x, name, outputs, bias=True):
        weight = self(f"{name}.weight", outputs, x.shape[-1])
        return linear(x, weight, self(f"{name}.bias", outputs) if bias else None)

    def kernel(self, name, side, x, outputs):
        return self(f"{name}.weight", side, side, side, x.shape[1], outputs).permute(4, 3, 0, 1, 2)

    def step(self, x, name, place, side, outputs):
        """On a full grid, where a sparse convolution is a dense one."""
        x, kernel = (
            self.norm(x, f"{name}.{place}"),
            self.kernel(f"{name}.{place + 2}", side, x, outputs),
        )
        if name.endswith("deconv"):
            return conv_transpose3d(x, kernel.transpose(0, 1), stride=2)
        return conv3d(x, kernel, stride=4 - side, padding=side - 2)

    def blocks(self, x, name, width):
        for block in (f"{name}.block0", f"{name}.block1"):
            branch = self.step(x, f"{block}.conv_branch", 0, 3, width)
            if x.shape[1] != width:
                x = conv3d(x, self.kernel(f"{block}.i_branch.0", 1, x, width))
            x = x + self.step(branch, f"{block}.conv_branch", 3, 3, width)
        return x

    def unet(self, x, name, output, leak):
        x = self.blocks(x, f"{name}.blocks", W)
        deep = self.blocks(self.step(x, f"{name}.conv", 0, 2, 2 * W), f"{name}.u.blocks", 2 * W)
        x = torch.cat([x, self.step(deep, f"{name}.deconv", 0, 2, W)], 1)
        return (
            self.norm(self.blocks(x, f"{name}.blocks_tail", W), f"{output}.0", leak)[0].flatten(1).T
        )

    def backbone(self, x, leak, offsets):
        x = conv3d(x, self.kernel("input_conv.0", 3, x, W), padding=1)
        features = self.unet(x, "unet", "output_layer", leak)
        hidden = self.norm(self.linear(features, offsets[0], W), offsets[1], leak)
        return features, self.linear(hidden, offsets[2], 3)

    def context(self, features, scene):
        voxels = scattered_samples(scene.part, 128)
        local = scene.xyz[voxels] - scene.xyz[voxels].mean(1, keepdim=True)
        relative = local[:, None] - local[:, :, None]
        near = relative.norm(dim=3) < 0.4
        given = torch.cat([scene.position[voxels], features[voxels]], 2)[:, None]
        x = torch.cat([relative, given.expand(-1, 128, -1, -1)], 3)
        for layer in (1, 2):
            name = f"segment_layer.sa{layer}.mlps.0.layer0.conv"
            weight = self(f"{name}.weight", W, x.shape[-1], 1, 1)[..., 0, 0]
            x = linear(x, weight, self(f"{name}.bias", W)).relu()
            if layer == 1:
                x = torch.cat([local, (x * (near & (near.cumsum(2) <= 32))[..., None]).amax(2)], 2)
        x, adjacent = x.amax(1), torch.eye(len(x))
        adjacent[tuple(scene.part_edges)] = 1
        for name in ("segsem_layer.conv1", "segsem_layer.conv2"):
            heard = (adjacent[..., None] * self.linear(x, f"{name}.fc_pool", W).relu()).amax(1)
            x = self.linear(x, f"{name}.fc_self", W) + self.linear(heard, f"{name}.fc_neigh", W)
            x = leaky_relu(x, 0.01) if name.endswith("1") else x
        return self.linear(x, "segsem_layer.score_layer", 20)


CELLS = torch.cartesian_prod(*map(torch.arange, (8, 6, 4)))
OLD_OFFSETS = "offset.0", "offset.1", "offset_linear"
NEW_OFFSETS = "offset_linear.0", "offset_linear.1", "offset_linear.3"


def dense(rows):
    return rows.T.reshape(1, -1, 8, 6, 4)


@pytest.fixture
def scene():
    xyz, edges = 0.09 * CELLS + 0.01 * torch.rand(len(CELLS), 3), torch.tensor([[0, 1], [1, 0]])
    part = (CELLS[:, 0] - 4).clamp(min=0)
    return Scene(
        pack(CELLS), xyz, xyz - 1, torch.randn(len(xyz), 6), part, edges, int(part.max()) + 1
    )


@pytest.fixture
def full(scene):
    """The authors' full model, and its outputs."""
    weights = Weights()
    features, offsets = weights.backbone(dense(scene.inputs), 0.01, OLD_OFFSETS)
    outputs = {"features": features, "offsets": offsets, "parts": weights.context(features, scene)}
    weights.linear(features, "linear", 20)
    for name, width in (("obj", 20), ("score", 1)):
        pooled = weights.unet(dense(features), f"{name}_unet", f"{name}_outputlayer", 0.01).amax(0)
        outputs[name] = weights.linear(pooled, f"{name}_linear", width)
    return dict(weights), outputs


def imported(tmp_path, checkpoint):
    torch.save(checkpoint, tmp_path / "their.pth")
    model, source = import_checkpoint(tmp_path / "their.pth")
    save_model(model, tmp_path / "model", exact=True)
    return load_model(tmp_path / "model"), source


@pytest.mark.parametrize("bias", ["in both maps", "bias", "fc_self.bias"])
@torch.no_grad()
def test_the_full_model_gives_the_outputs_of_its_layers(tmp_path, scene, full, bias):
    weights, expected = full
    for name in ("segsem_layer.conv1", "segsem_layer.conv2") if " " not in bias else ():
        total = weights.pop(f"{name}.fc_self.bias") + weights.pop(f"{name}.fc_neigh.bias")
        weights[f"{name}.{bias}"] = total
    model, source = imported(tmp_path, {f"module.{name}": each for name, each in weights.items()})
    assert (source, model.config.classes) == ("IPCA", SCANNET)
    grid = SparseGrid(scene.keys)
    features = model.backbone(scene.inputs, grid)
    found = {
        "features": features,
        "offsets": model.offsets(features),
        "parts": model.can(model.ipn(features, scene), scene.part_edges),
        "obj": model.scn.head(model.scn.unet(features, grid).amax(0)),
        "score": model.iou_net.head(model.iou_net.unet(features, grid).amax(0)),
    }
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_full_model_segments_a_map(tmp_path, full):
    weights, _ = full
    weights["segsem_layer.score_layer.bias"][4] = 1e4  # everything is a chair
    weights["offset_linear.weight"].zero_()
    imported(tmp_path, weights)
    cloud = generate_room(0, kind="bathroom", sensor="handheld", spacing=0.02).cloud
    result = Segmenter.load(tmp_path / "model", "cpu", min_score=0, up="z")(Cloud(cloud.xyz))
    assert result.objects and all(each.points >= 10 for each in result.objects)


def in_spconv2(weight, softgroup):
    turned = weight.permute(4, 0, 1, 2, 3)
    return turned if softgroup or len(weight) > 1 else weight.reshape(turned.shape)


@pytest.mark.parametrize(
    ("source", "mark", "offsets", "spconv2"),
    [
        ("PointGroup", "linear", OLD_OFFSETS, False),
        ("PointGroup", "linear", OLD_OFFSETS, True),
        ("HAIS", "intra_ins_unet", NEW_OFFSETS, False),
        ("SoftGroup", "semantic_linear", NEW_OFFSETS, True),
    ],
)
def test_a_backbone_starts_training_and_cannot_segment(
    tmp_path, scene, source, mark, offsets, spconv2
):
    weights = Weights({f"{mark}.weight": torch.ones(1)})
    expected = weights.backbone(dense(scene.inputs), 0, offsets)
    weights = {
        name: in_spconv2(each, source == "SoftGroup") if spconv2 and each.dim() == 5 else each
        for name, each in weights.items()
    }
    model, found = imported(tmp_path, weights if mark == "linear" else {"net": weights, "epoch": 3})
    assert found == source
    with pytest.raises(InputError, match="only a backbone"):
        Segmenter.load(tmp_path / "model")

    write_room(tmp_path / "room.ply", generate_room(0, kind="bathroom", spacing=0.06))
    stages = read_stages(None, True, {"steps": 1, "batch": 1, "frozen": ["backbone", "offsets"]})
    stages[0].model.update(network={"part_samples": 4, "part_centres": 2, "part_neighbours": 2})
    list(Run(stages, find_rooms(tmp_path), [], tmp_path / "trained", tmp_path / "model")())
    for each, error in ((model, 1e-4), (Segmenter.load(tmp_path / "trained", "cpu").model, 2e-2)):
        features = each.backbone(scene.inputs, SparseGrid(scene.keys))
        outputs = features, each.offsets(features)
        torch.testing.assert_close(outputs, expected, atol=error, rtol=error)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("obj_unet.deconv.2.weight", None, r"lacks tensor obj_unet\.deconv\.2\.weight"),
        ("unet.extra", torch.ones(1), r"unknown tensor unet\.extra"),
        ("mask_linear.weight", torch.ones(1), "unknown tensor mask_linear"),
        ("score_linear.weight", torch.ones(1, 1), r"is \[1, 1\], not \[1, 8\]"),
        ("score_linear.bias", torch.tensor([torch.nan]), "not finite"),
        ("obj_linear.bias", torch.ones(13), "has 13 classes"),
        ("input_conv.0.weight", torch.ones(3, 3, 3, 9, W), "six channels"),
    ],
)
def test_a_mismatch_is_refused(tmp_path, full, name, value, cause):
    weights = {key: each for key, each in (full[0] | {name: value}).items() if each is not None}
    with pytest.raises(InputError, match=cause):
        imported(tmp_path, weights)
    assert not (tmp_path / "model").exists()


def test_code_in_a_checkpoint_never_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match="could run code"):
        imported(tmp_path, {"net": Trap()})
    assert not (tmp_path / "ran").exists()
