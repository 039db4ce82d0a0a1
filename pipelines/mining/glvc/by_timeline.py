"""The timeline miner on one scene: its descriptions, lines and faces."""

import random

from pipelines.describing.descriptions import Timeline
from pipelines.mining import timeline
from pipelines.mining.candidates import Candidate, Source
from pipelines.mining.glvc.lines import dialogue_drafts, quotable, sequence_drafts
from pipelines.mining.glvc.people import people_drafts, people_of
from pipelines.mining.glvc.scene import Scene


def mine_scene(scene: Scene, described: Timeline, source: Source, count: int) -> list[Candidate]:
    chance, lines = random.Random(source.seed), quotable(scene)
    drafts = [
        *dialogue_drafts(described, lines, chance),
        *sequence_drafts(described, lines, chance),
        *people_drafts(scene, people_of(scene), lines, chance),
    ]
    return timeline.mine(scene.footage, described, source, drafts, count)
