"""Three checks that the baseline and CLEAR compute what they should on a backbone's weights."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from PIL import Image, ImageDraw
from torch import Tensor

from inference.clear.chat import ClearChat
from inference.clear.oracle import Oracle
from inference.clear.steering import PROBES, Steering
from inference.errors import ModelError
from inference.models.backbone import Backbone, State
from inference.models.chat import Request
from inference.models.local import LocalChat
from inference.models.reference import own_generation, own_inputs
from inference.prompts import ANSWER_START, build_prompt, query_in
from inference.spans import spread
from inference.video.reader import Frame

_TOLERANCES = {torch.float32: 1e-3, torch.float16: 0.04, torch.bfloat16: 0.2}
"""How far rounding may move a row of logits, as a share of its spread."""
_BASELINE, _ALPHA_ZERO, _ORACLE = "baseline", "alpha 0", "four passes"
_BLOCK = Steering().block
_TOKENS, _STRONG_ALPHA, _SECONDS_A_FRAME = 4, 1.0, 9.3
_QUESTION, _OPTIONS = "What colour is the ball at the end?", ["Red", "Green", "Blue", "There is no ball"]


@dataclass(frozen=True)
class Check:
    """`difference` is the largest between two rows of logits, as a share of their spread; None if the
    check could not run."""

    name: str
    passed: bool
    difference: float | None
    tolerance: float
    detail: str


def sample_request(frames: int, size: tuple[int, int] = (448, 252)) -> Request:
    """A question on a drawn ball that crosses the picture and changes colour."""
    duration, shown = frames * _SECONDS_A_FRAME, []
    for number, time in enumerate(spread((0, duration), frames)):
        image = Image.new("RGB", size, f"hsl({number * 67 % 360}, 30%, {80 - number * 23 % 60}%)")
        centre = size[0] * time / duration, size[1] * (0.5 + 0.2 * math.sin(number))
        ImageDraw.Draw(image).circle(centre, size[1] / 4, f"hsl({round(240 * time / duration)}, 90%, 45%)")
        shown.append(Frame(time, image))
    prompt = build_prompt(_QUESTION, _OPTIONS)
    return Request(prompt, shown, duration, ANSWER_START, query=query_in(prompt, _QUESTION, _OPTIONS))


def checks(backbone: Backbone, request: Request) -> Iterator[Check]:
    """Each as it is done. A check that cannot run has failed."""
    plain = LocalChat(backbone)
    for name, check in {_BASELINE: baseline_check, _ALPHA_ZERO: alpha_zero_check, _ORACLE: oracle_check}.items():
        try:
            yield check(plain, request)
        except torch.OutOfMemoryError as error:
            raise ModelError("The checks ran out of GPU memory. Use fewer frames or a smaller data type.") from error
        except (RuntimeError, ValueError, TypeError, LookupError, AttributeError) as error:
            yield Check(name, False, None, _TOLERANCES[backbone.model.dtype], f"{type(error).__name__}: {error}")


def baseline_check(chat: LocalChat, request: Request) -> Check:
    backbone = chat.backbone
    own = own_generation(backbone, own_inputs(backbone, request), _TOKENS)
    difference = _difference(_along(backbone, next(chat.prefilled([request])), own.tokens), own.logits)
    [reply] = chat.reply([request], _TOKENS)
    expected = (request.reply_start + backbone.processor.decode(own.tokens, skip_special_tokens=True)).strip()
    # In a smaller type, rounding can decide between two tokens.
    same = reply.text == expected or backbone.model.dtype != torch.float32
    faults = [] if same else [f"the reply is {reply.text!r} and not {expected!r}"]
    return _judged(_BASELINE, backbone, difference, faults, "the baseline equals the model's processor and generate")


def alpha_zero_check(plain: LocalChat, request: Request) -> Check:
    """Every gate fires. The baseline's logits are taken before CLEAR has touched the model."""
    backbone, baseline = plain.backbone, next(plain.prefilled([request]))
    reply = [int(baseline.logits.argmax())] * _TOKENS
    expected = _along(backbone, baseline, reply)
    logits = _along(backbone, _clear_beside(plain).prefill(request, Steering(alpha=0, tau=0))[0], reply)
    return _judged(_ALPHA_ZERO, backbone, _difference(logits, expected), [], "CLEAR with alpha = 0 equals the baseline")


def oracle_check(plain: LocalChat, request: Request, block: tuple[float, float] = _BLOCK) -> Check:
    """Tau is set between two of the distances, so that some gates fire and some do not."""
    backbone, chat, watching = plain.backbone, _clear_beside(plain), Steering(alpha=0, block=block)
    layers, tolerance = watching.layers(len(backbone.decoder.layers)), _TOLERANCES[backbone.model.dtype]
    unsteered, seen = chat.prefill(request, watching)
    oracle, faults = Oracle(backbone, request, layers), []

    scores = oracle.clip_scores
    if not torch.allclose(chat.passes(request, [watching]).clip_scores(layers), scores, rtol=tolerance, atol=0):
        faults.append("the clips' attention differs")
    chosen = [any(a <= request.frames[clip.start].time < b for a, b in seen.salient) for clip in oracle.clips]
    best = scores.topk(Steering.salient(len(scores))).values
    if sum(chosen) != len(best) or scores[chosen].min() < best.min() * (1 - tolerance):
        faults.append("other clips are salient")

    probes = oracle.probes([clip for clip, salient in zip(oracle.clips, chosen, strict=True) if salient])
    distances = torch.stack([oracle.distances(probes[name]) for name in PROBES]).cpu()
    if not torch.allclose(torch.tensor([seen.distances[name] for name in PROBES]), distances, 2 * tolerance, 1e-4):
        faults.append("the distances differ")

    tau = _dividing(distances)
    state, trace = chat.prefill(request, Steering(alpha=_STRONG_ALPHA, tau=tau, block=block))
    gates = [trace.gates[name] for name in PROBES]
    if gates != (distances > tau).tolist():
        faults.append("other gates fire")
    own = oracle.steered(list(probes.values()), _STRONG_ALPHA, tau, _TOKENS)
    logits = _along(backbone, state, own.tokens)
    if not _difference(unsteered.logits, own.logits[:1]) > 2 * _difference(logits[:1], own.logits[:1]):
        faults.append("steering does not stand out from the difference")
    fired = f"{sum(map(sum, gates))} of {distances.numel()} gates firing"
    return _judged(
        _ORACLE, backbone, _difference(logits, own.logits), faults, f"CLEAR equals four plain passes, with {fired}"
    )


def _clear_beside(plain: LocalChat) -> ClearChat:
    chat = ClearChat(plain.backbone)
    chat.features = plain.features
    return chat


def _dividing(distances: Tensor) -> float:
    """The middle of the widest gap in the lower half, where rounding is least likely to tip a gate."""
    ordered = distances.flatten().nan_to_num().sort().values[: distances.numel() // 2 + 1]
    at = int(ordered.diff().argmax())
    return float(ordered[at : at + 2].mean().clamp(0, 2))


def _along(backbone: Backbone, state: State, reply: list[int]) -> Tensor:
    """The logits before each of a reply's tokens."""
    rows = [state.logits]
    for token in reply[:-1]:
        rows.append((state := backbone.step(state, [token])).logits)
    return torch.cat(rows)


def _difference(logits: Tensor, expected: Tensor) -> float:
    """Logits that are not numbers are as far off as can be shown."""
    error, size = (logits - expected).std(dim=1), expected.std(dim=1)
    return float((error / size).nan_to_num(1e9, 1e9).max())


def _judged(name: str, backbone: Backbone, difference: float, faults: list[str], claim: str) -> Check:
    tolerance = _TOLERANCES[backbone.model.dtype]
    faults = [*faults, *["the logits differ"] * (difference > tolerance)]
    return Check(name, not faults, difference, tolerance, "; ".join(faults) or claim)
