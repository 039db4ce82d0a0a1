"""The pages that Label Studio shows. Each has a project of its own."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from curation_app.review.rule import REASONS


@dataclass(frozen=True)
class Form:
    name: str
    title: str
    description: str

    def config(self, mark: str) -> str:
        """`mark` tells our project from any other that comes to have its number."""
        from jinja2 import Environment, FunctionLoader

        folder: Any = files(__package__) / "pages"
        pages = Environment(loader=FunctionLoader(lambda name: (folder / name).read_text("utf-8")), autoescape=True)
        return pages.get_template(f"{self.name}.xml").render(mark=mark, reasons=REASONS)


ALONE = Form("alone", "Step 1: the question alone", "Judge each question with no video. Do these first.")
CLIP = Form("clip", "Step 1: one clip", "Judge each question from one short clip.")
ANSWER = Form("answer", "Step 2: your answer", "Answer each question from the video.")
EVIDENCE = Form("evidence", "Step 3: the evidence", "Check that the marked spans prove the key.")
MEDIA = Form("media", "Videos (do not delete)", "Holds the files that the other projects play. Nothing to label.")
FORMS = {form.name: form for form in (ALONE, CLIP, ANSWER, EVIDENCE)}

MODEL_VERSION = "proposed"
NO_OPTION = "none"
