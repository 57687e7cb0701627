"""Reports as single HTML files. The templates escape all text."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.basics.palette import class_colours
from ipca_ros.evaluation.metrics import Metrics

_CURVES = {0.25: "#999999", 0.5: "#0072b2", 0.75: "#d55e00"}


def _write(path: Path, template: str, **values: Any) -> None:
    pages = Environment(
        loader=PackageLoader("ipca_ros.evaluation"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["base64"] = lambda data: b64encode(data).decode()
    pages.filters["colour"] = lambda name: "#" + class_colours([name]).tobytes().hex()
    write_atomically(path, pages.get_template(template).render(values).encode(errors="replace"))


def _curves(metrics: Metrics, name: str) -> list[tuple[str, str]]:
    """A colour and an SVG's points for each threshold, in a square of 100."""
    lines = []
    for threshold, colour in _CURVES.items():
        recall, precision = metrics.objects.curve(name, threshold)
        step = 1 + len(recall) // 300
        points = zip(
            [*recall[::step], recall[-1]], [*precision[::step], precision[-1]], strict=True
        )
        lines.append((colour, " ".join(f"{100 * r:.1f},{100 - 100 * p:.1f}" for r, p in points)))
    return lines


def write_rooms_report(
    path: Path, about: Mapping[str, object], total: Metrics,
    rooms: Sequence[tuple[str, Metrics, Mapping[str, bytes]]],
) -> None:  # fmt: skip
    """Each room is its name, its metrics and its views."""
    figures, true = total.figures(), list(total.ious())
    given = [*true, *sorted({name for _, name in total.confusion} - {*true})]
    counts = {name: [total.confusion[name, other] for other in given] for name in true}
    listed = [(name, metrics.means(), views) for name, metrics, views in rooms]
    _write(
        path,
        "rooms.html",
        about=about,
        figures=figures,
        thresholds=_CURVES,
        curves={name: _curves(total, name) for name in figures["classes"]},
        given=given,
        confusion={name: [n / sum(row) for n in row] for name, row in counts.items()},
        rooms=sorted(listed, key=lambda room: room[1].get("ap50", 101)),
    )


def write_replay_report(path: Path, about: Mapping[str, object], figures: dict[str, Any]) -> None:
    maps = figures["maps"]
    panels = {
        "Accuracy on what is mapped, %": {"ap": "AP", "ap50": "AP50", "ap25": "AP25"},
        "Overlap, %": {"coverage": "of the reference is mapped", "fit": "of the map is on it"},
        "Count": {
            "objects": "objects",
            "matched": "matched",
            "id_switches": "id switches so far",
            "blinks": "blinks so far",
            "class_changes": "changes of class so far",
        },
        "Latency, s": {"seconds": "from the message to the objects"},
    }
    figure = Figure((11, 6.5), layout="constrained")
    for axes, (title, series) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        for key, name in series.items():
            values = [each.get(key, float("nan")) for each in maps]
            axes.plot([each["time"] for each in maps], values, ".-", label=name)
        axes.set(title=title, xlabel="Seconds since the first cloud")
        axes.set_ylim(0, 102 if "%" in title else 1.1 * axes.get_ylim()[1])
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=130, metadata={"Software": None})
    _write(path, "replay.html", about=about, figures=figures, plot=buffer.getvalue())
