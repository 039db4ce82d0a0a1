"""Films with synthesised speech, subtitles and photographed faces, whose every shot and line is known."""

import math
import random
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image

from inference.subtitles.cues import Cue, as_srt
from pipelines.sample_film import drawing, story

SIZE, FPS, RATE = (480, 360), 6, 22050
VOICES = ("en/en_US/ljspeech/medium/en_US-ljspeech-medium", "en/en_US/john/medium/en_US-john-medium")
TOPICS = [
    ("soup onions oven bread pepper saucepan butter dessert menu garlic", "cook taste stir chop serve", "chef waiter"),
    (
        "anchor sails harbour mast deck compass lifeboat cargo rudder nets",
        "hoist mend lower moor stow",
        "captain sailor",
    ),
    (
        "verdict evidence jury appeal statement alibi sentence trial oath bail",
        "dispute hear read file deny",
        "judge lawyer",
    ),
    (
        "fever bandage pills surgery wound needle pulse ward stitches scan",
        "treat examine check clean dress",
        "nurse surgeon",
    ),
    (
        "rocket orbit airlock capsule antenna oxygen thrusters moon launch fuel",
        "test seal dock track fire",
        "astronaut pilot",
    ),
    (
        "tractor barn harvest wheat cattle hay plough fence orchard seeds",
        "water feed plant gather weigh",
        "farmer shepherd",
    ),
    (
        "violin chorus melody piano concert drums encore stage song trumpet",
        "tune rehearse play record hum",
        "conductor singer",
    ),
    (
        "loan vault interest cheque savings mortgage shares debt coins taxes",
        "count sign repay audit invest",
        "banker cashier",
    ),
]
LINES = (
    "Did you {verb} the {a} this morning?",
    "The {who} wants us to {verb} the {a} first.",
    "I would never {verb} the {a} without the {b}.",
    "Nobody told the {who} about the {a}.",
    "We can worry about the {a} after the {b}.",
    "Something is wrong with the {a}, and the {who} knows it.",
    "Please {verb} the {a} before it gets dark.",
    "Last year the {a} mattered more than the {b}.",
    "Ask the {who} what became of the {a}.",
)
ASIDES = (
    "Yes, of course.",
    "I am not so sure.",
    "What do you mean?",
    "All right then.",
    "Wait a moment.",
    "Thank you.",
)


@dataclass
class Shot:
    start: float
    end: float
    backdrop: tuple
    person: int | None = None
    photo: int = 2
    thing: tuple | None = None


@dataclass
class Talkie:
    shots: list = field(default_factory=list)
    cues: list = field(default_factory=list)
    voices: list = field(default_factory=list)
    scenes: list = field(default_factory=list)

    @property
    def duration(self):
        return self.shots[-1].end

    def shot_at(self, time):
        return next(shot for shot in self.shots if shot.start <= time < shot.end)


@cache
def _voice(name):
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    return PiperVoice.load(
        *(hf_hub_download("rhasspy/piper-voices", name + suffix) for suffix in (".onnx", ".onnx.json"))
    )


@cache
def spoken(text, voice):
    from piper import SynthesisConfig

    chunks = _voice(VOICES[voice]).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    loud = np.flatnonzero(np.abs(samples) > 0.02)
    return samples[loud[0] : loud[-1]]


def line_on(topic, chance):
    nouns, verbs, people = (words.split() for words in topic)
    a, b = chance.sample(nouns, 2)
    line = chance.choice(LINES).format(a=a, b=b, verb=chance.choice(verbs), who=chance.choice(people))
    return chance.choice(ASIDES) if chance.random() < 0.25 else line


def talkie(seed, lengths, people=range(1, 9)):
    """A scene for each length, with its own topic, backdrop, four people and four drawn things. A cue lingers after its
    line by up to 0.8 s."""
    chance, film, now = random.Random(seed), Talkie(), 0.0
    for number, (length, topic) in enumerate(zip(lengths, chance.sample(TOPICS, len(lengths)), strict=True)):
        begun, cast, hue = now, chance.sample(list(people), 4), [chance.randrange(70, 200) for _ in range(3)]
        things = list({scene.thing: scene.colour for scene in story(100 * seed + number)}.items())[:4]
        entrances = dict(zip(cast, [0, 0, 0.25 * length, 0.5 * length], strict=True))
        while now < begun + length:
            if things and now - begun > length * (0.9 - 0.2 * len(things)):
                film.shots.append(Shot(now, now + 7, (242, 239, 230), thing=things.pop()))
            else:
                last = film.shots[-1].person if film.shots else None
                person = chance.choice([each for each in cast if entrances[each] <= now - begun and each != last])
                backdrop, at = (
                    tuple(level + 18 * cast.index(person) - 27 for level in hue),
                    now + chance.uniform(0.4, 1.5),
                )
                for _ in range(chance.randint(1, 2)):
                    text = line_on(topic, chance)
                    end = at + len(spoken(text, person % 2)) / RATE + chance.uniform(0, 0.8)
                    film.cues.append(Cue(round(at, 3), round(end, 3), text))
                    film.voices.append(person % 2)
                    at = end + chance.uniform(0.2, 2.5)
                film.shots.append(Shot(now, math.ceil(at * 2) / 2, backdrop, person, chance.randint(2, 10)))
            now = film.shots[-1].end
        film.scenes.append((begun, now))
    return film


def picture(shot, faces, height=200, drift=0):
    image = Image.new("RGB", SIZE, shot.backdrop)
    if shot.thing:
        figure = drawing(*shot.thing)
        image.paste(figure, (120, 60), figure)
    elif shot.person:
        face = Image.open(faces / f"s{shot.person}" / f"{shot.photo}.png").resize((height * 92 // 112, height))
        image.paste(face, ((SIZE[0] - face.width) // 4 * (1 + shot.person % 3) + drift, (SIZE[1] - height) // 2))
    return image


def write_talkie(path, film, faces, *, height=200, moving=False, subtitles=True):
    """`faces` is the folder of the ORL faces. The speech lies over a hum and hiss."""
    clock = np.arange(round(film.duration * RATE), dtype=np.float32) / RATE
    sound = 0.02 * np.sin(2 * np.pi * 110 * clock) + np.random.default_rng(0).normal(0, 0.01, len(clock))
    for cue, voice in zip(film.cues, film.voices, strict=True):
        line, at = spoken(cue.text, voice), round(cue.start * RATE)
        sound[at : at + len(line)] += 0.5 * line
    with av.open(f"file:{path}", "w") as container:
        video = container.add_stream("libx264", FPS, {"preset": "veryfast", "g": str(4 * FPS)})
        video.width, video.height = SIZE
        audio = container.add_stream("aac", RATE, {"aac_coder": "fast"}, layout="mono")
        for shot in film.shots:
            still = picture(shot, faces, height)
            for count, number in enumerate(range(round(shot.start * FPS), round(shot.end * FPS))):
                frame = av.VideoFrame.from_image(picture(shot, faces, height, count) if moving else still)
                frame.pts, frame.time_base = number, Fraction(1, FPS)
                container.mux(video.encode(frame))
            first, after = round(shot.start * RATE), round(shot.end * RATE)
            frame = av.AudioFrame.from_ndarray(sound[None, first:after].astype(np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts, frame.time_base = RATE, first, Fraction(1, RATE)
            container.mux(audio.encode(frame))
        container.mux([*video.encode(), *audio.encode()])
    if subtitles and film.cues:
        path.with_suffix(".srt").write_text(as_srt(film.cues, (0, film.duration)), encoding="utf-8")
    return path


def parade(seed, people=range(1, 21)):
    """A silent film of every photo but the first of each person, in random order, on one backdrop."""
    photos = [(person, photo) for person in people for photo in range(2, 11)]
    random.Random(seed).shuffle(photos)
    return Talkie([Shot(2.0 * at, 2.0 * at + 2, (90, 90, 90), *each) for at, each in enumerate(photos)])


def write_cast(folder, faces, names):
    """The first photo of each person, which no film shows."""
    folder.mkdir(parents=True, exist_ok=True)
    for person, name in names.items():
        Image.open(faces / f"s{person}" / "1.png").save(folder / f"{name}.jpg", quality=95)
    return folder
