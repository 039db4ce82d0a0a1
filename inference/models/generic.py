"""Any other transformers chat model, with or without vision, through its own template and `generate`."""

import threading
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from inference.errors import ModelError
from inference.models.chat import Reply, Request
from inference.models.loading import chat_processor, weights


def sees(config: Any) -> bool:
    return hasattr(config, "vision_config")


class GenericChat:
    takes_clips, concurrency = False, 1

    def __init__(self, name: str, config: Any, dtype: str | None = None) -> None:
        self.name, self.frame_size, self._lock = name, 512 if sees(config) else 0, threading.Lock()
        family = (
            transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
            if sees(config)
            else transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        )
        if type(config) not in family:
            raise ModelError(
                f"{name} is a {config.model_type} model, which cannot chat. Name an instruction-tuned model."
            )
        loader = transformers.AutoProcessor if sees(config) else transformers.AutoTokenizer
        self._processor = chat_processor(loader, name)
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)
        self._model = weights(family[type(config)], name, dtype)
        self._context = getattr(config.get_text_config(), "max_position_embeddings", 2**20)

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        with self._lock:
            return [self._generate(request, max_tokens) for request in requests]

    @torch.inference_mode()
    def choose(self, requests: Sequence[Request], choices: Sequence[str]) -> list[list[float]]:
        with self._lock:
            tokens = [self._tokenizer.encode(f" {choice}", add_special_tokens=False)[-1] for choice in choices]
            logits = (self._model(**self._inputs(request), logits_to_keep=1).logits[0, -1] for request in requests)
            return [row[tokens].float().softmax(dim=0).tolist() for row in logits]

    def _generate(self, request: Request, max_tokens: int) -> Reply:
        inputs = self._inputs(request)
        length = inputs["input_ids"].shape[1]
        if length >= self._context:
            return Reply(failure=f"the prompt has {length} tokens, and {self.name} reads {self._context}")
        room, stop = min(max_tokens, self._context - length), self._tokenizer.eos_token_id
        output = self._model.generate(
            **inputs, max_new_tokens=room, do_sample=False, eos_token_id=stop, pad_token_id=stop
        )
        return Reply(
            (request.reply_start + self._tokenizer.decode(output[0, length:], skip_special_tokens=True)).strip()
        )

    def _inputs(self, request: Request) -> Any:
        if request.frames and not self.frame_size:
            raise ModelError(f"{self.name} takes no pictures. Use it for mining or judging only.")
        pictures: list[dict[str, Any]] = []
        for frame in request.frames:
            pictures += [{"type": "text", "text": label}] if (label := request.label_of(frame)) else []
            pictures.append({"type": "image", "image": frame.image})

        def turn(role: str, text: str, before: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
            for token in self._tokenizer.all_special_tokens:
                text = text.replace(token, f"{token[0]} {token[1:]}")
            return {"role": role, "content": [*before, {"type": "text", "text": text}] if self.frame_size else text}

        turns = [*([turn("system", request.system)] if request.system else []), turn("user", request.text, pictures)]
        turns += [turn("assistant", request.reply_start)] if request.reply_start else []
        inputs = self._processor.apply_chat_template(
            turns,
            add_generation_prompt=not request.reply_start,
            continue_final_message=bool(request.reply_start),
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        return inputs.to(self._model.device, self._model.dtype) if self.frame_size else inputs.to(self._model.device)
