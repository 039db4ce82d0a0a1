"""Putting shifted and stretched subtitles back, on real and on synthesised speech. Usage: MEDIA"""

import random
import sys
from collections import Counter
from pathlib import Path

from benchmarks.timing import DATA
from inference.subtitles.cues import retimed
from inference.subtitles.reading import read_subtitles
from inference.video.reader import Video
from pipelines.dialogue.speech import find_speech
from pipelines.dialogue.timing import fit
from tests.talkies import talkie, write_talkie


def main(media: Path) -> None:
    made = DATA / "talkie.mp4"
    if not made.exists():
        write_talkie(made, talkie(301, [600, 600]), media / "faces" / "orl")
    for path in (media / "films" / "tears_of_steel.mp4", made):
        speech, chance = find_speech(Video(path)), random.Random(0)
        cues = read_subtitles(path.with_suffix(".srt"))
        print(f"{path.name}, {len(cues)} cues. The right ones: {fit(cues, speech).verdict}")
        for title, most, rates in [
            ("Shifted", 30, [1]),
            ("Rate", 0, [25 / 23.976, 23.976 / 25]),
            ("Both", 30, [25 / 23.976, 23.976 / 25]),
        ]:
            counts = Counter()
            for trial in range(40 if most else 2):
                wrong = retimed(cues, chance.uniform(-most, most), rates[trial % len(rates)])
                # A release that begins later lacks the cues that would come before its start.
                kept = [(cue, true) for cue, true in zip(wrong, cues, strict=True) if cue.start > 0]
                found = fit([cue for cue, _ in kept], speech)
                error = max(abs(found.rate * cue.start + found.shift - true.start) for cue, true in kept)
                counts["back" if error <= 0.3 else "flagged" if found.cause else f"{error:.1f} s off"] += 1
            print(f"  {title}: {dict(counts)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
