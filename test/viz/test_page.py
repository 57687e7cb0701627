"""The page in a real browser."""

import html
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from ipca_ros.basics.palette import object_colours

NAME = "<b>Ladegerät</b> $x^2$ & <img src=x>"
FLAGS = (
    "--headless", "--no-sandbox", "--use-angle=swiftshader", "--enable-unsafe-swiftshader",
    "--window-size=1000,700", "--virtual-time-budget=3000", "--disable-dev-shm-usage",
    # The browser's own services must reach nothing.
    "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)  # fmt: skip


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_draws_the_objects_and_keeps_names_as_text(server, saved, rewrite, result):
    objects = json.loads(saved.read_text())["objects"]
    objects[0]["name"] = NAME
    outline = [[0, 0, 0], [1, 0, 0], [1, 1, 0]]
    rewrite(objects=objects, rooms=[{"id": 3, "kind": NAME, "outline": outline, "opens_into": [4]}])
    screenshot = saved.with_suffix(".png")
    outputs = f"--user-data-dir={saved.parent}/profile", f"--screenshot={screenshot}", "--dump-dom"
    page = subprocess.run(
        ["chromium", *FLAGS, *outputs, server.url], capture_output=True, encoding="utf-8",
        check=True, timeout=300, env={"PATH": os.environ["PATH"], "HOME": str(saved.parent)},
    ).stdout  # fmt: skip

    assert '<p id="fault" role="alert"></p>' in page and "<img" not in page
    assert f"{objects[0]['id']} {html.escape(NAME)} (" in page
    assert f"{html.escape(NAME)} 3, opens into 4" in page
    # Shading only darkens, so the largest object's hue fills a part of the canvas.
    pixels = np.array(Image.open(screenshot).convert("RGB"), float)[:, :600].reshape(-1, 3)
    largest = max(result.objects, key=lambda each: each.points)
    colour = object_colours(np.array([largest.id]))[0]
    hues = pixels / pixels.max(1, keepdims=True).clip(1)
    is_bright = pixels.max(1) > 0.8 * colour.max()  # Its box is darker.
    assert (is_bright & (abs(hues - colour / colour.max()).max(1) < 0.02)).sum() > 200
