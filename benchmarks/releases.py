"""Import, export and audit by the command line: beside Label Studio's export, at ten times the size, and on clean sets.

python -m benchmarks.releases peer | scale | alarms
"""

import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.timing import REELPROOF, race
from curation_app.workspace import Workspace
from inference.json_lines import as_lines

_CASES, _A_FILM = 12_000, 89
_WORDS = ["".join(sounds) for sounds in itertools.product("bdfgklmnprst", "aeiou", "bdgklmnprst", ["", *"aeiou"])]
_COMMONNESS = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def generated(count: int, seed: int = 0, a_film: int = _A_FILM) -> Iterator[dict[str, Any]]:
    """Cases as long as GLVC's, with no flaw."""
    chance = random.Random(seed)

    def words(fewest: int, most: int) -> str:
        return " ".join(chance.choices(_WORDS, cum_weights=_COMMONNESS, k=chance.randint(fewest, most)))

    for at in range(count):
        start = 300 * chance.randrange(24)
        clues = sorted(start + round(chance.uniform(0, 280), 2) for _ in range(3))
        yield {
            "id": f"c{at}",
            "kind": "glvc",
            "video": f"film{at // a_film}.mp4",
            "window": [start, start + 300],
            "question": f"{words(8, 16)}?",
            "options": [words(6, 12) for _ in range(4)],
            "answer": chance.randrange(4),
            "reason": words(30, 50),
            "evidence": [[clue, clue + 12] for clue in clues],
        }


def run(folder: Path, *arguments: str) -> tuple[float, float]:
    """Seconds and peak MB."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [REELPROOF, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def scale(folder: Path) -> None:
    commands = {
        "import": ["import", "cases.jsonl"],
        "export": ["export", "v1", "--out", "v1", "--draft", "--splits", "train=5,test=1"],
        "audit": ["release", "audit", "v1"],
        "verify": ["release", "verify", "v1"],
    }
    measured = []
    for count in (_CASES, 10 * _CASES):
        (own := folder / str(count)).mkdir()
        (own / "cases.jsonl").write_bytes(as_lines(generated(count)))
        measured.append([run(own, *command) for command in commands.values()])
    for name, (small, _), (large, memory) in zip(commands, *measured, strict=True):
        print(f"{name}: {small:.1f} s, and {large:.1f} s at ten times: {large / small:.1f} times; {memory:.0f} MB")


def peer(folder: Path) -> None:
    """Each case has one review on both sides: two verdicts here, and one annotation there."""
    from label_studio_sdk import LabelStudio
    from sqlalchemy import insert, update

    from benchmarks.label_studio import PLAIN_PAGE, studio
    from curation_app.label_studio.client import Server
    from curation_app.store.tables import CaseRow, State, VerdictRow

    cases = list(generated(_CASES))
    (folder / "cases.jsonl").write_bytes(as_lines(cases))
    run(folder, "import", "cases.jsonl")
    verdicts = [
        {"case_id": at, "version": 1, "step": step, "reviewer": "script", "said": said, "blind": True, "seconds": 9}
        for at, case in enumerate(cases, 1)
        for step, said in (
            (2, {"action": "answer", "answer": case["answer"], "only": True}),
            (3, {"action": "accept", "evidence": case["evidence"]}),
        )
    ]
    with (workspace := Workspace(folder / "workspace")).write() as session:
        session.execute(insert(VerdictRow), verdicts)
        session.execute(update(CaseRow).values(state=State.ACCEPTED))

    def task(case: dict[str, Any]) -> dict[str, Any]:
        chosen = {
            "from_name": "answer",
            "to_name": "video",
            "type": "choices",
            "value": {"choices": [case["options"][0]]},
        }
        data = case | {"options": [{"value": option} for option in case["options"]]}
        return {"data": data, "annotations": [{"result": [chosen]}]}

    with studio(workspace) as login:
        client, server = (
            LabelStudio(base_url=login.url, api_key=login.token, timeout=600),
            Server(login.url, login.token),
        )
        project, rounds = client.projects.create(title="Timing", label_config=PLAIN_PAGE).id, itertools.count()
        for first in range(0, _CASES, 2000):
            client.projects.import_tasks(project, request=list(map(task, cases[first : first + 2000])))

        def theirs() -> None:
            assert len(server.call("GET", f"projects/{project}/export", params={"exportType": "JSON"})) == _CASES

        race("Export", lambda: run(folder, "export", "v1", "--out", f"v1-{next(rounds)}"), {"Label Studio": theirs})


def alarms(_: Path) -> None:
    from inference.audit.auditing import audit
    from inference.audit.findings import Subject
    from inference.cases import Case

    sets = [[Case(**case) for case in generated(320, seed, 8)] for seed in range(200)]
    raised = Counter(flaw for cases in sets for flaw in audit(Subject("", {"test": cases})).flaws)
    print(f"False alarms in {len(sets)} clean sets of 320 cases: {dict(raised)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        {"peer": peer, "scale": scale, "alarms": alarms}[sys.argv[1]](Path(temporary))
