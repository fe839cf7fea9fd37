"""Imports, cimports and includes point one way, as docs/architecture.md lists the layers and the kernels' rooms."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import dtcore

PACKAGE = Path(dtcore.__file__).parent
LAYERS = [
    {"progress", "threads"},
    {"kernels"},
    {"data"},
    {"tree"},
    {"growth"},
    {"learners"},
    {"rules", "evaluation"},
    {"export", "storage"},
    {"models"},
    {"nlp"},
    {"dask"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {place: height for height, places in enumerate(LAYERS) for place in places}

CHECKOUT = Path(__file__).resolve().parent.parent  # A wheel holds no source of a kernel.
MAY_USE = {
    "common": set(),
    "encode": {"common"},
    "criteria": {"common", "encode", "search"},
    "search": {"common", "encode", "criteria"},
    "grow": {"common", "encode", "criteria", "search"},
    "cluster": {"common", "encode", "criteria", "search", "grow"},
    "optimize": {"common", "encode", "criteria", "search", "grow"},
    "boost": {"common", "encode", "criteria", "search", "grow"},
    "predict": {"common"},
    "refine": {"common", "predict"},
    "rules": {"common", "predict", "refine"},
    "text": {"common"},
    "tagging": {"common", "predict"},
    "lm": {"common", "predict"},
}
MAY_INCLUDE = {"criteria", "search"}


def name_of(path, root=PACKAGE.parent):
    """A module's .pxd and .pyx share its name. A .pxi keeps its suffix."""
    return re.sub(r"(\.__init__)?\.(py|pyx|pxd)$", "", ".".join(path.relative_to(root).parts))


def place_of(module):
    return f"{module}.__init__".split(".")[1]


MODULES = {name_of(path): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}


def imported(statements):
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.split(".")[0] == "dtcore")
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape these tests"
            if node.module.split(".")[0] == "dtcore":
                whole = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in MODULES else node.module for name in whole)


@pytest.mark.parametrize("place", sorted(set(map(place_of, MODULES))))
def test_a_layer_imports_only_from_those_below_it(place):
    upward = [
        (module, target)
        for module, source in MODULES.items()
        if place_of(module) == place
        for target in imported(ast.walk(source))
        if place_of(target) != place and HEIGHT[place_of(target)] >= HEIGHT[place]
    ]
    assert place in HEIGHT and upward == []


def test_no_modules_import_each_other_as_they_load():
    order = TopologicalSorter({module: set(imported(source.body)) for module, source in MODULES.items()})
    assert set(order.static_order()) >= set(MODULES)  # A cycle raises an error that names its modules.


def room_of(kernel):
    return kernel.split(".")[2]


def used_by(source, folder):
    """The modules of dtcore that a kernel's source imports or cimports, and the files that it includes."""
    code = re.sub(r'(?s:""".*?""")|#.*|\\\n', "", source)
    for file in re.findall(r"""^\s*include\s+["'](.+)["']""", code, re.MULTILINE):
        yield name_of((folder / file if (folder / file).exists() else CHECKOUT / file).resolve(), CHECKOUT)
    for package, names in re.findall(r"^\s*(?:from\s+(\S+)\s+)?c?import\s+(\([^)]*|.*)", code, re.MULTILINE):
        assert not package.startswith("."), "a relative import would escape these tests"
        for name in re.findall(r"(?:^|,)[\s(]*([\w.*]+)", names):
            whole = f"{package}.{name}".lstrip(".")
            if whole.split(".")[0] == "dtcore":
                yield whole if not package or whole in KERNELS or whole in MODULES else package


KERNEL_FILES = [path for suffix in ("pyx", "pxd", "pxi") for path in CHECKOUT.glob(f"dtcore/kernels/**/*.{suffix}")]
KERNELS = {name_of(path, CHECKOUT) for path in KERNEL_FILES}


@pytest.fixture(scope="module")
def uses():
    """Every pair of a kernel and another module or file that it uses."""
    pairs = {
        (name_of(path, CHECKOUT), used)
        for path in KERNEL_FILES
        for used in used_by(path.read_text("utf-8"), path.parent)
    }
    assert set(map(room_of, KERNELS)) == set(MAY_USE) and pairs
    return {(kernel, used) for kernel, used in pairs if kernel != used}


def test_every_form_of_use_is_seen():
    source = '''
        """import dtcore.cli"""
        cimport cython, dtcore.kernels.common.bisect as bisect  # , dtcore.nlp
        from dtcore.kernels.common cimport (
            sorting as sort, random,
        )
        from dtcore.kernels.common.parallel cimport *
        from dtcore.threads import run_all
        include "dtcore/kernels/common/template.pxi"
    '''
    names = ["bisect", "sorting", "random", "parallel", "template.pxi"]
    in_common = {f"dtcore.kernels.common.{name}" for name in names}
    assert set(used_by(source, CHECKOUT / "tests")) == {*in_common, "dtcore.threads"}


def test_a_kernel_uses_only_the_rooms_and_layers_below_it(uses):
    def is_below(used, room):
        if place_of(used) != "kernels":
            return HEIGHT[place_of(used)] < HEIGHT["kernels"]
        return used in KERNELS and room_of(used) in {room, *MAY_USE[room]}

    assert {(kernel, used) for kernel, used in uses if not is_below(used, room_of(kernel))} == set()


def test_only_criteria_and_searches_include_templates(uses):
    assert {room_of(kernel) for kernel, used in uses if used.endswith(".pxi")} <= MAY_INCLUDE


def test_no_kernels_use_each_other(uses):
    order = TopologicalSorter()
    for kernel, used in uses:
        order.add(kernel, used)
    assert set(order.static_order()) >= {kernel for kernel, _ in uses}
