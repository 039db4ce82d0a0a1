"""The funnel as rows and sentences, for the page and the command line alike."""

from collections.abc import Iterator

from curation_app.funnel import Cost, Funnel
from inference.spans import clock

_KINDS = {"smme": "with a shortcut (smme)", "qa": "ordinary questions (qa)", "glvc": "with timed clues (glvc)"}


def funnel_rows(state: Funnel) -> Iterator[tuple[str, int, str]]:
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
    if state.withdrawn:
        yield "Withdrawn", state.withdrawn, ""


def cost_in_words(cost: Cost) -> str:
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


def finding_rows(state: Funnel) -> list[tuple[str, int, str, str, str]]:
    def percent(rate: float | None) -> str:
        return "-" if rate is None else f"{rate:.0%}"

    return [
        (name, each["cases"], percent(each["rate"]), percent(each["control_rate"]), each["control"])
        for name, each in state.findings.items()
    ]


def film_remarks(state: Funnel) -> dict[str, dict[str, str]]:
    """Under each heading, a remark on each film that has one."""
    return {
        "Subtitles": {name: each["remark"] for name, each in state.subtitles.items() if each["remark"]},
        "Filtered out, by [glvc] languages and from_year in settings.toml": state.filtered,
    }


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"
