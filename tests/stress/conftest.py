import inspect
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import dtcore


@pytest.fixture
def in_child(tmp_path):
    """Call a function that imports what it needs in a new interpreter, in a temporary folder."""

    def run(function, *arguments, **variables):
        code = f"{textwrap.dedent(inspect.getsource(function))}\n{function.__name__}(*{arguments!r})"
        path = os.pathsep.join(str(Path(file).parent.parent) for file in (dtcore.__file__, __file__))
        environment = os.environ | {"PYTHONPATH": path, **variables}
        command = [sys.executable, "-X", "faulthandler", "-c", code]
        child = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
        assert child.returncode == 0, child.stdout + child.stderr

    return run
