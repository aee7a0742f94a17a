"""The examples in the docs and in the docstrings give what they show."""

import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
WITH_EXAMPLES = [p for p in sorted(ROOT.glob("dmrr_lib/**/*.py")) if ">>>" in p.read_text("utf-8")]


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_page(page):
    flags = doctest.NORMALIZE_WHITESPACE
    result = doctest.testfile(str(ROOT / page), False, optionflags=flags, encoding="utf-8")
    assert result.attempted and not result.failed


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.stem)
def test_docstrings(path):
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
    result = doctest.testmod(importlib.import_module(name))
    assert result.attempted and not result.failed
