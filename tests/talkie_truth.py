"""Checks a mined GLVC case against the script that its film was made from, by its wording alone."""

import re
from itertools import pairwise

_NAMES = {"mug": "cup"}
# What the ORL people 1 to 10 look like, model-labelled. Some wear glasses in only some photos, so those are not listed.
_WOMEN, _BEARDED, _ALWAYS_GLASSES, _NEVER_GLASSES = {8, 10}, {7}, {2, 6}, {1, 3, 5, 8, 9, 10}


def true_options(case, film):
    """The options that the script makes true. A thing or line that fits no shot or cue, or several, makes none true."""
    start, end = case["window"]
    shots = [shot for shot in film.shots if start <= shot.start < end]

    def when(text):
        if text.startswith("“"):
            times = [cue.start for cue in film.cues if cue.text.rstrip(".") == text[1:-1] and start <= cue.start < end]
        else:
            words = {_NAMES.get(word, word) for word in text.lower().split()}
            colours = words & {"red", "blue", "green", "yellow", "purple"}
            times = [
                each.start for each in shots if each.thing and each.thing[0] in words and colours <= {each.thing[1]}
            ]
        [time] = times
        return time

    def person(line):
        return film.shot_at(when(line)).person

    def fits(who, mention):
        words = mention.lower().split()
        return (
            ("woman" in words) == (who in _WOMEN)
            and ("bearded" not in words or who in _BEARDED)
            and ("clean-shaven" not in words or who not in _BEARDED)
            and ("with" not in words or who not in _NEVER_GLASSES)
            and ("without" not in words or who not in _ALWAYS_GLASSES)
        )

    def entrance(mention):
        return min(shot.start for shot in shots if shot.person and fits(shot.person, mention))

    def who_and_who(option, first, later):
        (a, b), one, other = option.lower().split(", then "), person(first), person(later)
        return fits(one, a) and fits(other, b) and (a == b) == (one == other)

    named = "(?:the scene with|someone says|the video shows) (.+)"
    rules = {
        r"after the scene with (.+), but before the one with (.+)\?": lambda x, a, b: when(a) < when(x) < when(b),
        rf"(?:appears|is spoken) after {named}\?": lambda x, a: when(x) > when(a),
        rf"(?:appears|is spoken) before {named}\?": lambda x, a: when(x) < when(a),
        r"In which order": lambda x: all(a < b for a, b in pairwise(map(when, x.split(", then ")))),
        r"during the line (“.+”) is also on screen": lambda x, a: person(x) == person(a),
        r"during the line (“.+”), and who during (“.+”)": who_and_who,
        r"last to be seen for the first time": lambda x: entrance(x) == max(map(entrance, case["options"])),
        r"same colour as (.+)\?": lambda x, a: film.shot_at(when(x)).thing[1] == film.shot_at(when(a)).thing[1],
    }
    for pattern, holds in rules.items():
        if match := re.search(pattern, case["question"]):
            try:
                return [at for at, option in enumerate(case["options"]) if holds(option, *match.groups())]
            except ValueError:
                return []
    return []


def review_by_script(workspace, films):
    """Review every case as someone who knows the scripts would. `films` has each video's by name. Returns for each case
    whether its key was the one true option."""
    from curation_app.review.queue import next_screen
    from curation_app.review.verdicts import Verdict, record

    right = []
    while task := next_screen(workspace, "script")["task"]:
        true = true_options(task | {"window": task["video"]["window"]}, films[task["video"]["name"]])
        if task["step"] == 2:
            said = {"action": "answer", "answer": true[0] if true else None, "only": len(true) < 2}
        else:
            right.append(true == [task["answer"]])
            said = (
                {"action": "accept", "evidence": task["spans"]}
                if right[-1]
                else {"action": "reject", "reason": "Wrong"}
            )
        record(workspace, "script", Verdict(case=task["case"], version=task["version"], step=task["step"], said=said))
    return right
