import re
import runpy
from pathlib import Path

import pytest

from nearkin.registry import installed

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_metric_reference_matches_the_docstrings():
    script = runpy.run_path(str(ROOT / "docs" / "build_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "run `make docs`"


def test_the_guide_to_choosing_names_every_metric():
    guide = (ROOT / "docs" / "how-to" / "choose-metrics.md").read_text("utf-8")
    names = [entry.cls.name for entry in installed().metrics.entries if entry.package == "nearkin"]
    assert [name for name in names if f"`{name}`" not in guide] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
