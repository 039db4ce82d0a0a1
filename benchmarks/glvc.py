"""Three generated 20-minute films, from `curate --kind glvc` to a scored baseline. Usage: MEDIA [FIRST_SEED]

One has the right subtitles, one has those of another release, and one has none.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from sqlalchemy import select

from benchmarks.joined_subtitles import found
from benchmarks.timing import DATA, REELPROOF
from curation_app.characters import characters_of
from curation_app.dialogue import cues_of
from curation_app.scenes import scenes_of
from curation_app.store.tables import VideoRow
from curation_app.workspace import Workspace
from inference.subtitles.cues import as_srt, retimed
from tests.face_weights import buffalo_sc
from tests.talkie_truth import review_by_script
from tests.talkies import talkie, write_cast, write_talkie

NAMES = {1: "Ada Lind", 2: "Bo Marsh", 3: "Cy Novak", 4: "Dee Osei", 5: "Eli Park", 8: "Hana Roth"}
SMALL_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


def run(*arguments):
    return json.loads(
        subprocess.run([REELPROOF, *map(str, arguments), "--json"], check=True, stdout=subprocess.PIPE).stdout
    )


def main(media: Path, seed: int) -> None:
    folder, faces = DATA / f"talkies-{seed}", media / "faces" / "orl"
    (folder / "films").mkdir(parents=True, exist_ok=True)
    films = {
        f"{name}.mp4": talkie(seed + at, [270, 330, 240, 360], range(1, 11))
        for at, name in enumerate(["right", "shifted", "none"])
    }
    for name, film in films.items():
        if not (folder / "films" / name).exists():
            write_talkie(folder / "films" / name, film, faces, subtitles=name != "none.mp4")
    (folder / "films" / "shifted.srt").write_text(
        as_srt(retimed(films["shifted.mp4"].cues, 12, 23.976 / 25), (0, 9999))
    )
    for made in ("workspace", "release", "without", "with"):
        shutil.rmtree(folder / made, ignore_errors=True)

    where, began = ["--workspace", folder / "workspace"], time.perf_counter()
    cast = ["--cast", write_cast(folder / "cast", faces, NAMES), "--face-model", buffalo_sc()]
    status = run("curate", folder / "films", "--kind", "glvc", "--no-review", *cast, *where)
    print(
        f"curate: {time.perf_counter() - began:.0f} s for {status['seconds']:.0f} s of film;"
        f" {status['candidates']} candidates"
    )
    workspace = Workspace(folder / "workspace")
    with workspace.read() as session:
        for video in session.scalars(select(VideoRow)):
            film, cues = films[video.name], cues_of(session, video.id)
            timed = sum(any(abs(cue.start - true.start) <= 0.3 for cue in cues) for true in film.cues)
            starts = [scene.start for scene in scenes_of(session, video.id)][1:]
            tracks = [(each.name, track) for each in characters_of(session, video.id) for track in each.tracks]
            named = sum(name == NAMES.get(film.shot_at((track.start + track.end) / 2).person) for name, track in tracks)
            print(
                f"{video.name}: {timed} of {len(film.cues)} cues within 0.3 s;"
                f" {found([start for start, _ in film.scenes[1:]], starts)} of 3 scene changes, with"
                f" {len(starts)} boundaries;"
                f" {named} of {len(tracks)} tracks named right or rightly unknown"
            )
            # A transcript has its own wording, so the script takes that for the lines that begin at the same time.
            film.cues = cues
    right = review_by_script(workspace, films)
    print(f"Right keys: {sum(right)} of {len(right)}")
    print(
        run("export", "v1", "--out", folder / "release", "--splits", "train=2,test=1", "--with-subtitles", *where)[
            "splits"
        ]
    )
    for name, options in {"without": [], "with": ["--subtitles"]}.items():
        scores = run(
            "eval", folder / "release", "--model", SMALL_MODEL, "--frames", 16, "--out", folder / name, *options, *where
        )
        print(
            f"{name} subtitles:",
            {each: scores[each] for each in ("cases", "accuracy", "miou", "iou", "reason_similarity")},
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 201)
