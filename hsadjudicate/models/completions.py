"""One request to a server: the parts that it may reject, and what it answered.

Servers differ, so nothing in an answer is taken for granted.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hsadjudicate.models.replies import read_reply
from hsadjudicate.records import NoVote
from hsadjudicate.scheme import Scheme, label_key

Messages = Sequence[Mapping[str, str]]
RequestSettings = Mapping[str, Any]

NO_SYSTEM = "no_system_message"
"""A setting of our own, which is not sent."""

_UNKNOWN = "unsupported|not (supported|permitted|allowed)|unknown|unrecogni[sz]ed"
_NAMED_BY = {
    "top_logprobs": "top_logprobs",
    "logprobs": "logprob",
    "response_format": "response.format|json.schema|structured|grammar|guided",
    NO_SYSTEM: "system|role|developer",
    "temperature": "temperature",
    "max_completion_tokens": "max_completion_tokens",
    "max_tokens": rf"^(?=.*max_(completion_)?tokens)(?=.*({_UNKNOWN}))",
}
"""Each fallback, and how a server would call for it."""
_GUESSES = ("logprobs", "response_format", NO_SYSTEM, "temperature")
"""The limit on tokens is not among them, since it bounds the cost."""


def with_fallbacks(settings: RequestSettings, fallbacks: Iterable[str]) -> dict[str, Any]:
    changed = dict(settings)
    for name in fallbacks:
        if name == NO_SYSTEM:
            changed[name] = True
        elif name == "top_logprobs" and name in changed:
            changed[name] = 5
        elif name == "max_completion_tokens" and "max_tokens" in changed:
            changed[name] = changed.pop("max_tokens")
        elif name == "max_tokens":
            changed.pop(name, changed.pop("max_completion_tokens", None))
        elif name in _GUESSES:
            changed.pop(name, changed.pop(f"top_{name}", None))
    return changed


def next_fallback(
    settings: RequestSettings, messages: Messages, said: str, guess: bool
) -> str | None:
    """One that changes the request: that which the server calls for, or with `guess` any."""
    named = [name for name, words in _NAMED_BY.items() if re.search(words, said, re.I | re.S)]
    now = request(settings, messages)
    useful = (
        name
        for name in [*named, *(_GUESSES if guess else ())]
        if request(with_fallbacks(settings, [name]), messages) != now
    )
    return next(useful, None)


def request(settings: RequestSettings, messages: Messages) -> dict[str, Any]:
    """The parameters to send."""
    if settings.get(NO_SYSTEM):
        messages = [{"role": "user", "content": "\n\n".join(each["content"] for each in messages)}]
    return {**{k: v for k, v in settings.items() if k != NO_SYSTEM}, "messages": messages}


_NEGLIGIBLE = 0.01
_FEW_LABELS = 9
"""Of so few, one that the server does not list counts as 0, as in the votes of earlier releases."""
_PART_OF_A_LETTER = re.compile(r"^$|\ufffd|\\[xu]|\\$|<0x").search


class Token(NamedTuple):
    """One that the model wrote, and the log-probabilities of it and of its nearest rivals."""

    text: str
    candidates: Mapping[str, float]


def label_probabilities(
    label: str, tokens: Sequence[Token], scheme: Scheme, prompt: str = "", explain: bool = False
) -> list[float] | None:
    """In the scheme's order, from the tokens at which the label was chosen.

    It follows the written label for as long as it could still have become another. None if the
    tokens do not spell that label, if a likely candidate could have become either of two labels, or
    if a likely label may be missing from the candidates. None for a set too: in a list, a label's
    probability is that of coming next, and not that of applying.
    """
    if scheme.multi:
        return None
    # A server may tidy its reply, as by taking off a code fence, so the tokens are read afresh.
    reply = "".join(token.text for token in tokens)
    reading = read_reply(reply, scheme, prompt=prompt, explain=explain)
    if reading is None or reading.label != label:
        return None
    spellings = {**scheme.aliases, **{label_key(label): label for label in scheme.labels}}

    def could_become(text: str) -> set[str]:
        begun = re.sub(r"[\s_]+", " ", text.lstrip(" \t\n*_`\"'").casefold())
        exact = spellings.get(begun.rstrip(" .,:;*`\"'}"))
        longer = {label for key, label in spellings.items() if begun and key.startswith(begun)}
        return longer | ({exact} if exact else set())

    shares, along, written, position = dict.fromkeys(scheme.labels, 0.0), 1.0, "", 0
    possible, unlisted = set(scheme.labels), 0.0
    for token in tokens:
        begins, position = position, position + len(token.text)
        if position <= reading.start:
            continue
        lead = reply[begins : reading.start]
        odds = {text: along * math.exp(log) for text, log in token.candidates.items()}
        unseen = set(possible)
        for text, share in odds.items():
            labels = could_become(written + text.removeprefix(lead))
            unseen -= labels
            if _PART_OF_A_LETTER(text) and not all(map(str.isascii, possible)):
                labels = possible
            if text != token.text and len(labels) == 1:
                shares[labels.pop()] += share
            elif text != token.text and labels and share > _NEGLIGIBLE:
                return None
        unlisted += min(along - sum(odds.values()), len(unseen) * min(odds.values()))
        written += token.text.removeprefix(lead)
        along = odds[token.text]
        if len(possible := could_become(written)) <= 1:
            break
    else:
        return None  # Nothing tells how likely it was to go on to a longer label.
    shares[label] += along
    if len(shares) > _FEW_LABELS and unlisted > _NEGLIGIBLE * sum(shares.values()):
        return None
    total = sum(shares.values())
    return [round(share / total, 6) for share in shares.values()] if total > 0 else None


Hide = Callable[[str], str]
UNREACHABLE = 0
"""In place of a status."""

# A server's words choose only how an error is counted and explained, never what happens next.
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|too (long|large)|too many tokens", re.I)
_RAN_OUT = re.compile(r"output limit|max.{0,20}tokens.{0,30}reached", re.IGNORECASE)
_NO_MODEL = re.compile(r"model.{0,99}(not.found|not exist)|(unknown|invalid|no such).model", re.I)

_FINISHED = re.compile(r"$|stop|end|eos|eog|complete|finish|normal", re.IGNORECASE)
_CUT_OFF = re.compile(r"length|max_|token_limit|context", re.IGNORECASE)
_BROKEN = re.compile(r"error|abort|cancel|resource|timeout", re.IGNORECASE)

_ANSWER = ("text", "output_text", None)
"""The types of a message's parts that are not its reasoning."""


@dataclass(frozen=True)
class Completion:
    """A server's answer.

    With `stopped`, `text` is not the model's answer but what came in its place. `usage` is the
    tokens of the prompt and of the answer, where the server counts them.
    """

    text: str
    stopped: NoVote | None = None
    tokens: tuple[Token, ...] = ()
    usage: tuple[int, int] | None = None
    model: str = ""
    ran_out: bool = False
    """Whether the limit on tokens ended it."""


@dataclass(frozen=True)
class Failure:
    """Why a request got no answer. `said` holds no secret."""

    said: str
    status: int

    @property
    def may_pass(self) -> bool:
        """Whether the same request is worth sending again at once."""
        return self.status in (UNREACHABLE, 408, 409, 429) or self.status >= 500

    @property
    def ends_run(self) -> bool:
        """Whether the status is seldom a post's doing, so that the server is checked at once."""
        return self.status in (UNREACHABLE, 401, 402, 404, 407) or 300 <= self.status < 400

    @property
    def ran_out(self) -> bool:
        return bool(_RAN_OUT.search(self.said))

    def for_post(self) -> "Completion | Failure":
        """What it comes to, given that the server answers about other posts."""
        if self.may_pass or self.ends_run or self.status < 400:
            return self
        is_unreadable = self.ran_out or self.status == 413 or _TOO_LONG.search(self.said)
        kind = NoVote.UNREADABLE if is_unreadable else NoVote.REFUSED
        return Completion(self.said, kind, ran_out=self.ran_out)

    def for_run(self, model: str) -> str:
        """What to say after "The server", given that it answers about no post."""
        if self.status == UNREACHABLE:
            return f"cannot be reached: {self.said}"
        if self.status < 500 and _NO_MODEL.search(self.said):
            return f'has no model "{model}". {self.said}'
        if self.status in (401, 403):
            other = ", or else the prompt" if self.status == 403 else ""
            return f"rejects the key in OPENAI_API_KEY{other}. {self.said}"
        if self.status == 404:
            advice = "Check the model's name, and whether the address should end in /v1"
            return f'has no "{model}" there. {advice}. {self.said}'
        if self.ends_run:
            return f"turned the request down. {self.said}"
        if self.ran_out:
            return f"ran out of tokens before any answer. Raise --max-tokens. {self.said}"
        return f"fails even on a harmless post, so the posts are not the cause. {self.said}"


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "".join(_text(_at(part, "text")) for part in value if _at(part, "type") in _ANSWER)
    # JSON can spell half a character, which no file can hold.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _tokens(listed: Any) -> tuple[Token, ...]:
    try:
        tokens = []
        for each in listed:
            candidates = {
                _text(top["token"]): float(top["logprob"]) for top in each["top_logprobs"]
            }
            if not candidates or not all(log <= 1e-3 for log in candidates.values()):
                return ()
            written = _text(each["token"])
            tokens.append(Token(written, {written: min(float(each["logprob"]), 0), **candidates}))
    except (LookupError, TypeError, ValueError):
        return ()
    return tuple(tokens)


def _strings(value: Any, depth: int = 4) -> Iterator[str]:
    if isinstance(value, str):
        yield _text(value)
    elif depth and isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each, depth - 1)


def read_error(status: int, error: Any, hide: Hide) -> Failure:
    """With all of its words, since a router puts the cause in a field of its own."""
    words = dict.fromkeys(filter(None, [_text(_at(error, "message")), *_strings(error)]))
    return Failure(f"HTTP {status}: {hide('; '.join(words))[:2000]}", status)


def read_completion(body: bytes, hide: Hide) -> Completion | Failure:
    """Of a 200. `hide` takes the secrets out of a text, and sees each before it is cut."""
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        answer = None
    choice, usage = _at(answer, "choices", 0), _at(answer, "usage")
    finish = _text(_at(choice, "finish_reason"))
    if error := _at(answer, "error") or _at(choice, "error") or (_BROKEN.search(finish) and finish):
        code = _at(error, "code")  # A router passes on the status of the server behind it.
        return read_error(code if code in (400, 403, 413, 422, 429, 451) else 200, error, hide)
    if not isinstance(choice, dict):
        said = "; ".join(_strings(answer)) or body.decode(errors="replace")
        return Failure(f"It sent no chat completion: {hide(said)[:200]}", 200)
    counts = _at(usage, "prompt_tokens"), _at(usage, "completion_tokens")
    refusal, ran_out = _text(_at(choice, "message", "refusal")), bool(_CUT_OFF.search(finish))
    # Whatever else ended the answer, it was not the model.
    was_stopped = not (ran_out or _FINISHED.match(finish))
    text = refusal or _text(_at(choice, "message", "content")) or (finish if was_stopped else "")
    return Completion(
        hide(text),
        NoVote.REFUSED if refusal or was_stopped else None,
        _tokens(_at(choice, "logprobs", "content")),
        counts if all(isinstance(count, int) for count in counts) else None,
        hide(_text(_at(answer, "model"))),
        ran_out,
    )
