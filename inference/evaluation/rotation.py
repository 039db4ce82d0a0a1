"""Option rotation: asking again with each option in each place, so that a taste for one letter shows."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel

from inference.case_flags import without_letters
from inference.cases import Case
from inference.evaluation.predictions import Prediction
from inference.prompts import rotated
from inference.replies import chosen_option


class Rotated(BaseModel):
    accuracy: float
    """The mean over every rotation."""
    always_right: float
    consistent: float
    """The share of cases in which every rotation chose the same option."""


def rotation_scores(cases: Sequence[Case], predictions: Mapping[str, Prediction]) -> Rotated | None:
    """A keyed case with no prediction is wrong in every rotation."""
    keyed = [(case, predictions.get(case.id)) for case in cases if case.answer is not None]
    if not any(made and made.rotations for _, made in keyed):
        return None
    chosen = [(case.answer, _choices(without_letters(case.options) or (), made)) for case, made in keyed]
    return Rotated(
        accuracy=fmean(fmean(choice == key for choice in choices) for key, choices in chosen),
        always_right=fmean(set(choices) == {key} for key, choices in chosen),
        consistent=fmean(len(set(choices)) == 1 and None not in choices for _, choices in chosen),
    )


def _choices(options: Sequence[str], prediction: Prediction | None) -> list[int | None]:
    replies = [prediction.reply, *(prediction.rotations or ())] if prediction else [None]
    places = [chosen_option(reply or "", rotated(options, by)) for by, reply in enumerate(replies)]
    return [None if place is None else (place + by) % len(options) for by, place in enumerate(places)]
