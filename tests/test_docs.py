"""The examples in docstrings, the README and the manual run, and print what they show."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import congruo

ROOT = Path(__file__).parents[1]
MODULES = [module.name for module in pkgutil.walk_packages(congruo.__path__, "congruo.") if "._" not in module.name]
DOCSTRINGS = [
    test for name in MODULES for test in doctest.DocTestFinder().find(importlib.import_module(name)) if test.examples
]
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if ">>>" in page.read_text("utf-8")]


def failures(test):
    return doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(test).failed


@pytest.mark.parametrize("test", DOCSTRINGS, ids=lambda test: test.name)
def test_docstring(test):
    assert failures(test) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = re.sub(r"^```.*$", "", page.read_text("utf-8"), flags=re.MULTILINE)
    assert failures(doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)) == 0


def test_the_reference_lists_every_public_name():
    reference = "".join(page.read_text("utf-8") for page in [ROOT / "docs/api.md", *ROOT.glob("docs/api/*.md")])
    listed = re.findall(r"^\.\. auto\w+:: (\w+)$", reference, re.MULTILINE)
    assert sorted([*listed, "__version__"]) == sorted(congruo.__all__)
