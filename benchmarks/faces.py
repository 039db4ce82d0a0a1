"""Characters in a film, beside `FaceAnalysis.get` on one frame a second; and naming on the ORL faces.
Usage: MEDIA [PACK]"""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

import av
import numpy as np
from insightface.app import FaceAnalysis

from benchmarks.timing import DATA, race
from inference.video.reader import Video
from pipelines.faces.cast import cast_photos, read_cast
from pipelines.faces.characters import find_characters
from pipelines.faces.model import FaceModel
from pipelines.faces.track import box_overlap
from pipelines.faces.tracking import find_tracks
from pipelines.shots import detect_shots
from tests.face_weights import buffalo_sc
from tests.talkies import parade, write_cast, write_talkie


def peer_faces(analysis: FaceAnalysis, path: Path) -> list:
    found, second = [], 0
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        for frame in container.decode(video=0):
            if frame.time >= second + 0.5 - 1e-6:
                scale = np.array([frame.width, frame.height] * 2)
                faces = analysis.get(frame.to_ndarray(format="bgr24"))
                found += [(second, face.bbox / scale, face.bbox[3] - face.bbox[1], face.det_score) for face in faces]
                second += 1
    return found


def main(media: Path, pack: Path) -> None:
    model, analysis = FaceModel(str(pack)), FaceAnalysis(str(pack), allowed_modules=["detection", "recognition"])
    analysis.prepare(ctx_id=-1)
    for path in [
        media / "films" / "tears_of_steel.mp4",
        media / "faces" / "obama_speech.mp4",
        *DATA.glob("1080p.mp4"),
    ]:

        def ours(path=path, shots=()):
            return find_characters(find_tracks(Video(path), model, shots=shots), {})

        peer = {"FaceAnalysis.get": partial(peer_faces, analysis, path)}
        race(path.name, ours, peer)
        race("  with the shots known", partial(ours, shots=detect_shots(Video(path))), peer)
        boxes = [box for each in ours() for track in each.tracks for box in track.boxes]
        faces = peer_faces(analysis, path)
        missed = [
            (second, round(height), round(float(score), 2))
            for second, box, height, score in faces
            if not any(second == at and box_overlap(box, own) > 0.4 for at, own in boxes)
        ]
        print(f"  {len(ours())} characters hold {len(faces) - len(missed)} of the peer's {len(faces)} faces")
        print(f"  not held, as (second, pixels, score): {missed}")

    orl, counts = media / "faces" / "orl", Counter()
    for seed, height in enumerate([80, 112, 200, 360], 11):
        film, known = parade(seed), range(1 + seed % 2, 21, 2)
        path = write_talkie(DATA / "parade.mp4", film, orl, height=height, moving=True)
        cast = write_cast(DATA / f"cast-{seed % 2}", orl, {person: str(person) for person in known})
        characters = find_characters(find_tracks(Video(path), model), read_cast(cast_photos(cast, path), model).faces)
        for shot in film.shots:
            names = {each.name for each in characters if any(a <= shot.start + 1 < b for a, b in each.spans)}
            counts[
                shot.person in known, names == {str(shot.person)} if shot.person in known else bool(names - {None})
            ] += 1
    print(f"ORL: {counts[True, True]} of {counts[True, True] + counts[True, False]} shots named right;", end=" ")
    print(f"{counts[False, True]} of {counts[False, True] + counts[False, False]} strangers' shots named")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else buffalo_sc())
