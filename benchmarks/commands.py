"""The `ipca` command, as whole processes. "One more" is the cost of a further input."""

import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import command, matrix_product, ms, table
from harness.maps import Maps


def _growth(arguments: Callable[[int], list[object]], many: int) -> tuple[float, float, float]:
    """Seconds for one input, seconds for each further one, and peak GiB."""

    def run(count: int) -> tuple[float, float]:
        return command(sys.executable, "-m", "ipca_ros", *arguments(count))

    one = sorted(run(1)[0] for _ in range(3))[1]
    seconds, peak = run(many)
    return one, (seconds - one) / (many - 1), peak


def _copies(file: Path, count: int, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}{file.suffix}").symlink_to(file.resolve())
    return folder


def _rows(maps: Maps) -> Iterator[list[str]]:
    out, inputs = maps.folder / "out", maps.folder / "in"
    commands: dict[str, tuple[Callable[[int], list[object]], int]] = {}
    for name, file in maps.files.items():
        many = 5 if len(maps.clouds[name]) > 1e6 else 25
        commands[f"`ipca segment`, {name}"] = (
            lambda count, file=file: ["segment", *[file] * count, "-o", out, "--device", "cpu"],
            many,
        )
        if name in maps.rooms:
            commands[f"`ipca evaluate`, {name}"] = (
                lambda n, file=file: ["evaluate", _copies(file, n, inputs), "--device", "cpu"],
                many,
            )
    for spacing in (0.05, 0.02, 0.015):
        options = ["--seed", maps.seed, "--spacing", spacing, "-o", out]
        commands[f"`ipca synth`, {100 * spacing:g} cm"] = (
            lambda count, options=options: ["synth", "--rooms", count, *options],
            25,
        )
    for name in sorted(commands, key=lambda name: name.split()[1]):
        one, more, peak = _growth(*commands[name])
        product = matrix_product()
        yield [name, f"{one:.1f}", ms(more), f"{more / product:.1f}", f"{peak:.2f}"]


def run(maps: Maps) -> None:
    headings = ["Command", "One input, s", "One more, ms", "In matrix products", "Peak GiB"]
    table("Commands", headings, _rows(maps))
