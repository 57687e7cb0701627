import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ipca_ros import Cloud
from ipca_ros.method.architecture import PRESETS
from ipca_ros.ops.segments import plurality

TINY_NETWORK = {"widths": [16, 16], "blocks": [0, 1], "context_width": 16, "criterion_widths": [16]}
TINY = PRESETS["default"].updated({"network": TINY_NETWORK})


def same_partition(a, b):
    """Whether two labellings group the points alike, whatever their numbers."""
    a, b = np.asarray(a).tolist(), np.asarray(b).tolist()
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def patch(x, y, z, step=0.025):
    """Points on an axis-aligned rectangle. Each argument is a number or a range."""
    axes = [np.arange(*each, step) if isinstance(each, tuple) else [each] for each in (x, y, z)]
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, 3).astype(np.float32)


def office_chairs_found(scans, xyz, instance, chair_ids):
    """How many of the office's chairs have a chair of their own within 30 cm."""
    listed = json.loads((scans / "office.objects.json").read_text())["objects"]
    wanted = np.array([each["centroid"] for each in listed if each["label"] == "chair"])
    found = np.array([xyz[instance == number].mean(0) for number in chair_ids]).reshape(-1, 3)
    distances = np.linalg.norm(found[:, None] - wanted, axis=2)
    return len(set(distances.argmin(1)[distances.min(1) < 0.3]))


def torchrun(*arguments):
    """Two workers on loopback."""
    launcher = "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port"
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, *launcher.split(), *map(str, (port, *arguments))]
    return subprocess.run(command, env=importable(), capture_output=True, text=True, timeout=240)


def importable():
    """The environment in which another process imports this source."""
    tests = Path(__file__).parent
    paths = [str(tests.parent), str(tests), os.environ.get("PYTHONPATH", "")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def assert_same_objects(instance, found, result):
    assert sorted(each.label for each in found.objects) == sorted(
        each.label for each in result.objects
    )
    assert (instance == result.instance).mean() > 0.995


def subset(cloud, rows):
    return Cloud(cloud.xyz[rows], None if cloud.rgb is None else cloud.rgb[rows])


def joined(*clouds):
    return Cloud(np.vstack([each.xyz for each in clouds]), np.vstack([each.rgb for each in clouds]))


def moved(cloud, shift=(0, 0, 0), axes="z", degrees=0):
    turned = Rotation.from_euler(axes, degrees, degrees=True).apply(cloud.xyz)
    return Cloud((turned + shift).astype(np.float32), cloud.rgb)


def true_classes(batch):
    """[P, classes] probabilities that are sure of each part's commonest label."""
    label, _ = plurality(batch.scene.part, batch.label, batch.scene.parts)
    return torch.nn.functional.one_hot(label, len(TINY.classes)).float()
