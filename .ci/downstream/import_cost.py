"""Fail if `import dtcore`, NumPy included, takes over twice the CPU time of `import numpy`."""

import os
import subprocess
import sys


def cost(module: str) -> float:
    code = f"import time; start = time.thread_time(); import {module}; print(time.thread_time() - start)"
    return float(subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONSAFEPATH": "1"}))


# The least of several turns is the one that other work disturbed least.
numpy, dtcore = map(min, zip(*((cost("numpy"), cost("dtcore")) for _ in range(15)), strict=True))
print(f"import dtcore takes {dtcore / numpy:.2f} times as long as import numpy")
sys.exit(dtcore > 2 * numpy)
