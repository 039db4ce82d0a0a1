"""`doctor` passes a sound backbone, and fails each broken one on the check that should catch it."""

import json
import sys
from dataclasses import replace

import pytest

from curation_app.cli import main
from inference.clear import equations, taps
from inference.clear.checks import checks, sample_request
from inference.clear.passes import Passes
from inference.models import inputs, loading
from inference.models.backbone import Backbone
from inference.models.backbones import qwen3_vl
from inference.models.backbones.qwen2_5_vl import Qwen25VL
from inference.models.backbones.qwen3_vl import Qwen3VL
from inference.models.chat import load_backbone
from inference.models.local import Prompt
from tests.tiny_models import write_checkpoint

show_video, inputs_with, steered, rows = Qwen3VL.show_video, Prompt.inputs_with, Passes.steered, taps.attention_rows


def at_24_fps(self, patches, duration):
    return show_video(self, [replace(patch, times=[at / 12]) for at, patch in enumerate(patches)], duration)


def evenly_spread(self, backbone, patches):
    return inputs_with(self, backbone, [replace(new, elapsed=old.elapsed) for new, old in zip(patches, self.patches)])  # noqa: B905


def a_place_late(self, layers, corrections):
    state = steered(self, layers, corrections)
    return replace(state, position=state.position + 1)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {name: write_checkpoint(tmp_path_factory.mktemp(name), name) for name in ("qwen3_vl", "qwen2_5_vl")}


FAULTS = {
    "wrong timestamps": ("qwen3_vl", Qwen3VL, "show_video", at_24_fps, [False, True, False]),
    "no deep stack": ("qwen3_vl", qwen3_vl, "deep_stack", lambda rows: None, [False, True, False]),
    "one axis": ("qwen2_5_vl", Qwen25VL, "placing", Backbone.placing, [False, True, False]),
    "a cache out of step": ("qwen3_vl", Passes, "steered", a_place_late, [True, False, False]),
    "false salient times": ("qwen2_5_vl", Prompt, "inputs_with", evenly_spread, [True, True, False]),
    "another query": ("qwen3_vl", taps, "attention_rows", lambda at, query: rows(at, query[1:]), [True, True, False]),
    "the wrong sign": ("qwen3_vl", equations, "residuals", lambda full, probe: probe - full, [True, True, False]),
    "no gate": ("qwen3_vl", equations, "gates", lambda full, *_: full[:, 0].isfinite(), [True, True, False]),
    "a crash": ("qwen3_vl", inputs.Tokens, "joined", lambda runs: runs[len(runs)], [False, False, False]),
}


@pytest.mark.parametrize(("family", "owner", "name", "broken", "expected"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_caught(folders, monkeypatch, family, owner, name, broken, expected):
    monkeypatch.setattr(owner, name, broken)
    found = checks(load_backbone(folders[family], "float32"), sample_request(16, (80, 48)))
    assert [check.passed for check in found] == expected


@pytest.fixture
def doctor(folders, monkeypatch, capsys):
    """In this process, so that the backbone can be broken."""

    def run(*arguments):
        monkeypatch.setattr(
            sys, "argv", ["reelproof", "doctor", "--model", folders["qwen2_5_vl"], "--frames=4", *arguments]
        )
        with pytest.raises(SystemExit) as leaving:
            main()
        return leaving.value.code, *capsys.readouterr()

    return run


def test_the_command_passes_a_sound_model_and_fails_a_broken_one(doctor, monkeypatch):
    status, out, _ = doctor("--json")
    report = json.loads(out)
    assert (status, report["passed"], report["dtype"], len(report["checks"])) == (0, True, "float32", 3)
    monkeypatch.setattr(Qwen25VL, "placing", Backbone.placing)
    status, out, errors = doctor()
    assert (status, out.count("FAILED"), "should not be trusted" in errors) == (1, 2, True)


def test_where_float32_does_not_fit_a_smaller_type_is_used_and_named(doctor, folders, monkeypatch):
    count = load_backbone(folders["qwen2_5_vl"]).model.num_parameters()
    memory = loading.psutil.virtual_memory()._replace(available=3 * count)
    monkeypatch.setattr(loading.psutil, "virtual_memory", lambda: memory)
    status, out, errors = doctor("--json")
    assert (status, json.loads(out)["dtype"][-2:], "float32 does not fit" in errors) == (0, "16", True)
    status, _, errors = doctor("--dtype", "float32")
    assert (status, "does not fit in the free memory in float32" in errors) == (1, True)
