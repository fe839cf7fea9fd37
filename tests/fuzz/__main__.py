"""Run a fuzzer under atheris: `python -m fuzz csv -runs=2000`. Further arguments go to libFuzzer.

An input that fails is left in the current folder as crash-*; give that file as an argument to repeat it.
"""

import os
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import atheris

MODULES = {"model_bytes": "model_files", "model_contents": "model_files", "fit": "learners"}


def main(name, *arguments):
    targets = import_module(f"fuzz.{MODULES.get(name, 'data_files')}")
    warnings.simplefilter("ignore")
    unraisable = []
    sys.unraisablehook = unraisable.append  # This is how a bounds check fails in a kernel that cannot raise.

    def check(data):
        target(data)
        assert not unraisable, unraisable[0]

    target, home = getattr(targets, name), Path.cwd()
    inputs = [argument if argument[0] == "-" else str(home / argument) for argument in arguments]
    os.chdir(tempfile.mkdtemp(prefix="dtcore-fuzz-"))  # libFuzzer never returns, so the caller's TMPDIR cleans up.
    Path("corpus").mkdir()
    for number, seed in enumerate(targets.seeds()[target]):
        Path("corpus", str(number)).write_bytes(seed)
    if all(argument[0] == "-" for argument in arguments):
        inputs.append("corpus")
    limits = ["-timeout=180", "-malloc_limit_mb=1024", "-rss_limit_mb=4096"]
    atheris.Setup([name, "-seed=1", "-reload=0", "-verbosity=0", f"-artifact_prefix={home}/", *limits, *inputs], check)
    atheris.Fuzz()


with atheris.instrument_imports(include=["dtcore"]):  # Some modules are imported only on first use.
    main(*sys.argv[1:])
