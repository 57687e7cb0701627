"""`ipca doctor`. Each check returns what it found, or raises InputError with what to do."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module

import typer

from ipca_ros.cli import common
from ipca_ros.errors import InputError

_CORE = ("numpy", "scipy", "numba", "safetensors", "platformdirs")
_FORMATS = ("pypcd4", "laspy", "lazrs", "pye57", "trimesh", "rosbags", "matplotlib")
_LANGUAGE = "For queries by text: pip install '.[language]'"
_ROS_EXTRAS = {
    "launch_ros": ("launch-ros", "ros2 launch"),
    "tf2_ros": ("tf2-ros-py", "scans in a sensor's frame, and gravity_frame"),
    "nav_msgs": ("nav-msgs", "odom_topic and path_topic"),
    "vision_msgs": ("vision-msgs", "~/detections"),
}
_PIP = f"{sys.executable} -m pip install -r requirements.txt, in ipca_ros's folder"


class _Optional(InputError):
    """Something is missing that not everyone needs."""


def _imports(names: tuple[str, ...], advice: str, kind: type[InputError] = InputError) -> str:
    found = []
    for name in names:
        try:
            version = getattr(import_module(name), "__version__", None)
        except Exception as error:  # a clash of binary versions is seldom an ImportError
            raise kind(f"{name} does not import ({error}). {advice}") from error
        found.append(f"{name} {version}" if isinstance(version, str) else name)
    return ", ".join(found)


def _interpreter() -> str:
    """The node runs under the first python3 on the PATH, which need not be this one."""
    first, found = shutil.which("python3"), f"Python {platform.python_version()}, {sys.executable}"
    asked = first and subprocess.run(
        [first, "-c", "import sys; print(sys.prefix)"], capture_output=True, text=True
    )
    if "AMENT_PREFIX_PATH" in os.environ and (not asked or asked.stdout.strip() != sys.prefix):
        raise InputError(
            f"{found}, but the node would run under {first}. Run: source {sys.prefix}/bin/activate"
        )
    return found


def _device(name: str) -> str:
    import torch

    from ipca_ros.basics.device import choose_device

    device, note = choose_device(name)
    if note:
        raise _Optional(note)
    if device.type == "cuda":
        return f"{device}, {torch.cuda.get_device_name(device)}"
    if name == "auto" and shutil.which("nvidia-smi"):
        raise _Optional(
            f"cpu. There is an NVIDIA driver, but torch {torch.__version__} finds no GPU: if there "
            "is one, install the CUDA build of torch that suits the driver"
        )
    return f"cpu, {torch.get_num_threads()} threads"


def _model(path: str | None) -> str:
    config = common.load_segmenter(None, model=path, device="cpu").model.config
    return f"{path or 'the shipped one'}, {len(config.classes)} classes"


def _kernels(device: str) -> str:
    from ipca_ros.segmenter import Segmenter, compile_kernels
    from ipca_ros.synth.rooms import generate_room

    compile_kernels()
    cloud = generate_room(1_000_000, kind="living", sensor="handheld", spacing=0.04).cloud
    segmenter = Segmenter.load(device=device)
    if segmenter.engine.device.type == "cuda" and segmenter.engine.warning:
        raise InputError(segmenter.engine.warning)
    twins, found = Segmenter.load(device="cpu", engine="torch")(cloud), segmenter(cloud)
    if (same := (found.label == twins.label).mean()) < 0.98:
        raise InputError(
            f"they agree with plain torch on only {same:.0%} of a room's points. Set engine to "
            "torch, and report this with these lines"
        )
    return f"they agree with plain torch; a room takes {segmenter(cloud).seconds['total']:.2f} s"


def _cache() -> str:
    from ipca_ros.ops.compiling import cache_folder

    if folder := cache_folder():
        return f"the kernels are kept in {folder}"
    raise _Optional("the kernels cannot be kept. Set NUMBA_CACHE_DIR to a folder that is writable")


def _ros() -> str:
    if "AMENT_PREFIX_PATH" not in os.environ:
        raise _Optional(
            "none is sourced. For the node, source ROS's and the workspace's setup.bash"
        )
    _imports(("rclpy",), "Make the virtual environment from ROS's own Python: see docs/install.md")
    _imports(("ipca_ros.msg", "ipca_ros.srv"), "Run colcon build, and source install/setup.bash")
    return f"{os.environ.get('ROS_DISTRO', 'rclpy')}, with ipca_ros's messages"


def doctor(model: common.Model = None, device: common.Device = None) -> None:
    """Check the installation, and say what to do about each fault. It also compiles the kernels."""
    # Name, check, and the checks without which it would tell nothing new.
    checks: list[tuple[str, Callable[[], str], tuple[str, ...]]] = [
        ("interpreter", _interpreter, ()),
        ("torch", partial(_imports, ("torch",), f"Run {_PIP}"), ()),
        ("libraries", partial(_imports, _CORE, f"Run {_PIP}"), ()),
        ("formats", partial(_imports, _FORMATS, f"Run {_PIP}"), ()),
        ("device", partial(_device, device or "auto"), ("torch",)),
        ("model", partial(_model, model), ("torch", "libraries")),
        ("kernels", partial(_kernels, device or "auto"), ("torch", "libraries", "device")),
        ("cache", _cache, ("libraries",)),
        ("language", partial(_imports, ("transformers",), _LANGUAGE, _Optional), ("torch",)),
        ("ROS", _ros, ()),
    ]
    for name, (package, use) in _ROS_EXTRAS.items():
        advice = f"For {use}: apt install ros-$ROS_DISTRO-{package}"
        checks.append((name, partial(_imports, (name,), advice, _Optional), ("ROS",)))

    verdicts: dict[str, str] = {}
    for name, check, needs in checks:
        if any(verdicts[n] == "FAULT" or (n == "ROS" and verdicts[n] != "ok") for n in needs):
            continue
        try:
            verdicts[name], text = "ok", check()
        except InputError as error:
            verdicts[name], text = "note" if isinstance(error, _Optional) else "FAULT", str(error)
        typer.echo(f"{verdicts[name]:6}{name:17}{text}")
    raise typer.Exit(int("FAULT" in verdicts.values()))
