"""What a set has twice: options, questions, and films or questions in two splits."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from inference.audit.findings import Finding, Subject, listed, plain
from inference.cases import Case


def repeats(subject: Subject) -> Iterator[Finding]:
    cases, twice = subject.cases, {}
    wording = {id(case): (plain(case.question), *sorted(map(plain, case.options or ()))) for case in cases}
    for case in cases:
        options = wording[id(case)][1:]
        if len(set(options)) < len(options):
            twice[case.id] = "Twice: " + next(option for option in options if options.count(option) > 1)
    yield listed("duplicate_options", "Duplicate options", twice, "have the same option twice")

    def key(case: Case) -> str | None:
        return case.key_text and plain(case.key_text)

    def asked(case: Case) -> tuple[object, ...]:
        return subject.film(case), case.window, wording[id(case)][0]

    again: dict[str, str] = {}
    for group in _groups((case for case in cases if case.key_text), lambda case: (*asked(case), key(case))):
        again |= _beside(group, "The same question and answer as {}")
    for group in _groups(cases, lambda case: (*asked(case), wording[id(case)])):
        differ = len(set(map(key, group))) > 1
        again |= _beside(group, "The same question and options as {}" + ", with another answer" * differ)
    yield listed("duplicate_questions", "Duplicate questions", again, "repeat a question on the same video")

    if len(subject.splits) > 1:
        split = {id(case): name for name, own in subject.splits.items() for case in own}

        def leaks(groups: Iterable[list[Case]], remark: str) -> dict[str, str]:
            spread = ((group, list(dict.fromkeys(split[id(case)] for case in group))) for group in groups)
            return {
                case.id: f"{remark} {' and '.join(among)}" for group, among in spread if among[1:] for case in group
            }

        found = leaks(
            _groups(cases, lambda case: (wording[id(case)], key(case))), "Its question, options and key are in"
        )
        found |= leaks(_groups(cases, subject.film), "Its film is in")
        yield listed("split_leaks", "Leaks between splits", found, "share their film or wording with another split")


def _groups(cases: Iterable[Case], by: Callable[[Case], Hashable]) -> list[list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[by(case)].append(case)
    return [group for group in groups.values() if group[1:]]


def _beside(group: list[Case], remark: str) -> dict[str, str]:
    return {case.id: remark.format(group[case is group[0]].id) for case in group}
