"""A tiny checkpoint of each backbone family: random weights, with the family's control tokens and prompt layout."""

import torch
import transformers as hf
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, trainers

from inference.prompts import build_prompt

CHAT = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
QWEN = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
LAYERS = 9
TEXT = {
    "vocab_size": 448,
    "hidden_size": 48,
    "intermediate_size": 64,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "bos_token_id": 0,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
VISION = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def _tokenizer(control, **named):
    """It merges newlines and spaces into words as the real ones do, so a prompt cut in the wrong place shows."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    lines = [
        build_prompt("What colour is the ball?", ["Red"]),
        "User: Question Assistant: Answer: A B C",
        "\n\n\n<img>",
    ]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    core.train_from_iterator(
        lines, trainers.BpeTrainer(vocab_size=420, initial_alphabet=alphabet, special_tokens=[*CHAT, *control])
    )
    core.add_tokens([AddedToken("<tool_call>", special=False)])
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|endoftext|>", extra_special_tokens=named
    )


def _template(opening, image, video, before_text="", closing="<|im_end|>\n"):
    return (
        f"{opening}{{% for part in messages[0].content %}}"
        f"{{{{ {{'image': {image!r}, 'video': {video!r}}}.get(part.type) or {before_text!r} + part.text }}}}"
        f"{{% endfor %}}{{{{ {closing!r} + '<|im_start|>assistant\\n' }}}}"
    )


def _qwen(opening):
    tokenizer = _tokenizer(QWEN)
    names = ["vision_start_token_id", "vision_end_token_id", "image_token_id", "video_token_id"]
    slots = [f"<|vision_start|><|{kind}_pad|><|vision_end|>" for kind in ("image", "video")]
    ids = dict(zip(names, tokenizer.convert_tokens_to_ids(QWEN), strict=True))
    return ids, {"tokenizer": tokenizer, "chat_template": _template(opening, *slots)}


def _qwen3_vl():
    ids, parts = _qwen("<|im_start|>user\n")
    rope = {"rope_type": "default", "rope_theta": 1000.0, "mrope_section": [2, 2, 2], "mrope_interleaved": True}
    vision = {"depth": 3, "hidden_size": 16, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 48}
    config = hf.Qwen3VLConfig(
        text_config=TEXT | {"head_dim": 12, "rope_parameters": rope},
        vision_config=vision | {"patch_size": 8, "num_position_embeddings": 16, "deepstack_visual_indexes": [0, 1]},
        **ids,
    )
    pixels = {"patch_size": 8, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    return config, hf.Qwen3VLProcessor(
        image_processor=hf.Qwen2VLImageProcessor(**pixels), video_processor=hf.Qwen3VLVideoProcessor(**pixels), **parts
    )


def _qwen2_5_vl():
    ids, parts = _qwen("<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n<|im_start|>user\n")
    rope = {"rope_type": "default", "rope_theta": 1000.0, "mrope_section": [2, 2, 2]}
    vision = {"depth": 2, "hidden_size": 16, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 48}
    config = hf.Qwen2_5_VLConfig(
        text_config=TEXT | {"rope_parameters": rope},
        vision_config=vision
        | {"patch_size": 7, "window_size": 28, "fullatt_block_indexes": [1], "tokens_per_second": 2},
        **ids,
    )
    return config, hf.Qwen2_5_VLProcessor(
        image_processor=hf.Qwen2VLImageProcessor(patch_size=7),
        video_processor=hf.Qwen2VLVideoProcessor(patch_size=7),
        **parts,
    )


def _internvl():
    """Its video processor is left at a size that is not the vision tower's, as in some published checkpoints."""
    named = {"start_image_token": "<img>", "end_image_token": "</img>", "context_image_token": "<IMG_CONTEXT>"}
    tokenizer = _tokenizer([*named.values(), "<video>"], video_token="<video>", **named)
    config = hf.InternVLConfig(
        text_config=TEXT | {"model_type": "qwen2"},
        vision_config=VISION | {"image_size": [32, 32], "patch_size": [8, 8]},
        image_token_id=tokenizer.context_image_token_id,
        image_seq_length=4,
    )
    return config, hf.InternVLProcessor(
        image_processor=hf.GotOcr2ImageProcessor(size={"height": 32, "width": 32}, image_mean=[0.4] * 3),
        video_processor=hf.InternVLVideoProcessor(),
        tokenizer=tokenizer,
        image_seq_length=4,
        chat_template=_template("<|im_start|>user\n", "<IMG_CONTEXT>\n", "<video>\n"),
    )


def _llava_onevision():
    tokenizer, size, grids = _tokenizer(["<image>", "<video>"]), {"height": 24, "width": 24}, [[24, 24], [24, 48]]
    config = hf.LlavaOnevisionConfig(
        text_config=TEXT | {"model_type": "qwen2"},
        vision_config=VISION | {"model_type": "siglip_vision_model", "image_size": 24, "patch_size": 8},
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
        video_token_index=tokenizer.convert_tokens_to_ids("<video>"),
        image_grid_pinpoints=grids,
    )
    return config, hf.LlavaOnevisionProcessor(
        image_processor=hf.LlavaOnevisionImageProcessor(size=size, image_grid_pinpoints=grids),
        video_processor=hf.LlavaOnevisionVideoProcessor(size=size),
        tokenizer=tokenizer,
        num_image_tokens=9,
        vision_feature_select_strategy="full",
        chat_template=_template("<|im_start|>user ", "<image>", "<video>", "\n", "<|im_end|>"),
    )


def _smolvlm():
    tokenizer = _tokenizer(["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"])
    config = hf.SmolVLMConfig(
        text_config=TEXT | {"model_type": "llama"},
        vision_config=VISION | {"image_size": 32, "patch_size": 8},
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=0,
    )
    return config, hf.SmolVLMProcessor(
        image_processor=hf.SmolVLMImageProcessor(max_image_size={"longest_edge": 32}),
        video_processor=hf.SmolVLMVideoProcessor(max_image_size={"longest_edge": 32}),
        tokenizer=tokenizer,
        image_seq_len=4,
        chat_template=hf.models.smolvlm.processing_smolvlm.DEFAULT_CHAT_TEMPLATE,
    )


BUILDERS = {each.__name__[1:]: each for each in (_qwen3_vl, _qwen2_5_vl, _internvl, _llava_onevision, _smolvlm)}


def write_checkpoint(folder, family, seed=0):
    """In shards, in bfloat16 and under the published tensor names. The weights are large enough for every input to
    move the logits, which the usual small ones are not."""
    config, processor = BUILDERS[family]()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = hf.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING[type(config)](config)
        for name, weight in model.named_parameters():
            if "embed_tokens" in name or "newline" in name:
                torch.nn.init.normal_(weight)
            elif weight.dim() > 1:
                torch.nn.init.normal_(weight, std=weight[0].numel() ** -0.5)
    model.to(torch.bfloat16).save_pretrained(folder, max_shard_size="200KB")
    processor.save_pretrained(folder)
    return str(folder)
