"""The manual's links lead somewhere, and its specs and configurations load."""

import re
from pathlib import Path

import pytest

from ablatio.config import config, settings
from ablatio.engine.planning import plan, prepare
from ablatio.files.specs import load_spec

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(language, marker=""):
    return [
        pytest.param(text, id=page.name)
        for page in PAGES
        for kind, text in FENCE.findall(page.read_text("utf-8"))
        if kind == language and marker in f"\n{text}"
    ]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("text", blocks("yaml", "\nmodels:"))
def test_a_spec_can_be_planned(text, tmp_path):
    for name in ("prompt.md", "scenarios.csv"):
        (tmp_path / name).write_bytes((ROOT / "examples" / "support" / name).read_bytes())
    (tmp_path / "spec.yaml").write_text(text, "utf-8")

    assert plan(prepare(load_spec(tmp_path / "spec.yaml"))).calls > 0


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/**/*.yaml")), ids=lambda p: p.name)
def test_an_example_can_be_planned(path):
    assert plan(prepare(load_spec(path))).calls > 0


@pytest.mark.parametrize("text", blocks("toml"))
def test_a_configuration_loads(text, tmp_path, monkeypatch, request):
    (tmp_path / "config.toml").write_text(text, "utf-8")
    monkeypatch.setenv("ABLATIO_CONFIG", str(tmp_path / "config.toml"))
    for cached in (settings, config):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)

    named = re.findall(r"^\[(providers|notify)\.([\w-]+)", text, re.MULTILINE)

    assert named
    assert all(name in getattr(config(), table) for table, name in named)
