import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("architecture", "shared_memory"), [(87, 163), (90, 227), (120, 99)], ids=lambda n: str(n)
)
def test_the_kernels_compile_and_fit(architecture, shared_memory):
    """In a process of its own, since this one has Triton's interpreter."""
    pytest.importorskip("triton", "3.3", reason="the script needs a later Triton than the kernels")
    script = Path(__file__).with_name("compile_kernels.py")
    variables = os.environ | {"TRITON_INTERPRET": "0", "PYTHONPATH": str(script.parents[2])}
    output = subprocess.check_output([sys.executable, script, str(architecture)], env=variables)
    compiled = json.loads(output)
    sources = "".join(path.read_text() for path in script.parents[2].glob("cuda_ops/*.py"))
    defined = set(re.findall(r"^def (\w+_kernel)\(", sources, re.MULTILINE))
    assert defined and {kernel["name"].split()[0] for kernel in compiled} == defined
    for kernel in compiled:
        assert kernel["bytes"] > 0 and kernel["shared"] <= shared_memory * 1024, kernel
        assert kernel["tensor cores"] == kernel["name"].startswith(("convolve", "weight")), kernel
