"""The dataset card: what a release holds and how it was made."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from importlib.resources import files

import jinja2

from curation_app.releases import statistics
from curation_app.releases.contents import Contents
from curation_app.releases.harnesses import task_name
from curation_app.review import summary
from curation_app.review.agreement import Reviews
from inference.cases import Case
from inference.datasets import video_name
from inference.evaluation.tabulating import Table, as_markdown
from inference.manifests import Manifest

_SUPPLIERS = {"model": "A model", "person": "A person", "import": "An imported file"}
_NOT_STATED = "not stated"


def card_files(
    manifest: Manifest, contents: Contents, found: Reviews, reviews: int, media: Collection[str]
) -> dict[str, bytes]:
    """README.md, and its tables and plots under `statistics`. No annotator is named."""
    cases, tables, review_tables = contents.cases, statistics.tables(contents), summary.tables(found)
    open_splits = [own for split, own in contents.splits.items() if split != "test" or not manifest.held_back]
    plots = statistics.plots(contents, [case for own in open_splits for case in own])
    template = jinja2.Template(
        (files(__package__) / "card.md").read_text("utf-8"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    card = template.render(
        text=as_markdown,
        quoted=json.dumps,
        manifest=manifest,
        task=task_name(manifest),
        has={
            part: any(path.startswith(f"{part}/") for path in [*media, *contents.subtitles])
            for part in ("videos", "clips", "subtitles")
        },
        scenes=any(case.window for case in cases),
        tables=tables,
        plots=plots,
        origins=_origins(cases),
        suppliers=_suppliers(cases),
        reviews=reviews,
        found=found,
        agreement=_from_rows([row for row in review_tables["Agreement"] if row["Cases rated twice"] != "0"]),
        human=_from_rows(review_tables["Human accuracy"]),
        sources=_sources(contents),
        withdrawn=Table(("Case", "Reason"), list(manifest.withdrawn.items())),
    )
    texts = {f"statistics/{name}.svg": plot for name, plot in plots.items()}
    texts |= {f"statistics/{name}.tex": table.latex() for name, table in tables.items()}
    return {path: text.encode() for path, text in ({"README.md": card} | texts).items()}


def _from_rows(rows: Sequence[dict[str, str]]) -> Table | None:
    return Table(list(rows[0]), [list(row.values()) for row in rows]) if rows else None


def _origins(cases: Sequence[Case]) -> Table:
    def origin(case: Case) -> tuple[str, str]:
        made = case.provenance
        supplier = made and made.supplied_by.get("question")
        written = f"The {made.miner} miner" if made and made.miner else _SUPPLIERS.get(supplier or "", _NOT_STATED)
        return written, ", ".join(made.models if made else ()) or "none"

    counts = Counter(map(origin, cases))
    rows: list[Sequence[str | int]] = [(*origin, count) for origin, count in sorted(counts.items())]
    return Table(("Written by", "Models that mined or probed it", "Cases"), rows)


def _suppliers(cases: Sequence[Case]) -> Table:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    pairs = Counter(pair for case in cases if case.provenance for pair in case.provenance.supplied_by.items())
    for (field, supplier), count in pairs.items():
        counts[field][supplier] = count
    rows: list[Sequence[str | int]] = [
        (field, *(counts[field][supplier] for supplier in _SUPPLIERS)) for field in Case.model_fields if field in counts
    ]
    return Table(("Field", *_SUPPLIERS.values()), rows)


def _sources(contents: Contents) -> Table:
    counts = Counter(
        (split, case.video_sha256 or case.video) for split, cases in contents.splits.items() for case in cases
    )
    names = {case.video_sha256 or case.video: video_name(case) for case in contents.cases}
    rows = []
    for (split, key), count in counts.items():
        video = contents.videos.get(key)
        title = video and video.title and video.title + (f" ({video.year})" if video.year else "")
        rows.append(
            (
                video.name if video else names[key],
                title or _NOT_STATED,
                (video and video.licence) or _NOT_STATED,
                split,
                count,
            )
        )
    return Table(("Video", "Title", "Licence", "Split", "Cases"), sorted(rows))
