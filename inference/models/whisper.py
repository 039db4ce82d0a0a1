"""Speech to timed text."""

import torch
from transformers import AutoProcessor, GenerationConfig, WhisperForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput

from inference.models.loading import pretrained, weights
from inference.subtitles.cues import Cue
from inference.video.sound import SPEECH_RATE, Samples

_TOKENS_A_SECOND = 8
_SURE = 0.5


class Whisper:
    def __init__(self, name: str) -> None:
        self._model = weights(WhisperForConditionalGeneration, name)
        self._model.generation_config = pretrained(GenerationConfig, name)
        self._processor = pretrained(AutoProcessor, name)

    @torch.inference_mode()
    def transcribe(self, takes: list[Samples]) -> list[list[Cue]]:
        """What is said in each take of up to 30 s, in its own language, at Whisper's rough times. Whisper makes words
        up for grunts and music, so a take that it doubts to be speech in any one language gets none."""
        model, config = self._model, self._model.generation_config
        features = self._processor(takes, sampling_rate=SPEECH_RATE, return_tensors="pt")["input_features"]
        heard = model.get_encoder()(features.to(model.device, model.dtype)).last_hidden_state
        opening = torch.full((len(takes), 1), config.decoder_start_token_id, device=model.device)
        first = model(encoder_outputs=(heard,), decoder_input_ids=opening).logits[:, 0].float().softmax(dim=1)
        languages = getattr(config, "lang_to_id", None) or {}
        silence = config.no_timestamps_token_id - 1
        sure, language = (first[:, list(languages.values())] if languages else 1 - first[:, [silence]]).max(dim=1)
        kept = [at for at in range(len(takes)) if sure[at] >= _SURE]
        cues: list[list[Cue]] = [[] for _ in takes]
        if kept:
            task = (
                {"task": "transcribe", "language": [list(languages)[language[at]] for at in kept]} if languages else {}
            )
            tokens = model.generate(
                encoder_outputs=BaseModelOutput(heard[kept]),
                return_timestamps=True,
                force_unique_generate_call=True,
                max_new_tokens=16 + _TOKENS_A_SECOND * max(map(len, takes)) // SPEECH_RATE,
                **task,
            )
            for at, row in zip(kept, tokens.tolist(), strict=True):
                cues[at] = self._cues(row, len(takes[at]) / SPEECH_RATE)
        return cues

    def _cues(self, tokens: list[int], length: float) -> list[Cue]:
        """Text lies between time tokens, which count fiftieths of a second. The last may be missing."""
        zero = self._model.generation_config.no_timestamps_token_id + 1
        cues, start, words = [], 0.0, []
        for token in [*tokens, zero + round(50 * length)]:
            if token < zero:
                words.append(token)
                continue
            if text := self._processor.tokenizer.decode(words, skip_special_tokens=True).strip():
                cues.append(Cue(start, max(start, (token - zero) / 50), text))
            start, words = (token - zero) / 50, []
        return cues
