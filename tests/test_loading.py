"""Loading checkpoints, naming their revisions, and keeping what they have computed."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.torch
import torch
from PIL import Image

from inference.cache import MediaCache, cache_folder
from inference.clear.checks import sample_request
from inference.errors import ModelError
from inference.models import loading
from inference.models.cached import CachedChat
from inference.models.chat import Request, load_backbone, load_chat_model
from inference.models.local import LocalChat
from inference.models.revisions import revision_of
from tests.tiny_models import write_checkpoint

VIDEO = sample_request(4, (80, 48))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REELPROOF_CACHE", str(tmp_path / "cache"))
    return Path(write_checkpoint(tmp_path / "model", "qwen3_vl"))


def rewrite(folder, change):
    """Join a checkpoint's shards into one file, with its tensors changed."""
    tensors = {}
    for shard in folder.glob("*.safetensors"):
        tensors |= safetensors.torch.load(shard.read_bytes())
        shard.unlink()
    (folder / "model.safetensors.index.json").unlink()
    safetensors.torch.save_file(change(tensors), folder / "model.safetensors")


def configure(folder, **settings):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | settings))


def test_llava_loads_under_its_published_tensor_names(tmp_path):
    folder = Path(write_checkpoint(tmp_path / "model", "llava_onevision"))
    before = load_backbone(str(folder)).model.state_dict()
    rewrite(folder, lambda old: {key.replace("vision_tower.", "vision_tower.vision_model."): old[key] for key in old})
    after = load_backbone(str(folder)).model.state_dict()
    assert all(before[key].equal(after[key]) for key in before)


def test_a_tied_head_needs_no_tensor_of_its_own(folder):
    rewrite(folder, lambda old: {key: old[key] for key in old if key != "lm_head.weight"})
    with pytest.raises(ModelError, match=r"lacks 1 of the tensors .* lm_head\.weight"):
        load_backbone(str(folder))
    configure(folder, tie_word_embeddings=True)
    backbone = load_backbone(str(folder))
    assert backbone.head.weight.equal(backbone.decoder.get_input_embeddings().weight)


def test_the_model_takes_the_tensors_that_were_read_and_makes_no_copy(folder, monkeypatch):
    read, original = [], loading._tensors
    monkeypatch.setattr(loading, "hardware", lambda: (torch.device("cpu"), torch.float32))
    monkeypatch.setattr(loading, "_tensors", lambda *given: read.extend((got := original(*given)).values()) or got)
    model = load_backbone(str(folder)).model
    assert {weight.data_ptr() for weight in model.parameters()} == {tensor.data_ptr() for tensor in read}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "could not be loaded"),
        (lambda folder: max(folder.glob("*.safetensors")).write_bytes(b"cut"), "missing or damaged"),
        (lambda folder: max(folder.glob("*.safetensors")).unlink(), "missing or damaged"),
        (lambda folder: rewrite(folder, lambda old: old | {"lm_head.weight": torch.ones(2, 2)}), "lacks 1 of"),
        (lambda folder: configure(folder, quantization_config={"quant_method": "fp8"}), "quantized"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "llama"}'), "not a backbone"),
        (lambda folder: (folder / "chat_template.jinja").unlink(), "no chat template"),
        (lambda folder: (folder / "chat_template.jinja").write_text("{{ messages[0].content[-1].text }}"), "not put"),
    ],
)
def test_a_checkpoint_that_cannot_be_used_is_explained(folder, spoil, message):
    spoil(folder)
    with pytest.raises(ModelError, match=message):
        LocalChat(load_backbone(str(folder))).reply([VIDEO], 1)


def test_an_unknown_data_type_and_a_hosted_model_are_explained(folder):
    with pytest.raises(ModelError, match="float32, bfloat16, float16"):
        load_backbone(str(folder), "int8")
    with pytest.raises(ModelError, match="is hosted"):
        load_backbone("openai:gpt-5")


def test_a_folder_s_revision_follows_its_weights_and_not_its_place(folder, tmp_path):
    assert revision_of(str(folder)) == revision_of(str(shutil.copytree(folder, tmp_path / "copy")))
    assert revision_of(str(folder)) != revision_of(write_checkpoint(tmp_path / "other", "qwen3_vl", seed=1))
    with pytest.raises(ModelError, match="safetensors file"):
        revision_of(str(tmp_path))
    script = "import sys; from inference.models.revisions import *; revision_of(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "transformers"} & set(loaded.split())


def test_features_on_disk_serve_only_the_same_weights_and_a_damaged_entry_is_a_miss(folder):
    def run(dtype="bfloat16"):
        chat, encoded = load_chat_model(str(folder), dtype, MediaCache()), []
        with chat.backbone.model.model.visual.register_forward_hook(lambda *_: encoded.append(1)):
            return next(chat.prefilled([VIDEO])).logits.tolist(), len(encoded)

    logits, encoded = run()
    assert (encoded, run()) == (2, (logits, 0))
    cut, flipped = (path for path in cache_folder().rglob("*") if path.is_file())
    cut.write_bytes(cut.read_bytes()[:100])
    flipped.write_bytes((data := flipped.read_bytes())[:-9] + bytes([data[-9] ^ 1]) + data[-8:])
    assert (run(), run()) == ((logits, 2), (logits, 0))
    assert run("float32")[1] == 2
    write_checkpoint(folder, "qwen3_vl", seed=1)
    assert run()[1] == 2


def test_a_cached_reply_needs_no_model(folder):
    chat, cache, requests = load_chat_model(str(folder)), {}, [Request("What is it?", VIDEO.frames[:1])]
    first = CachedChat("model", lambda _: chat, cache).reply(requests, 3)
    assert CachedChat("model", pytest.fail, cache).reply(requests, 3) == first
    other = replace(VIDEO.frames[1], time=VIDEO.frames[0].time)
    CachedChat("model", lambda _: chat, cache).reply([Request("What is it?", [other])], 3)
    assert len(cache) == 2


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("qwen2_5_vl", {"patch_size": 7, "min_pixels": 3136, "max_pixels": 12845056}),
        ("qwen3_vl", {"patch_size": 8, "size": {"shortest_edge": 4096, "longest_edge": 25165824}}),
    ],
)
def test_the_qwens_keep_to_the_pixel_budget_under_their_published_settings(tmp_path, family, settings):
    folder = Path(write_checkpoint(tmp_path / "model", family))
    (folder / "processor_config.json").unlink()
    for name in ("preprocessor_config.json", "video_preprocessor_config.json"):
        (folder / name).write_text(json.dumps(settings | {"temporal_patch_size": 2, "merge_size": 2}))
    backbone = load_backbone(str(folder), "float32")
    rows, columns = backbone.encode([Image.new("RGB", (1280, 720))] * 2, still=False).shape[1:3]
    assert (rows, columns) == (14, 26)
