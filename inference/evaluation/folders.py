"""A run's folder: its record, its predictions as they are made, and those of its shards."""

import base64
import io
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from inference.cases import Case
from inference.errors import ReelproofError
from inference.evaluation.predictions import Prediction, Run
from inference.evaluation.showing import Shown
from inference.fingerprints import fingerprint
from inference.whole_files import held, write_whole

Shard = tuple[int, int]
"""Which, from 1, and of how many."""

_THUMBNAILS, _THUMBNAIL_PIXELS = 2500, 160
_MAY_MOVE, _MAY_BE_UNKNOWN = {"dataset", "split"}, {"revision", "dtype"}


class RunFolder:
    """A shard writes to a folder of its own inside the run's, so that shards made apart can be copied together."""

    def __init__(self, path: Path, run: Run, shard: Shard | None = None) -> None:
        self.path, self.run = path, run
        self._own = path / "shard-{}-of-{}".format(*shard) if shard else path
        self.made: dict[str, Prediction] = {}
        self._lock = threading.Lock()
        self.read()

    def read(self) -> None:
        """Take in every prediction so far. Those of a run with other settings are refused."""
        for folder in self._parts():
            path = folder / "predictions.jsonl"
            # A killed run can leave half a line.
            if lines := path.read_bytes().split(b"\n")[:-1] if path.exists() else []:
                self._check(folder)
            for line in filter(bytes.strip, lines):
                try:
                    self._take(Prediction.model_validate_json(line))
                except ValidationError:
                    raise ReelproofError(f"{path}: has a line that is no prediction. Choose another --out.") from None

    def use_dtype(self, dtype: str) -> None:
        self.run = self.run.model_copy(update={"dtype": dtype})
        self.read()

    def lacks(self, case: Case) -> bool:
        """A case that got no reply is asked again."""
        return case.id not in self.made or self.made[case.id].failure is not None

    @contextmanager
    def writing(self) -> Iterator[None]:
        with held(self._own, "Another eval is writing to {}. Wait for it, or use --shard."):
            self.read()
            write_whole(self._own / "run.json", self.run.model_dump_json(indent=2) + "\n")
            with (self._own / "predictions.jsonl").open("a+b") as file:
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
            yield

    def add(self, prediction: Prediction) -> None:
        with self._lock, (self._own / "predictions.jsonl").open("a", encoding="utf-8", newline="\n") as file:
            print(prediction.line(), file=file)
            self._take(prediction)

    def keep_thumbnails(self, case: Case, shown: Shown) -> None:
        """For the report, of the first videos."""
        folder = self._own / "thumbnails"
        if not shown.frames or (len(list(folder.glob("*.json"))) + 1) * len(shown.frames) > _THUMBNAILS:
            return
        small = []
        for frame in shown.frames:
            (image := frame.image.copy()).thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
            image.save(jpeg := io.BytesIO(), "JPEG", quality=70)
            small.append(base64.b64encode(jpeg.getvalue()).decode())
        write_whole(folder / _thumbnails_name(case, shown.times), json.dumps(small))

    def thumbnails(self, cases: Sequence[Case]) -> dict[str, list[tuple[float, bytes]]]:
        kept = {
            path.name: [base64.b64decode(each) for each in json.loads(path.read_bytes())]
            for folder in self._parts()
            for path in folder.glob("thumbnails/*.json")
        }
        times = {case.id: self.made[case.id].frame_times or [] for case in cases}
        return {
            case.id: list(zip(times[case.id], images, strict=True))
            for case in cases
            if (images := kept.get(_thumbnails_name(case, times[case.id])))
        }

    def finish(self, cases: Sequence[Case], scores: str, report: str) -> None:
        files = {
            "run.json": self.run.model_dump_json(indent=2) + "\n",
            "predictions.jsonl": "".join(self.made[case.id].line() + "\n" for case in cases),
            "scores.json": scores + "\n",
            "report.html": report,
        }
        for name, text in files.items():
            write_whole(self.path / name, text)

    def _parts(self) -> list[Path]:
        return [self.path, *sorted(self.path.glob("shard-*-of-*"))]

    def _take(self, prediction: Prediction) -> None:
        if prediction.id not in self.made or self.made[prediction.id].failure:
            self.made[prediction.id] = prediction

    def _check(self, folder: Path) -> None:
        earlier = None
        with suppress(OSError, ValidationError):
            earlier = Run.model_validate_json((folder / "run.json").read_bytes())
        if earlier is None:
            raise ReelproofError(f"{folder} holds predictions with no readable run.json. Choose another --out.")
        learnt = {name: getattr(earlier, name) for name in _MAY_BE_UNKNOWN if getattr(self.run, name) is None}
        self.run = self.run.model_copy(update=learnt)
        different = [
            name
            for name, value in earlier
            if name not in _MAY_MOVE and value != getattr(self.run, name) and (value or name not in _MAY_BE_UNKNOWN)
        ]
        if different:
            raise ReelproofError(f"{folder} holds a run that differs in: {', '.join(different)}. Choose another --out.")


def _thumbnails_name(case: Case, times: Sequence[float]) -> str:
    return fingerprint(case.video, case.video_sha256, [round(time, 3) for time in times]) + ".json"
