"""The figures of a review as tables and sentences, for the page and the command line alike."""

from curation_app.review.agreement import Reviews
from inference.evaluation.report import GROUP_NAMES, percent

_STEPS = {1: "restricted view", 2: "blind answer", 3: "evidence", 4: "curator", 6: "answer-only pass"}


def tables(found: Reviews) -> dict[str, list[dict[str, str]]]:
    human = found.human
    groups = (
        {"All, pooled": human, **{GROUP_NAMES[name]: each for name, each in human["by_type"].items()}} if human else {}
    )
    if human and human["paper_overall"]:
        groups["Mean of the two shortcuts"] = human["paper_overall"]
    return {
        "Agreement": [
            {
                "Criterion": criterion,
                "Cases rated twice": str(each.cases),
                "Krippendorff's alpha": "-" if each.alpha is None else f"{each.alpha:.2f}",
                "Agreeing pairs": percent(each.agreeing_pairs),
            }
            for criterion, each in found.agreement.items()
        ],
        "Annotators": [
            {
                "Annotator": name,
                "Verdicts": str(each.verdicts),
                "Not blind": str(each.not_blind),
                "Seconds": "-" if each.median_seconds is None else f"{each.median_seconds:.1f}",
                "Others": percent(each.agreement),
                "Key": percent(each.with_key),
                "Checks": f"{each.checks_right} of {each.checks}" if each.checks else "-",
            }
            for name, each in found.annotators.items()
        ],
        "Human accuracy": [
            {
                "Human": name,
                "Cases": str(each.get("cases", "")),
                "Accuracy": percent(each["accuracy"], each.get("accuracy_interval")),
                "ShortErr": percent(each["shortcut_error"], each.get("shortcut_error_interval")),
            }
            for name, each in groups.items()
        ],
    }


def sentences(found: Reviews) -> list[str]:
    told = []
    if found.seconds_a_case is not None:
        steps = ", ".join(f"{_STEPS[step]} {seconds:.1f} s" for step, seconds in found.seconds_by_step.items())
        told.append(f"A review of a case takes a median of {found.seconds_a_case:.0f} s. By step: {steps}.")
    if found.annotators:
        told.append(
            "Others and Key are how often an annotator agrees with those; Seconds is their median for a verdict."
        )
    if not any(each.cases for each in found.agreement.values()):
        told.append("Agreement needs two reviews of a case: set reviews = 2 under [review] in settings.toml.")
    if found.human is None:
        told.append("Human accuracy is not measured. It comes from the answer-only pass, by people new to a video.")
    return told
