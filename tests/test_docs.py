import re

from curation_app.references import pages
from tests.conftest import ROOT


def test_the_generated_pages_are_fresh():
    assert {name: (ROOT / "docs" / name).read_text(encoding="utf-8") for name in pages()} == pages(), "Run make docs"


def test_every_link_leads_to_a_page_and_heading():
    broken = []
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            headings = (
                re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor and target.exists() else []
            )
            anchors = {re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, name, anchor))
    assert broken == []
