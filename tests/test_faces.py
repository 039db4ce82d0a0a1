import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from curation_app.characters import CharacterEdit, characters_of, edit_characters, regroup, store_tracks
from curation_app.store.tables import SceneRow, VideoRow
from inference.errors import ReelproofError
from inference.video.reader import Video
from pipelines.faces import packs
from pipelines.faces.cast import cast_photos, read_cast
from pipelines.faces.characters import find_characters
from pipelines.faces.model import FaceModel
from pipelines.faces.track import Track
from pipelines.faces.tracking import find_tracks
from pipelines.ingest import ingest
from tests.conftest import reelproof_json
from tests.talkies import parade, write_cast, write_talkie


@pytest.fixture(scope="module")
def model(face_pack):
    return FaceModel(str(face_pack))


def test_the_installed_opencv_needs_no_display_libraries():
    code = "import cv2, cv2.version, sys; sys.exit(not cv2.version.headless)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.weights
@pytest.mark.parametrize("height", [112, 360])
def test_cast_members_are_named_and_strangers_are_not(orl, face_pack, tmp_path, height):
    film, names = parade(height), {person: f"Actor {person}" for person in range(1, 21, 2)}
    path, cast = write_talkie(tmp_path / "a.mp4", film, orl, height=height), write_cast(tmp_path / "cast", orl, names)
    characters = reelproof_json("inspect", "faces", path, "--cast", cast, "--face-model", face_pack)
    seen = [
        [each["name"] for each in characters if any(a <= shot.start + 1 < b for a, b in each["spans"])]
        for shot in film.shots
    ]
    assert seen == [[names.get(shot.person)] for shot in film.shots]
    assert len(characters) == 20


@pytest.mark.weights
def test_awkward_photos_give_the_right_face_or_a_message(media, model, tmp_path):
    portraits, cast = media / "faces" / "portraits", tmp_path / "cast"
    (cast / "Speaker").mkdir(parents=True)
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.open(portraits / "obama2.jpg").transpose(Image.Transpose.ROTATE_90).save(
        cast / "Speaker" / "1.JPG", exif=turned
    )
    shutil.copy(portraits / "biden.jpg", cast / "Listener.jpeg")
    shutil.copy(portraits / "two_people.jpg", cast / "Both.jpg")
    Image.new("RGB", (300, 300), "teal").save(cast / "Wall.png")
    (cast / "Broken.jpg").write_bytes(b"no picture")
    (cast / "._Listener.jpeg").write_bytes(b"hidden")
    known = read_cast(cast_photos(cast, tmp_path / "a.mp4"), model)
    causes = {path.stem: cause[:14] for path, cause in known.problems.items()}
    assert causes == {"Both": "shows 2 faces;", "Wall": "shows no face ", "Broken": "cannot be read"}
    characters = find_characters(find_tracks(Video(media / "faces" / "obama_speech.mp4"), model), known.faces)
    assert sorted((each.name, each.spans) for each in characters) == [
        ("Listener", [(0, 8.75)]),
        ("Speaker", [(0, 8.75)]),
    ]


@pytest.mark.weights
def test_a_film_with_no_faces_has_no_characters_and_a_turned_one_has_its_own(film, media, model):
    assert find_characters(find_tracks(Video(film), model), {}) == []
    assert len(find_characters(find_tracks(Video(media / "awkward" / "made_rotation_90.mp4"), model), {})) >= 2


@pytest.mark.weights
def test_known_shots_give_the_same_tracks(media, model, tmp_path):
    video = Video(media / "films" / "tears_of_steel.mp4")
    alone, helped = (find_tracks(video, model, shots=shots) for shots in ((), ingest(video, tmp_path / "frames.zip")))
    assert len(alone) > 10
    assert [(each.span, each.boxes, each.portrait) for each in alone] == [
        (each.span, each.boxes, each.portrait) for each in helped
    ]


def test_a_folder_named_like_a_film_is_its_own_cast(tmp_path):
    for name in ("Shared.jpg", "ALPHA/Ann.png", "ALPHA/Bob/1.png", "beta/Cy.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    films = [tmp_path / f"{name}.mp4" for name in ("alpha", "beta", "gamma")]
    assert [[photo.name for photo in cast_photos(tmp_path, film, films)] for film in films] == [
        ["Ann", "Bob"],
        ["Cy"],
        ["Shared"],
    ]


def test_weights_that_cannot_be_used_name_the_fix(face_pack, tmp_path, server, monkeypatch):
    shutil.copytree(face_pack, tmp_path / "deep" / "pack")
    with pytest.raises(packs.NoFaceModel, match="one folder too deep"):
        FaceModel(str(tmp_path / "deep"))
    (tmp_path / "deep" / "pack" / "w600k_mbf.onnx").unlink()
    with pytest.raises(packs.NoFaceModel, match="both a detection and a recognition"):
        FaceModel(str(tmp_path / "deep" / "pack"))
    (tmp_path / "deep" / "pack" / "cut_off.onnx").write_bytes(b"\x08\x06\x12")
    with pytest.raises(packs.NoFaceModel, match="no whole ONNX model"):
        FaceModel(str(tmp_path / "deep" / "pack"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("insightface.utils.storage.MODEL_ZOO_RELEASE_DOWNLOAD_URL", f"{server.url}/nothing/")
    with pytest.raises(packs.NoFaceModel, match=r"could not be downloaded.*--face-model.*non-commercial"):
        packs.fetch("buffalo_l")


def track(person, start):
    return Track(
        (start, start + 2.0),
        [(start, (0.1, 0.1, 0.5, 0.5)), (start + 1, (0.1, 0.1, 0.5, 0.5))],
        0.9,
        np.eye(4, dtype=np.float32)[person],
        b"jpeg",
    )


def test_lookalikes_who_share_the_screen_are_two_people():
    assert len(find_characters([track(0, 0), track(0, 0)], {})) == 2
    assert len(find_characters([track(0, 0), track(0, 2)], {})) == 1


def test_a_curator_s_changes_outlast_new_photos_and_a_new_face_model(workspace):
    tracks = [track(0, 0), track(1, 10), track(0, 20), track(2, 130), track(3, 140)]
    with workspace.write() as session:
        session.add(VideoRow(sha256="a", name="a.mp4", duration=240, width=9, height=9))
        session.flush()
        store_tracks(session, 1, tracks)
        regroup(session, 1, {})
        session.add_all(
            SceneRow(video_id=1, start=start, end=start + 120, mined="key", miner="timeline") for start in (0, 120)
        )

    def gallery():
        with workspace.read() as session:
            return {each.label: [track.start for track in each.tracks] for each in characters_of(session, 1)}

    def edit(action, **what):
        return edit_characters(workspace, CharacterEdit(video=1, action=action, **what))

    assert gallery() == {"Person 1": [0, 20], "Person 2": [10], "Person 3": [130], "Person 4": [140]}
    edit("name", characters=[2], name=" Ann  Lee ")
    with pytest.raises(ReelproofError, match="already a character"):
        edit("name", characters=[1], name="ann lee")
    assert (edit("merge", characters=[1, 2]), edit("split", tracks=[1])) == (
        "Merged into Ann Lee.",
        "Split off as Person 5.",
    )
    with workspace.read() as session:
        assert session.scalars(select(SceneRow.mined).order_by(SceneRow.start)).all() == [None, "key"]
    edit("dismiss", tracks=[5])
    with pytest.raises(ReelproofError, match="changed meanwhile"):
        edit("merge", characters=[1, 2])
    with workspace.write() as session:
        store_tracks(session, 1, tracks)
        regroup(session, 1, {"Cy": np.eye(4, dtype=np.float32)[[2]], "Wrong": np.eye(4, dtype=np.float32)[[1]]})
    assert gallery() == {"Ann Lee": [10, 20], "Person 5": [0], "Cy": [130]}
