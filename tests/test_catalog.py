import json
from pathlib import Path

import pytest

from curation_app.jobs.plan import plan
from curation_app.library import set_kind
from curation_app.settings import read_settings
from inference.errors import ReelproofError
from pipelines.catalog import Catalog, Entry, filtered_because
from tests.conftest import reelproof, reelproof_json

CLEAN = 'title,year,language,genre,licence\nAmélie,2001,French,"Comedy, Romance",Own\nThe Kid,1921,English,Drama,CC0\n'
AMELIE = Entry("Amélie", 2001, "French", "Comedy, Romance", "Own")
RECORD = {"Title": "Amélie", "Year": 2001, "Language": ["French"], "Genres": ["Comedy", "Romance"], "License": "Own"}


def entry(tmp_path, data, video="amelie.mkv", name="films.csv"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return Catalog(tmp_path / name).entry_for(Path(video))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\t R", ", R").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";").replace('"Comedy; Romance"', "Comedy, Romance"),
        "Our films, 2026,,,\n,,,,\n\n" + CLEAN.replace("\nThe", "\n,,,,\nThe") + "\n\n",
        CLEAN.replace("title,year,language,genre,licence", " Film Title , RELEASE_YEAR,Language(s),Genres,License"),
        *(
            CLEAN.replace("2001", year)
            for year in ['"2,001"', "2001.0", "25/04/2001", "2001-04-25", '"April 25, 2001"']
        ),
    ],
)
def test_a_catalogue_as_people_save_it(tmp_path, saved):
    assert entry(tmp_path, saved) == AMELIE


@pytest.mark.parametrize("document", [[RECORD], {"films": [RECORD]}, RECORD, {"Amélie": RECORD}])
def test_a_catalogue_as_json(tmp_path, document):
    assert entry(tmp_path, json.dumps(document, indent=1), name="films.json") == AMELIE


@pytest.mark.parametrize(
    ("video", "year"),
    [
        ("The.Kid.1921.1080p.mkv", 1921),
        ("the_kid (2019).mp4", 2019),
        ("Alien part2.mp4", 1979),
        ("Alien Nation.mp4", None),
        ("x.MP4", 1950),
    ],
)
def test_a_video_finds_its_own_row(tmp_path, video, year):
    found = entry(
        tmp_path, 'title,year,file\n"Kid, The",1921,\nThe Kid,2019,\nAlien,1979,\nOther,1950,D:\\films\\X.mp4\n', video
    )
    assert (found and found.year) == year


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("2001", "25/04/01"), "line 2: '25/04/01' is no year"),
        (CLEAN + "Amelie,1999,,,\n", "line 2 and line 4 could both be"),
        (CLEAN.replace('"', ""), "line 2 has more cells"),
        ("a,b\n1,2\n", "no rows under a heading title or file"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_place(tmp_path, text, cause):
    with pytest.raises(ReelproofError, match=cause):
        entry(tmp_path, text)


@pytest.mark.parametrize(
    ("language", "passes"),
    [
        ("EN", True),
        ("eng", True),
        ("Ｅnglish.", True),
        ("en-US", True),
        ("French, English", True),
        ("Silent", True),
        (None, True),
        ("fr", False),
    ],
)
def test_the_filter_knows_a_language_by_any_spelling(language, passes):
    assert (filtered_because(Entry(year=1960, language=language), ["English"], 1960) is None) == passes


def test_a_filtered_film_is_listed_and_waits_for_another_setting(workspace, film, tmp_path):
    (tmp_path / "films.csv").write_text("title,year\nFilm,1936\n")
    reelproof("add", film, "--catalog", "films.csv")
    set_kind(workspace, "glvc")
    assert reelproof_json("mine")["filtered"] == {"film.mp4": "it is from 1936, before 1960"}
    assert "before 1960" in reelproof("status").stdout
    (workspace.folder / "settings.toml").write_text("[glvc]\nfrom_year = 1900\n")
    assert "clues" in [task.stage for task in plan(workspace, read_settings(workspace.folder), "mine")]
