"""`ipca view`."""

import contextlib
import os
import socket
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

_LOOPBACK = "127.0.0.1"


def view(
    result: Annotated[
        Path,
        typer.Argument(help="A result's .ply or .json, a labelled room, or an object map's .npz."),
    ],
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 lets other computers in.")
    ] = _LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, if there is a display.")] = True,
) -> None:
    """Look at a result or a saved object map in a browser. The page follows the file."""
    from ipca_ros.viz.server import Server

    with Server(result, host, port) as server, contextlib.suppress(KeyboardInterrupt):
        typer.echo(f"Open {server.url}")
        if host == _LOOPBACK:
            tunnel = f"{server.port}:{host}:{server.port} {socket.gethostname()}"
            typer.echo(f"From another computer, first run there: ssh -N -L {tunnel}")
        typer.echo("Ctrl-C stops the viewer.")
        # With no display, a text browser would take over the terminal.
        has_display = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
        if browser and has_display:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
