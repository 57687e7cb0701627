import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("architecture", "shared_memory"), [(87, 163), (90, 227), (120, 99)], ids=lambda n: str(n)
)
def test_the_kernels_compile_and_fit(architecture, shared_memory):
    """In a process of its own, since this one has Triton's interpreter."""
    pytest.importorskip("triton")
    script = Path(__file__).with_name("compile_kernels.py")
    variables = os.environ | {"TRITON_INTERPRET": "0", "PYTHONPATH": str(script.parents[2])}
    output = subprocess.check_output([sys.executable, script, str(architecture)], env=variables)
    for kernel in json.loads(output):
        assert kernel["bytes"] > 0 and kernel["shared"] <= shared_memory * 1024, kernel
        assert kernel["tensor cores"] == ("*fp" in kernel["name"]), kernel
