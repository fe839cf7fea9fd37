"""Every Python block of the README and the docs runs, and so do the examples."""

import re
import runpy
from pathlib import Path

import pytest

import dtcore
from dtcore.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name)
def test_the_blocks_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        for package in re.findall(r"^import (shap|spacy)$", block[1], re.MULTILINE):
            pytest.importorskip(package)  # Too large for the test extra; .ci/run installs it.
        lines_above = "\n" * text.count("\n", 0, block.start(1))  # A traceback then gives the page's own line.
        exec(compile(lines_above + block[1], str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_headings(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text("utf-8"))
    assert [(file, anchor) for file, anchor in links if anchor not in anchors(page.parent / (file or page.name))] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/.*?)\)", PAGES[0].read_text("utf-8").partition("## Documentation")[2])
    assert sorted(listed) == sorted(map(name, PAGES[1:]))


def test_the_readme_s_commands_print_what_it_shows(shared, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    transcript = re.search(r"^```console\n\$ dtcore (.*?)^```$", PAGES[0].read_text("utf-8"), re.MULTILINE | re.DOTALL)[
        1
    ]
    for command, *shown in map(str.splitlines, transcript.split("$ dtcore ")):
        words = [str(shared / "data" / "tables" / word) if ".csv" in word else word for word in command.split()]
        assert main(words) == 0 and set(shown) <= set(capsys.readouterr().out.splitlines())


def test_the_restaurant_example_prints_its_tree(capsys):
    runpy.run_path(str(ROOT / "examples" / "restaurant.py"))
    printed = capsys.readouterr().out
    assert "Pat 0.541" in printed and "Thai" in printed


@pytest.mark.parametrize("page", ["architecture.md", "development.md"])
def test_the_source_files_that_a_page_names_exist(page):
    folders = [ROOT / "dtcore", ROOT / "tests", ROOT / "benchmarks", Path(dtcore.__file__).parent]
    files = [ROOT / "setup.py", *(path for folder in folders for path in folder.rglob("*.p[xy]*"))]
    named = re.findall(r"`([\w/]+\.(?:py|pyx|pxd|pxi))`", (ROOT / "docs" / page).read_text("utf-8"))
    assert named and [name for name in named if not any(file.match(name) for file in files)] == []
