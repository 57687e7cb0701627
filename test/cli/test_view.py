import pytest

from ipca_ros.viz.server import Server


@pytest.fixture
def served(monkeypatch):
    """The addresses that were listened on. Each server is stopped at once, as by Ctrl-C."""
    addresses = []

    def interrupted(server):
        addresses.append(server.socket.getsockname())
        raise KeyboardInterrupt

    monkeypatch.setattr(Server, "serve_forever", interrupted)
    return addresses


def test_it_listens_on_loopback_and_says_how_a_laptop_gets_there(ipca, served):
    status, output, _ = ipca("view map.ply --no-browser")
    [(host, port)] = served
    assert status == 0 and host == "127.0.0.1"
    assert f"Open http://127.0.0.1:{port}/" in output and f"-L {port}:127.0.0.1:{port}" in output


@pytest.mark.parametrize("name", ["none.ply", "none.npz", "."])
def test_a_bad_file_is_named_before_anything_listens(ipca, served, name):
    status, _, errors = ipca("view --no-browser", name)
    assert status == 1 and f"{name}: " in errors and not served
