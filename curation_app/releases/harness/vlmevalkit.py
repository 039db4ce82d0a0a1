"""This release as a VLMEvalKit dataset. VLMEvalKit has no plug-ins, so this script adds the class and runs its run.py:

    python harness/vlmevalkit.py path/to/VLMEvalKit/run.py --config config.json

The config names {"class": "Reelproof", "dataset": "Reelproof", "nframe": 16}.
"""

import hashlib
import runpy
import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import vlmeval.dataset
from reelproof_rules import RELEASE, marks, video_of
from vlmeval.dataset.video_base import VideoBaseDataset
from vlmeval.smp import LMUDataRoot, load


class Reelproof(VideoBaseDataset):
    TYPE = "Video-VQA"

    def __init__(self, dataset="Reelproof", nframe=0, fps=-1):
        super().__init__(dataset=dataset, nframe=nframe, fps=fps)

    @classmethod
    def supported_datasets(cls):
        return ["Reelproof"]

    def prepare_dataset(self, dataset):
        """VLMEvalKit wants a folder of NAME.mp4 files, and keeps frames under those names."""
        splits = [RELEASE / "parquet" / f"{split}.parquet" for split in ("test", "validation", "train")]
        self.cases = pq.read_table(split := next(filter(Path.exists, splits))).to_pylist()
        root = Path(LMUDataRoot()) / "reelproof" / _name(split)
        root.mkdir(parents=True, exist_ok=True)
        names = [_name(video_of(case)) for case in self.cases]
        for name, case in zip(names, self.cases, strict=True):
            if not (link := root / f"{name}.mp4").is_symlink():
                link.symlink_to(video_of(case))
        table = {"index": range(len(names)), "video": names, "question": [case["question"] for case in self.cases]}
        pd.DataFrame(table).to_csv(root / "cases.tsv", sep="\t", index=False)
        return {"root": str(root), "data_file": str(root / "cases.tsv")}

    def build_prompt(self, line, video_llm):
        line = self.data.iloc[line] if isinstance(line, int) else line
        if video_llm:
            shown = [{"type": "video", "value": str(Path(self.data_root) / f"{line['video']}.mp4")}]
        else:
            shown = [{"type": "image", "value": path} for path in self.save_video_frames(line["video"])]
        return [*shown, {"type": "text", "value": self.cases[line["index"]]["prompt"]}]

    def evaluate(self, eval_file, **judge_kwargs):
        table, found = load(eval_file), defaultdict(list)
        replies = dict(zip(table["index"], table["prediction"].fillna(""), strict=True))
        for index, case in enumerate(self.cases):
            for name, mark in marks(case, str(replies.get(index, ""))).items():
                found[name].append(mark)
        return {name: sum(each) / len(each) for name, each in found.items()}


def _name(path):
    return "v" + hashlib.sha256(f"{path} {Path(path).stat().st_mtime_ns}".encode()).hexdigest()[:16]


if __name__ == "__main__":
    vlmeval.dataset.Reelproof = Reelproof
    vlmeval.dataset.DATASET_CLASSES.append(Reelproof)
    vlmeval.dataset.SUPPORTED_DATASETS.append("Reelproof")
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
