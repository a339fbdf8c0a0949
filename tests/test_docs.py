"""Every example in the README, the docs and the docstrings runs."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import matplotlib
import pytest

from support import skl2onnx

matplotlib.use("Agg")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = [
    importlib.import_module(f"fastsmote{path}")
    for path in (
        "",
        ".ensemble",
        ".neighbors",
        ".pipeline",
        ".metrics",
        ".keras",
        ".svm",
        ".dask",
        ".study",
        ".multilabel",
        ".regression",
    )
]
EXPORTED = [getattr(module, name) for module in MODULES for name in module.__all__]
OURS = {item.__name__: item for item in EXPORTED if getattr(item, "__module__", "").startswith("fastsmote")}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if "skl2onnx" in block:
            skl2onnx()
        exec(compile(block, page.name, "exec"), names)
    assert len(names) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", OURS)
def test_each_public_name_has_its_own_example_and_is_in_the_api_page(name):
    example = doctest.DocTestParser().get_doctest(inspect.cleandoc(OURS[name].__doc__), {}, name, None, None)
    failed, attempted = doctest.DocTestRunner(
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    ).run(example)
    assert attempted
    assert not failed
    assert name in (ROOT / "docs" / "api.md").read_text("utf-8")
