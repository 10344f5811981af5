import re
from pathlib import Path

import pytest

from docs import make_api, make_schema

ROOT = Path(__file__).parents[1]


def test_the_api_reference_matches_the_docstrings():
    assert make_api.PAGE.read_text(encoding="utf-8") == make_api.page()


def test_the_model_files_types_match_its_written_schema():
    """A difference is a change of format. See the architecture page before accepting it."""
    assert make_schema.PAGE.read_text(encoding="utf-8") == make_schema.page()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
