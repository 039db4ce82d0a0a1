"""Asking a chat model for a reply that follows a schema."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from inference.causes import explain
from inference.errors import ModelError
from inference.models.chat import ChatModel, Reply, Request
from inference.prompts import fill, template
from inference.replies import without_thinking


class Form(BaseModel):
    """A reply's shape. Strict schemas need every field required and no others allowed; reading is more lenient."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, json_schema_extra={"additionalProperties": False})


Filled = TypeVar("Filled", bound=Form)


@dataclass(frozen=True)
class Failed:
    cause: str
    detail: str | None = None
    """What the service said, where no reply came."""

    def of_judge(self, judge: str) -> ModelError:
        advice = f"{self.detail} Run it again, or name another judge." if self.detail else "Name a more capable judge."
        return ModelError(f"{judge} graded nothing, since {self.cause}. {advice}")


def ask(model: ChatModel, form: type[Filled], requests: Sequence[Request], max_tokens: int) -> list[Filled | Failed]:
    """The schema goes in the prompt too, since local models and some servers do not enforce it."""
    instruction = fill(template("inference.prompts", "schema"), schema=json.dumps(form.model_json_schema()))
    asked = [replace(each, text=f"{each.text}\n\n{instruction}", schema=form, reply_start='{"') for each in requests]
    return [_read(reply, form) for reply in model.reply(asked, max_tokens)]


def _read(reply: Reply, form: type[Filled]) -> Filled | Failed:
    if reply.failure:
        return Failed(reply.failure, reply.detail)
    text = without_thinking(reply.text)
    try:
        return form.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        broken = error.errors()[0]["type"] == "json_invalid"
        return Failed("the reply was not JSON" if broken else f"the reply did not follow the schema ({explain(error)})")
