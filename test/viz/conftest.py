import json
import threading

import pytest

from ipca_ros.io.files import write_labelled_cloud, write_objects
from ipca_ros.viz.server import Server


@pytest.fixture
def saved(tmp_path, result):
    """A result's JSON file, beside its points."""
    write_labelled_cloud(tmp_path / "map.ply", result)
    write_objects(tmp_path / "map.json", result)
    return tmp_path / "map.json"


@pytest.fixture
def rewrite(saved):
    """Replaces top-level fields of the result's JSON."""
    return lambda **fields: saved.write_text(json.dumps(json.loads(saved.read_text()) | fields))


@pytest.fixture
def server(saved):
    with Server(saved) as serving:
        threading.Thread(target=serving.serve_forever, args=[0.01]).start()
        yield serving
        serving.shutdown()
