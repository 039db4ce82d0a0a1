"""The catalogue: each film's title, year, language, genre and licence, and the filter on them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

from inference.errors import ReelproofError
from inference.tables import Row, read_table

_LIMIT_MB = 50
_COLUMNS = {
    "file": ("file", "filename", "video", "videofile", "path", "filepath"),
    "title": ("title", "filmtitle", "movietitle", "primarytitle", "film", "movie", "name", "originaltitle"),
    "year": ("year", "releaseyear", "startyear", "yearofrelease", "released", "releasedate", "date"),
    "language": ("language", "languages", "lang", "originallanguage", "spokenlanguage", "spokenlanguages"),
    "genre": ("genre", "genres"),
    "licence": ("licence", "license", "rights"),
}
_UNKNOWN = {"n/a", "#n/a", "na", "nan", "null", "none", "unknown", "-", "–", "?", "\\n", "tbd"}
_NO_SPEECH = {"silent", "no dialogue", "no dialog", "no language", "zxx", "und"}
_YEAR = re.compile(r"(?<!\d)(1[89]|2[01])(\d\d)(?!\d)|^(1[89]|2[01])(\d\d)[01]\d[0-3]\d$")


@dataclass(frozen=True)
class Entry:
    title: str | None = None
    year: int | None = None
    language: str | None = None
    genre: str | None = None
    licence: str | None = None


def filtered_because(entry: Entry, languages: Sequence[str], from_year: int) -> str | None:
    """A film passes on whatever the catalogue does not say of it, and on any one of its languages."""
    if entry.year and entry.year < from_year:
        return f"it is from {entry.year}, before {from_year}"
    own = {_language(each) for each in re.split(r"[,;/|&+]| and ", entry.language or "") if each.strip()} - _NO_SPEECH
    if own and languages and own.isdisjoint(map(_language, languages)):
        return f"its language is {entry.language}, not {' or '.join(languages)}"
    return None


@cache
def _language(text: str) -> str:
    """One spelling for English, en, ENG and en-US."""
    name = _plain(re.sub(r"\(.*\)|(?<=^..)[-_]\w+$", "", text.strip()))
    if name in _NO_SPEECH | {"english"}:
        return name
    import pycountry

    codes = ({field: name} for field in ("alpha_2", "alpha_3", "bibliographic"))
    known = next(filter(None, (pycountry.languages.get(**code) for code in codes)), None)
    name = _plain(re.sub(r" \(.*", "", known.name)) if known else name
    return "english" if name.endswith(" english") else name


class Catalog:
    """A row is for the video that its `file` column names, or else for those whose name begins with its title."""

    def __init__(self, path: Path) -> None:
        self._path = path
        rows = read_table(path, _COLUMNS, ("title", "file"), _LIMIT_MB)
        self._by_file: dict[str, list[Row]] = {}
        self._by_title: dict[str, list[Row]] = {}
        for row in rows:
            if file := row.cells.get("file"):
                self._by_file.setdefault(_plain(PureWindowsPath(file).name), []).append(row)
            elif title := row.cells.get("title"):
                self._by_title.setdefault(_plain(re.sub(r"^(.*), (The|An?)$", r"\2 \1", title)), []).append(row)

    def entry_for(self, video: Path) -> Entry | None:
        name = _plain(video.stem)
        rows = [
            row
            for table in (self._by_file, self._by_title)
            for key in (_plain(video.name), name)
            for row in table.get(key, [])
        ]
        # A title may be followed by its year and anything, or by a part's number, but not by more title.
        for ending in reversed(list(re.finditer(r" (?=(?:1[89]|20)\d\d\b|(?:part|cd|disc) ?\d|\d{3,4}p\b)", name))):
            rows = rows or self._by_title.get(name[: ending.start()], [])
        entries = {self._entry(row): row.place for row in rows}
        if len(entries) > 1:
            entries = {each: place for each, place in entries.items() if str(each.year) in name.split()} or entries
        if len(entries) > 1:
            places = " and ".join(entries.values())
            raise ReelproofError(f"{self._path}: {places} could both be {video.name}; say which in a column named file")
        return next(iter(entries), None)

    def _entry(self, row: Row) -> Entry:
        cells = {name: text for name, text in row.cells.items() if name == "title" or text.casefold() not in _UNKNOWN}
        year = None
        if written := cells.get("year"):
            if not (found := _YEAR.search(re.sub(r"^([12])[,. '’](\d{3})\b", r"\1\2", written))):
                raise ReelproofError(f"{self._path}, {row.place}: {written!r} is no year; write all four digits")
            year = int("".join(filter(None, found.groups())))
        return Entry(cells.get("title"), year, cells.get("language"), cells.get("genre"), cells.get("licence"))


def _plain(text: str) -> str:
    letters = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return " ".join(re.findall(r"[^\W_]+", re.sub("['’]", "", letters.casefold()).replace("&", " and ")))
