"""Compile every kernel to C. Set DTCORE_ABI3=0 to build for one interpreter (profilers, free-threaded Python)."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

ABI3 = os.environ.get("DTCORE_ABI3", "1") != "0"
SHARED_UTILITIES = "dtcore.kernels._cython"
# No fused multiply-add and no -march: one wheel must grow the same tree on every machine.
FLAGS = ["/O2", "/fp:precise"] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    "auto_pickle": False,
}


def extension(name: str, source: str) -> Extension:
    return Extension(
        name,
        [source],
        include_dirs=["dtcore/kernels"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
        py_limited_api=ABI3,
        extra_compile_args=FLAGS,
    )


sources = sorted(Path("dtcore/kernels").glob("*.pyx"))
kernels = [extension(f"dtcore.kernels.{path.stem}", path.as_posix()) for path in sources]

setup(
    ext_modules=cythonize(
        [*kernels, extension(SHARED_UTILITIES, "dtcore/kernels/_cython.c")],
        build_dir="build/c",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED_UTILITIES,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}, "bdist_wheel": {"py_limited_api": "cp311"} if ABI3 else {}},
)
