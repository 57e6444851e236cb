"""A prompt in a model's own chat template, and the tokens of a post and of each answer in it."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from itertools import product, takewhile
from typing import Any, NamedTuple

import numpy as np
from jinja2 import TemplateError
from numpy.typing import NDArray

from hsadjudicate.errors import InputError
from hsadjudicate.models.prompts import PLACE, Prompt

Ids = tuple[int, ...]


class Spelling(NamedTuple):
    text: str
    label: str


class Scores(NamedTuple):
    """The labels' probabilities, in the scheme's order. They summed to `mass` before scaling."""

    best: Spelling
    shares: list[float]
    mass: float


class LabelSpellings:
    """The answers that a model may give, as tokens.

    `stems` are the beginnings of answers after which the next token must be scored. They start with
    the empty one, and each comes after its own beginnings. `steps` lists, for each token that is
    scored, the index of its stem and the token.
    """

    def __init__(
        self,
        name: str,
        labels: Sequence[str],
        answers: Mapping[str, str],
        encode: Callable[[str], Sequence[int]],
        unknown: int | None,
        spaced: bool,
        exact: bool = False,
    ) -> None:
        """With `spaced`, a reply may start with a space. Unless `exact`, its case may differ.

        `unknown` is the tokenizer's token.
        """
        self._labels = list(labels)
        self._spellings: dict[Ids, Spelling] = {}
        # The answers as they are given come first, so that none is lost to another's variant.
        for case in (str,) if exact else (str, str.capitalize, str.lower):
            for answer, label in answers.items():
                for lead in ("", " ") if spaced else ("",):
                    ids = tuple(encode(lead + case(answer)))
                    if ids and unknown not in ids:
                        self._spellings.setdefault(ids, Spelling(lead + case(answer), label))
        for label in set(answers.values()) - {each.label for each in self._spellings.values()}:
            raise InputError(
                f"The tokenizer of {name} cannot spell {label}, or not apart from another label. "
                f"Ask for other answers with --prompt {name}=FILE, and read them with --map."
            )
        steps = sorted({ids[: end + 1] for ids in self._spellings for end in range(len(ids))})
        self.stems = sorted({step[:-1] for step in steps})
        self.steps = [(self.stems.index(step[:-1]), step[-1]) for step in steps]
        self._steps_of = [
            [steps.index(ids[: end + 1]) for end in range(len(ids))] for ids in self._spellings
        ]
        place = {ids: at for at, ids in enumerate(self._spellings)}
        self._extends = [
            next((place[ids[:end]] for end in range(len(ids) - 1, 0, -1) if ids[:end] in place), -1)
            for ids in self._spellings
        ]

    def ids(self, spelling: Spelling) -> Ids:
        return next(ids for ids, each in self._spellings.items() if each == spelling)

    def scores(self, logs: NDArray[np.float64]) -> Scores | None:
        """From the log-probability of each of the `steps`. None if those are not finite."""
        whole = np.array([logs[steps].sum() for steps in self._steps_of])
        if not np.isfinite(top := whole.max()):
            return None
        begun = np.exp(whole - top)
        # A reply that goes on to a longer answer is not the shorter one that it starts with.
        own = begun.copy()
        for longer, shorter in enumerate(self._extends):
            if shorter >= 0:
                own[shorter] -= begun[longer]
        own = own.clip(min=0)
        spellings = list(self._spellings.values())
        owners = np.array([self._labels.index(each.label) for each in spellings])
        totals = np.bincount(owners, own, len(self._labels))
        best = spellings[np.where(owners == totals.argmax(), own, -1).argmax()]
        shares = (totals / totals.sum()).round(6).tolist()
        return Scores(best, shares, float(totals.sum() * np.exp(top)))


LONGEST_POST = 2048
LEAST_ROOM = 16
# Some templates state today's date, which would give a rater another prompt every day.
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_FIXED_DAY = date(2025, 1, 1)
_POST = "\ue000post\ue000"  # Unlike PLACE, nobody's guidelines hold it.
_OPENING = "\ue000opening\ue000"
_ANSWER = "\ue000answer\ue000"
_FAULTS = (TemplateError, TypeError, ValueError)
_MARKUP = re.compile(r"<.+>|\[.+\]")
_THOUGHT = re.compile("think|thought", re.IGNORECASE)
# Tokenizers do not always call these special. Others, such as <b>, are part of a text.
_MARK = re.compile(rf"<.*[|｜].*>|[<\[].*(?:{_THOUGHT.pattern}).*[>\]]", re.IGNORECASE)
_OPEN_THOUGHT = re.compile(rf"([<\[](?:\w+:)?(?:{_THOUGHT.pattern})\w*[>\]])\s*\Z", re.IGNORECASE)


class Encoded(NamedTuple):
    text: str
    ids: list[int]
    truncated: bool


def opens_a_thought(mark: str) -> bool:
    return bool(_THOUGHT.search(mark)) and not re.search("(?i)/|end", mark)


class ChatPrompt:
    """A prompt in a model's chat template.

    `post_tokens` is the room for a post, once `reply_tokens` of the `context` are set aside.
    `prefix` has the tokens that come before the post. `marks` are the tokens that divide a reply
    into parts, and `heading` is what the model must write before its answer, such as the name of a
    channel. `name` is the rater's, for an error. With `first_token`, no answer is looked for.
    """

    def __init__(
        self,
        name: str,
        tokenizer: Any,
        prompt: Prompt,
        context: int,
        reply_tokens: int,
        first_token: bool = False,
    ) -> None:
        self._name, self._tokenizer, self._prompt = name, tokenizer, prompt
        text, self.heading = _render(name, tokenizer, prompt, first_token)
        self._parts = [part.replace(_OPENING, prompt.opening()) for part in text.split(_POST)]
        start = text.find(_OPENING)
        self._examples = [(start, start + len(prompt.opening()))] if start >= 0 else []
        self.text = text.replace(_POST, PLACE).replace(_OPENING, prompt.opening(texts=False))
        """All that the model reads, with `PLACE` for the post, and no example's text."""
        self.wording = f"{prompt.system}\n{prompt.user}"
        """What the model is told, without its template."""
        template = tokenizer.get_chat_template().encode()
        self.template_hash = f"sha256:{hashlib.sha256(template).hexdigest()[:16]}"
        self.marks = frozenset(_marks(tokenizer))
        self._controls = {
            token: added.content
            for token, added in tokenizer.added_tokens_decoder.items()
            if added.special or _MARKUP.fullmatch(added.content)
        }
        self._bare = self._ids("")
        pairs = zip(self._ids("a"), self._ids("0"), strict=False)
        self.prefix = [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
        self._places = len(self._parts) - 1
        room = (context - reply_tokens - len(self._bare)) // self._places
        if room < LEAST_ROOM:
            raise InputError(
                f"The instructions of {name} leave no room for a post: they take "
                f"{len(self._bare):,} tokens and its answer {reply_tokens}, and the model reads "
                f"{context:,}. Shorten the guidelines or the prompt, "
                f"{'ask for fewer --examples, ' if self._examples else ''}or take another model."
            )
        self.post_tokens = min(room, LONGEST_POST)

    def encode(self, post: str) -> Encoded:
        """A post that is too long loses its end."""
        whole = text = self._prompt.escape(post)
        most = len(self._bare) + self._places * self.post_tokens
        while len(ids := self._ids(text)) > most:
            starts = [start for start, _ in self._tokenise(text, True)["offset_mapping"]]
            room, size = most - len(self._bare), len(ids) - len(self._bare)
            kept = min(len(starts) - 1, len(starts) * room // size)
            text = text[: min(starts[kept], len(text) - 1) if starts else 0]
        return Encoded(text, ids, text != whole)

    def reply(self, text: str, opening: str = "") -> list[int]:
        """Its tokens after a reply's `opening`. Alone, a text may get a leading space."""
        start = "".join(self._parts) + opening
        before, ids = (self._tokenise(each, False)["input_ids"] for each in (start, start + text))
        if ids[: len(before)] == before:
            return list(ids[len(before) :])
        return list(self._tokenise(text, True)["input_ids"])

    def answers(
        self,
        labels: Sequence[str],
        scored: Mapping[str, str],
        opening: str,
        spaced: bool,
        exact: bool = False,
    ) -> LabelSpellings:
        """As they are spelt after a reply's `opening`."""
        encode, unknown = partial(self.reply, opening=opening), self._tokenizer.unk_token_id
        return LabelSpellings(self._name, labels, scored, encode, unknown, spaced, exact)

    def _ids(self, post: str) -> list[int]:
        """The prompt's tokens, taken whole as in training. Then all posts lose control tokens."""
        text = post.join(self._parts)
        spans, end = list(self._examples), 0
        for part in self._parts[:-1]:
            end += len(part) + len(post)
            spans.append((end - len(post), end))
        found, ids = self._tokenise(text, False), []
        for token, (start, end) in zip(found["input_ids"], found["offset_mapping"], strict=True):
            # Its offsets may take in the white space around it.
            at = text.find(self._controls[token], start, end) if token in self._controls else -1
            if at >= 0 and any(a < at + len(self._controls[token]) and at < b for a, b in spans):
                ids += self._as_text(text[start:end])
            else:
                ids.append(token)
        return ids

    def _as_text(self, control: str) -> list[int]:
        ids: list[int] = self._tokenise(control, True)["input_ids"]
        if self._controls.keys().isdisjoint(ids):
            return ids
        return [token for letter in control for token in self._tokenise(letter, True)["input_ids"]]

    def _tokenise(self, text: str, as_text: bool) -> Any:
        return self._tokenizer(
            text,
            add_special_tokens=False,
            split_special_tokens=as_text,
            return_offsets_mapping=True,
            verbose=False,
        )


class _Rendered(NamedTuple):
    """`text` ends where the model takes over. `heading` is as in `ChatPrompt`."""

    text: str
    heading: str = ""


def _render(name: str, tokenizer: Any, prompt: Prompt, first_token: bool) -> _Rendered:
    """In the first shape of messages from which the template leaves nothing out."""
    template = tokenizer.get_chat_template()
    template = _TODAY.sub(lambda call: repr(_FIXED_DAY.strftime(call[2])), template)
    # A safety classifier's template may take its policy as a variable, and no system message.
    policy = {"guideline": prompt.system} if prompt.system and not first_token else {}

    def apply(messages: Sequence[tuple[str, str]], typed: bool) -> str:
        contents = [[{"type": "text", "text": text}] if typed else text for _, text in messages]
        text: str = tokenizer.apply_chat_template(
            [{"role": m[0], "content": each} for m, each in zip(messages, contents, strict=True)],
            tokenize=False,
            add_generation_prompt=messages[-1][0] == "user",
            enable_thinking=False,
            chat_template=template,
            **policy,
        )
        return text

    user = ("user", (prompt.opening() and _OPENING) + prompt.user.replace(PLACE, _POST))
    shapes = [[user]]
    if prompt.system:
        shapes = [
            [("system", prompt.system), user],
            [user],
            [("user", f"{prompt.system}\n\n{user[1]}")],
        ]
    faults = []
    for typed, messages in product([False, True], shapes):
        try:
            text = apply(messages, typed)
        except _FAULTS as error:
            faults.append(str(error).rstrip("."))
            continue
        if _POST not in text or prompt.system not in text:
            continue
        if text.rstrip().endswith("<think>"):
            return _Rendered(f"{text}\n</think>\n\n")
        if first_token:
            return _Rendered(text)
        answered = ""
        with suppress(*_FAULTS):
            answered = apply([*messages, ("assistant", _ANSWER)], typed)
        return _up_to_answer(text, answered, _marks(tokenizer).values())
    fault = faults[0] if faults else "it leaves out part of the message"
    if "guideline" in fault:
        fault += f". Give {name} the policy in a --prompt file that has no {PLACE}"
    raise InputError(f"The chat template of {name} cannot be used: {fault}.")


def _up_to_answer(asked: str, answered: str, marks: Collection[str]) -> _Rendered:
    """A template shows where an answer starts when it writes out a conversation that has one."""
    before, answer, after = answered.partition(_ANSWER)
    for mark in marks:
        after = after.replace(mark, "")
    # A safety classifier's template takes that answer for one more text to be judged.
    if answer and not after.strip() and before.startswith(asked[: asked.rindex(_POST)]):
        heading = before.removeprefix(asked).rstrip()
        if before.startswith(asked):
            is_needed = heading.endswith(tuple(marks)) and not _THOUGHT.search(heading)
            return _Rendered(asked, heading if is_needed else "")
        if not asked.rstrip().startswith(before.rstrip()):
            return _Rendered(before.rstrip(" "))  # It would have started with something else.
    if opened := _OPEN_THOUGHT.search(asked):
        return _Rendered(f"{asked}\n{opened[1][0]}/{opened[1][1:]}\n\n")
    return _Rendered(asked)


def _marks(tokenizer: Any) -> dict[int, str]:
    return {
        token: added.content
        for token, added in tokenizer.added_tokens_decoder.items()
        if token != tokenizer.unk_token_id and (added.special or _MARK.fullmatch(added.content))
    }
