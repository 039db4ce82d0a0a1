"""Turning text into tokens, where only a model's own markup can hold a control token."""

import re
from collections.abc import Sequence
from typing import Any

from tokenizers import Tokenizer


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, own = tokenizer, tokenizer.backend_tokenizer
        # `split_special_tokens` would miss control tokens that are not flagged special, such as Qwen's <tool_call>.
        self._plain = Tokenizer(own.model)
        self._plain.normalizer, self._plain.pre_tokenizer = own.normalizer, own.pre_tokenizer
        self._control = re.compile("|".join(map(re.escape, sorted(tokenizer.get_added_vocab(), key=len, reverse=True))))

    def plain(self, text: str) -> list[int]:
        """Text that spells a control token stays text."""
        return list(self._plain.encode(text).ids)

    def plain_with_part(self, text: str, part: range) -> tuple[list[int], range]:
        """A text's tokens, and which of them hold these of its characters."""
        encoded = self._plain.encode(text)
        inside = [at for at, (start, end) in enumerate(encoded.offsets) if start < part.stop and part.start < end]
        return list(encoded.ids), range(inside[0], inside[-1] + 1) if inside else range(0)

    def markup(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def split_markup(self, text: str) -> tuple[str, str]:
        """Markup up to its last control token, and the plain text after that, which can merge with what follows."""
        end = max((found.end() for found in self._control.finditer(text)), default=0)
        return text[:end], text[end:]

    def text(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))
