"""`status`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder
from curation_app.cli.output import dollars, print_json, print_table
from inference.spans import clock

if TYPE_CHECKING:
    from curation_app.funnel import Cost, Funnel

_KINDS = {"smme": "with a shortcut (smme)", "qa": "ordinary questions (qa)", "glvc": "with timed clues (glvc)"}


def status(workspace: WorkspaceFolder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """Show the funnel from videos to accepted cases, and what failed."""
    from curation_app.funnel import funnel
    from curation_app.workspace import Workspace

    print_status(funnel(Workspace(workspace)), as_json)


def print_status(state: "Funnel", as_json: bool) -> None:
    if as_json:
        print_json(asdict(state))
        return
    print_table(("", "", ""), _funnel_rows(state), text_columns=(0, 2))
    if state.findings:
        print()
        rows = [
            (name, each["cases"], f"{each['rate']:.0%}", _percent(each["control_rate"]), each["control"])
            for name, each in state.findings.items()
        ]
        print_table(("Probe finding", "Cases", "Rate", "Control", ""), rows, text_columns=(0, 4))
    lists = {
        "No candidates, since too few of their events could be described or asked about": state.fruitless_videos,
        "Videos that imported cases wait for": list(state.missing_videos),
    }
    for heading, names in lists.items():
        if names:
            print(f"\n{heading}: {', '.join(names[:8])}" + (f" and {len(names) - 8} more" if len(names) > 8 else ""))
    remarks = {
        "Filtered out, by [glvc] languages and from_year in settings.toml": state.filtered,
        "Subtitles": {name: each["remark"] for name, each in state.subtitles.items() if each["remark"]},
    }
    for heading, by_film in remarks.items():
        if by_film:
            print(f"\n{heading}", *(f"  {name}: {remark}" for name, remark in by_film.items()), sep="\n")
    if state.cost.calls:
        print(f"\n{_cost(state.cost)}")
    if state.failures:
        print("\nFailures")
        for failure in state.failures:
            print(f"  {failure['path']}: {failure['cause']}")


def _funnel_rows(state: "Funnel") -> Iterator[tuple[str, int, str]]:
    def parts(counts: dict[str, int], prefix: str = "") -> Iterator[tuple[str, int, str]]:
        return (("", count, prefix + what) for what, count in counts.items() if count)

    yield "Videos", state.videos, f"{clock(state.seconds)} in all; {state.mined} mined"
    yield from parts({"filtered out": len(state.filtered)})
    if state.subtitles:
        yield "Scenes", state.scenes, f"{state.dropped_scenes} more were dropped" * bool(state.dropped_scenes)
        yield "Characters", state.characters, f"{state.named_characters} named"
    yield "Events", state.events, f"{state.described} described"
    yield from parts(state.unused_events, "not used: ")
    yield "Candidates", state.candidates, ""
    yield from parts({_KINDS[kind]: count for kind, count in state.kinds.items()})
    yield from parts(
        {"not probed yet": state.unprobed, "whose video was not found": sum(state.missing_videos.values())}
    )
    yield from parts(state.unusable_replies, "requests for questions failed: ")
    yield "Dropped", state.dropped, ""
    yield from parts(state.dropped_because)
    yield "Reviewed", state.reviewed, f"{state.to_review} to go"
    yield from parts(state.rejected_because, "rejected: ")
    yield from parts({"waiting for a curator": state.disputed})
    yield "Accepted", state.accepted, ""


def _cost(cost: "Cost") -> str:
    parts = [f"Hosted models: {cost.calls:,} calls, {cost.input_tokens:,} tokens in and {cost.output_tokens:,} out."]
    if cost.dollars is None:
        parts.append(f"The cost is unknown, since there is no price for {', '.join(cost.unpriced_models)}.")
    else:
        each = (
            "" if cost.per_accepted_case is None else f", or {dollars(cost.per_accepted_case)} for each accepted case"
        )
        parts.append(f"They cost {dollars(cost.dollars)}{each}.")
    if cost.unconfirmed_calls:
        parts.append(
            f"That counts {cost.unconfirmed_calls} calls at their most, since no token counts have come for them."
        )
    parts += [f"A batch of {model} is waiting. Mine with that model to collect it." for model in cost.waiting_batches]
    return "\n".join(parts)


def _percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.0%}"
