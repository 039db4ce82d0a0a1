"""Small videos whose every frame is known."""

from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT, BITS = 192, 96, 12


def numbered(number):
    """The top half spells the number in binary; the bottom half is white on the left only, to show which way is up."""
    picture = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    for bit in range(BITS):
        picture[: HEIGHT // 2, bit * 16 : bit * 16 + 16] = 255 * (number >> bit & 1)
    picture[HEIGHT // 2 :, : WIDTH // 2] = 255
    return picture


def number_on(image):
    pixels = np.asarray(image.convert("L").resize((WIDTH, HEIGHT)))
    assert pixels[70, 40] > 128 > pixels[70, 150], "the picture is not upright"
    return sum(int(pixels[24, bit * 16 + 8] > 128) << bit for bit in range(BITS))


def write_video(
    path, pictures, times, codec="libx264", *, options=None, muxer=None, start=0, tone_at=None, prepare=None
):
    """`tone_at` adds a sound track that starts before the picture and is silent until that time on the picture's
    clock."""
    tick = Fraction(1, 24) if path.suffix == ".avi" or codec == "mpeg2video" else Fraction(1, 24000)
    with av.open(f"file:{path}", "w", options=muxer) as container:
        stream = container.add_stream(codec, 24, {"g": "30"} | (options or {}), time_base=tick)
        stream.bit_rate = 1_000_000
        sound = container.add_stream("mp2", 48000, layout="mono") if tone_at is not None else None
        for at, (picture, time) in enumerate(zip(pictures, times, strict=True)):
            if at == 0:
                stream.height, stream.width = picture.shape[:2]
                if prepare:
                    prepare(stream)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = round((start + time) / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            clock = np.arange(-24000, round(48000 * times[-1])) / 48000
            samples = (20000 * np.sin(2 * np.pi * 440 * clock) * (clock >= tone_at)).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
            frame.sample_rate, frame.pts, frame.time_base = 48000, round((start - 0.5) * 48000), Fraction(1, 48000)
            container.mux([*sound.encode(frame), *sound.encode()])
    return path


def write_numbered(path, times, codec="libx264", **options):
    return write_video(path, map(numbered, range(len(times))), times, codec, **options)


def scenery(seed, width=640):
    """A wide, smooth, random picture to pan across."""
    from PIL import Image

    coarse = np.random.default_rng(seed).integers(30, 226, (8, width // 12, 3), np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((width, HEIGHT), Image.Resampling.BICUBIC))


def pan(seed, frames, speed=0.3):
    wide = scenery(seed, WIDTH + int(frames * speed) + 12)
    return [wide[:, int(at * speed) : int(at * speed) + WIDTH] for at in range(frames)]


def blend(leaving, coming):
    shares = np.linspace(0, 1, len(leaving))
    return [(a * (1 - share) + b * share).astype(np.uint8) for a, b, share in zip(leaving, coming, shares, strict=True)]


def write_edit(path, pictures):
    return write_video(path, pictures, [at / 24 for at in range(len(pictures))])
