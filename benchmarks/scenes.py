"""Scene changes found in joined subtitles, beside splitting into as many equal parts. Usage: MEDIA"""

import random
import sys
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.joined_subtitles import films, found, join
from inference.models import defaults
from inference.models.sentences import Sentences
from pipelines.scenes.dividing import find_scenes


def main(media: Path) -> None:
    sentences = Sentences(defaults.SENTENCES)
    vector = cache(lambda text: sentences.of_texts([text])[0])
    languages, chance = films(media), random.Random(0)
    english = languages.pop("English")

    def excerpt(cues):
        start = chance.uniform(cues[0].start, cues[-1].end - 200)
        end = start + chance.uniform(200, 300)
        return [cue for cue in cues if start <= cue.start < end]

    excerpts = [[excerpt(each) for each in chance.sample(english, len(english))] for _ in range(60)]
    sets = {
        "Four English films, in every order": list(permutations(english)),
        "Pairs in Italian, Dutch and Russian": [order for each in languages.values() for order in permutations(each)],
        "Random excerpts of 2 to 5 minutes": [
            kept
            for each in excerpts
            if len(kept := [part for part in each if part and part[-1].end - part[0].start > 125]) > 1
        ],
    }
    for title, orders in sets.items():
        ours = equal = changes = made = 0
        for cues, joins in map(join, orders):
            duration = max(cue.end for cue in cues)
            scenes = find_scenes(duration, cues, lambda texts: np.array([vector(text) for text in texts]))
            ours += found(joins, [start for start, _ in scenes[1:]])
            equal += found(joins, np.linspace(0, duration, len(scenes) + 1)[1:-1])
            changes, made = changes + len(joins), made + len(scenes) - 1
        print(
            f"{title}: {ours} of {changes} ({ours / changes:.0%}) with {made} boundaries; equal parts"
            f" {equal / changes:.0%}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
