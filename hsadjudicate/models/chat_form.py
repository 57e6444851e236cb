"""The forms in which an instruction model is asked, and its answers read."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hsadjudicate.models.chat_scoring import Stems, add_stems, paths_of, score
from hsadjudicate.models.chat_template import (
    ChatPrompt,
    Encoded,
    LabelSpellings,
    Scores,
    opens_a_thought,
)
from hsadjudicate.models.checkpoint import ChatCheckpoint
from hsadjudicate.models.replies import is_refusal, read_reply, short_reason
from hsadjudicate.models.reply_labels import StatedLabel
from hsadjudicate.models.token_tree import PlainTree, TokenPath, likeliest
from hsadjudicate.records import NoVote
from hsadjudicate.scheme import Scheme

LEAST_MASS = 0.5
"""Where the answers together are less likely than this, the model's own reply is read."""
REPLY_TOKENS, REASON_TOKENS = 16, 48
REASON_LEAD = "\nReason:"
_COPIED_TOKENS = 4
_SENTENCE = re.compile(r"\s*(\S.*?(?:\w{3}[.!?][\"”']?(?=\s+[A-Z])|(?=\n)))")
_REST_OF_STRING = re.compile(r'((?:[^"\\]|\\.)*)"')


@dataclass(frozen=True)
class ChatResult:
    """What an instruction model made of one post.

    With no `label`, `no_vote` says why, and `said` is what came in its place. `is_forced` is true
    of a label that was the likeliest, though the reply gave none, and `ran_out` of a reply that
    reached its limit first. `truncated` is said of the post.
    """

    label: str | None = None
    spelling: str = ""
    shares: list[float] | None = None
    reason: str | None = None
    no_vote: NoVote = NoVote.UNREADABLE
    said: str = ""
    is_finite: bool = True
    is_forced: bool = False
    ran_out: bool = False
    truncated: bool = False


NOT_FINITE = ChatResult(said="The model gave numbers that are not finite.", is_finite=False)


class PostInTree(NamedTuple):
    """A post in a tree. `end` is the path of all that the model reads before it replies."""

    post: Encoded
    end: TokenPath
    stems: Stems


def reply_tokens(answers: Iterable[str], explain: bool) -> int:
    """The least of the context that a reply needs. A token has at least a byte."""
    longest = max(len(answer.encode()) for answer in answers) + 1
    return max(longest, REPLY_TOKENS) + (len(REASON_LEAD) + REASON_TOKENS if explain else 0)


def copies(reply: str, post: str) -> bool:
    """A small model may repeat the post, whose words are neither its label nor its refusal."""
    words = reply.removesuffix("…").rstrip("\ufffd").strip()
    return words.startswith("<post") or (len(words) >= 8 and post.lstrip().startswith(words))


@dataclass(eq=False)
class ChatForm(ABC):
    """How posts are put to a model, and its answers read.

    `scheme` has the aliases to read by, and `scored` the label of each answer to score.
    """

    checkpoint: ChatCheckpoint
    prompt: ChatPrompt
    scheme: Scheme
    explain: bool
    scored: dict[str, str]
    answers: LabelSpellings = field(init=False)

    def ask(self, tree: PlainTree, post: Encoded, end: TokenPath) -> PostInTree:
        """Add what the first pass over a post needs."""
        return PostInTree(post, end, add_stems(tree, end, self.answers))

    @abstractmethod
    def results(self, tree: PlainTree, posts: Sequence[PostInTree]) -> list[ChatResult]: ...

    def _is_copying(self, reply: list[int], post: str) -> bool:
        # A true refusal may start like a post that has such words, so that is read in full.
        is_plain = len(reply) >= _COPIED_TOKENS and not is_refusal(post[:100])
        return copies(self._text(reply), post if is_plain else "")

    def _reasons(
        self, tree: PlainTree, paths: Sequence[TokenPath], quoted: Container[int] = ()
    ) -> list[str | None]:
        """The sentence that each path goes on with. Those at `quoted` are in a JSON string."""

        def sentence(at: int, text: str) -> str | None:
            if at in quoted and (string := _REST_OF_STRING.match(text)):
                return sentence(-1, string[1]) or string[1]
            return found[1] if (found := _SENTENCE.match(text)) else None

        def is_done(at: int, reply: list[int]) -> bool:
            return sentence(at, self._text(reply)) is not None

        reasons = []
        for at, reply in enumerate(
            tree.write(paths, REASON_TOKENS, self.checkpoint.stops, is_done)
        ):
            text = self._text(reply or [], REASON_TOKENS)
            reason = text if (whole := sentence(at, text)) is None else whole
            reasons.append(short_reason(reason.replace('\\"', '"') if at in quoted else reason))
        return [reason or None for reason in reasons]

    def _text(self, reply: Sequence[int], limit: int | None = None) -> str:
        """One that was cut off ends in an ellipsis, so its last word is not read as a label."""
        text: str = self.checkpoint.tokenizer.decode(reply)
        return f"{text}…" if len(reply) == limit else text


# White space here moves a small model's votes: six layouts gave SmolLM2-1.7B kappas from 0.19 to
# 0.55 on 150 HateCheck cases, and this one, with none, did best.
JSON_OPENING = '{"label":"'
JSON_REASON = '","reason":"'
_WORD = re.compile(r"\w")


class PlacedResult(NamedTuple):
    """`start` is the path at which the result's label begins, after the text of `opening`."""

    result: ChatResult
    start: TokenPath | None = None
    opening: str = ""


@dataclass(eq=False)
class AnswerForm(ChatForm):
    """The form in which a model's vote is the answer that it gives.

    Most replies are a label and nothing else, and one pass scores them all. Any other is written
    out and read as a server's would be. The labels are then scored where its label began.

    `opening` is written for the model, before its label. `max_tokens` limits its own reply.
    With an `opening` the model was told to give the label first, so only thoughts may be long.
    """

    opening: str
    max_tokens: int

    def __post_init__(self) -> None:
        prompt, labels, scored, opening = self.prompt, self.scheme.labels, self.scored, self.opening
        self._opening_ids = prompt.reply(opening)
        spaced = not opening and not prompt.text[-1].isspace()
        self.answers = prompt.answers(labels, scored, opening, spaced, exact=bool(opening))
        self._anywhere = prompt.answers(labels, scored, "\n", spaced=True)

    @staticmethod
    def reply_tokens(answers: Iterable[str], explain: bool) -> int:
        """The least of the context that it needs: a short reply, and what is added to that."""
        return REPLY_TOKENS + reply_tokens(answers, explain) + (len(JSON_REASON) if explain else 0)

    def ask(self, tree: PlainTree, post: Encoded, end: TokenPath) -> PostInTree:
        return PostInTree(
            post, end, add_stems(tree, tree.add(end, self._opening_ids), self.answers)
        )

    def results(self, tree: PlainTree, posts: Sequence[PostInTree]) -> list[ChatResult]:
        found = self._at_once(tree, posts)
        others = [at for at in range(len(posts)) if at not in found]
        found |= zip(others, self._written(tree, [posts[at] for at in others]), strict=True)
        results = [found[at].result for at in range(len(posts))]
        if self.explain:
            for at, reason in self._explained(tree, found).items():
                results[at] = replace(results[at], reason=reason)
        return results

    def _at_once(self, tree: PlainTree, posts: Sequence[PostInTree]) -> dict[int, PlacedResult]:
        """Of the posts whose answer is a label that comes at once, and ends there."""
        if self.prompt.heading:
            return {}
        paths = paths_of([each.stems for each in posts])
        logits = tree.logits([*paths, *(each.end for each in posts)])
        scores, firsts = score(logits[: len(paths)], self.answers), likeliest(logits[len(paths) :])
        found: dict[int, PlacedResult] = {}
        likely: dict[int, Scores] = {}
        for at, (each, first) in enumerate(zip(scores, firsts, strict=True)):
            if each is None or first is None:
                found[at] = PlacedResult(NOT_FINITE)
            elif each.mass >= LEAST_MASS and not self._puts_off(first):
                likely[at] = each

        # "Hate speech: no" starts with a label too.
        spelt = {at: self.answers.ids(each.best) for at, each in likely.items()}
        wholes = [tree.add(posts[at].stems[ids[:-1]], ids[-1:]) for at, ids in spelt.items()]
        following = likeliest(tree.logits(wholes)) if wholes else []
        for (at, each), token in zip(likely.items(), following, strict=True):
            if token is not None and self._ends_a_label(token):
                result = ChatResult(each.best.label, each.best.text, each.shares)
                found[at] = PlacedResult(result, posts[at].stems[()], self.opening)
        return found

    def _puts_off(self, first: int) -> bool:
        """Whether a reply that opens with this token has its answer further on."""
        is_mark = first in self.prompt.marks and first not in self.checkpoint.ends
        return is_mark or "\n" in self._text([first])

    def _ends_a_label(self, token: int) -> bool:
        text = self._text([token]).lstrip(" ")
        return token in self.checkpoint.stops or text.startswith('"' if self.opening else "\n")

    def _written(self, tree: PlainTree, posts: Sequence[PostInTree]) -> list[PlacedResult]:
        # What scoring the labels and giving a reason may add to a reply.
        kept = self.reply_tokens(self.scored, self.explain) - REPLY_TOKENS
        room = [self.checkpoint.context - kept - len(each.end) for each in posts]
        limits = [min(self.max_tokens, each) for each in room]

        def is_done(at: int, reply: list[int]) -> bool:
            post = posts[at].post.text
            return len(reply) >= limits[at] or self._has_ended(reply) or self._suffices(reply, post)

        replies = tree.write([tree.again(each.end) for each in posts], self.max_tokens, (), is_done)
        found: list[PlacedResult] = []
        for asked, reply in zip(posts, replies, strict=True):
            if reply is None:
                found.append(PlacedResult(NOT_FINITE))
                continue
            result, before = self._read(reply, asked.post.text)
            start = tree.add(tree.again(asked.end), reply[:before]) if result.label else None
            ran_out = not result.label and not self._has_ended(reply)
            ran_out &= len(reply) == self.max_tokens
            found.append(PlacedResult(replace(result, ran_out=ran_out), start, "\n"))
        return self._scored(tree, found)

    def _scored(self, tree: PlainTree, found: list[PlacedResult]) -> list[PlacedResult]:
        """Written replies, with the probabilities at the place where each one's label began."""
        starts = {at: each.start for at, each in enumerate(found) if each.start is not None}
        paths = paths_of([add_stems(tree, start, self._anywhere) for start in starts.values()])
        scores = score(tree.logits(paths), self._anywhere) if paths else []
        for at, each in zip(starts, scores, strict=True):
            found[at] = found[at]._replace(result=_with_shares(found[at].result, each))
        return found

    def _thinks(self, reply: list[int]) -> bool:
        """Whether marks part its answer from what comes before."""
        first = next((token for token in reply if self._text([token]).strip()), None)
        return bool(self.prompt.heading) or first in self.prompt.marks

    def _has_ended(self, reply: list[int]) -> bool:
        checkpoint = self.checkpoint
        return reply[-1] in (checkpoint.ends if self._thinks(reply) else checkpoint.stops)

    def _suffices(self, reply: list[int], post: str) -> bool:
        """Whether a reply has gone far enough to be read, which spares a long explanation."""
        if self._thinks(reply):
            return False
        if self._is_copying(reply, post) or self._is_too_late(reply):
            return True
        may_be_read = len(reply) == REPLY_TOKENS or "\n" in self._text(reply[-1:])
        reading = self._reading(text := self._text(reply), cut_off=True) if may_be_read else None
        return reading is not None and not _WORD.search(text, 0, reading.start)

    def _is_too_late(self, reply: list[int]) -> bool:
        return bool(self.opening) and len(reply) >= REPLY_TOKENS

    def _reading(self, text: str, cut_off: bool) -> StatedLabel | None:
        own, explain = self.prompt.wording, self.explain
        return read_reply(text, self.scheme, prompt=own, explain=explain, cut_off=cut_off)

    def _answer(self, reply: list[int]) -> range:
        """The places of the tokens after its thoughts, with none of the marks that end it."""
        marks, end = self.prompt.marks, len(reply)
        if not self._thinks(reply):
            return range(end - self._has_ended(reply))
        if not self._has_ended(reply):
            return range(0)
        while end and (reply[end - 1] in marks or not self._text([reply[end - 1]]).strip()):
            end -= 1
        start = max((at + 1 for at in range(end) if reply[at] in marks), default=0)
        return range(start, end) if self._heads_an_answer(reply[:start]) else range(0)

    def _heads_an_answer(self, before: list[int]) -> bool:
        """The heading's last mark may come after more words, such as the name of a format."""
        heading, mark = self.prompt.heading, self._text(before[-1:])
        if not heading:
            return not opens_a_thought(mark)
        if not before or not heading.endswith(mark):
            return False
        return heading.removesuffix(mark) in self._text(before[:-1]).rpartition(mark)[2]

    def _read(self, reply: list[int], post: str) -> tuple[ChatResult, int]:
        """Also gives the number of tokens before the label."""
        places, ended = self._answer(reply), self._has_ended(reply)
        answer = [reply[at] for at in places]
        text = self._text(answer)
        reading = self._reading(text, cut_off=not ended)
        is_copy = copies(text, post) and not self.scheme.find(text)
        if reading is None or is_copy:
            kind = NoVote.REFUSED if is_refusal(text) and not is_copy else NoVote.UNREADABLE
            said = (text or self._text(reply)) + ("" if ended else "…")
            return ChatResult(no_vote=kind, said=short_reason(said)), 0
        counts = range(1, len(answer) + 1)
        before = bisect_right(counts, reading.start, key=lambda n: len(self._text(answer[:n])))
        reason = reading.reason if self.explain and ended else ""
        return ChatResult(
            reading.label, reading.spelling, None, reason or None
        ), places.start + before

    def _explained(self, tree: PlainTree, found: dict[int, PlacedResult]) -> dict[int, str | None]:
        """The reasons of the votes that came with none."""
        paths: dict[int, TokenPath] = {}
        quoted: set[int] = set()
        for at, (result, start, opening) in found.items():
            if start is not None and result.label and not result.reason:
                if opening.startswith("{"):
                    quoted.add(len(paths))
                paths[at] = tree.add(start, self._before_reason(result, opening))
        return dict(zip(paths, self._reasons(tree, list(paths.values()), quoted), strict=True))

    def _before_reason(self, result: ChatResult, opening: str) -> list[int]:
        lead = JSON_REASON if opening == JSON_OPENING else REASON_LEAD
        return self.prompt.reply(result.spelling + lead, opening)


def _with_shares(result: ChatResult, scores: Scores | None) -> ChatResult:
    if scores is None:
        return NOT_FINITE
    bears_out = scores.mass >= LEAST_MASS and scores.best.label == result.label
    return replace(result, spelling=scores.best.text, shares=scores.shares) if bears_out else result


@dataclass(eq=False)
class FirstTokenForm(ChatForm):
    """The form of the raters that earlier releases stored: the label is the reply's first token.

    It lasts so that one rater's votes never mix two forms. No new rater gets it.
    """

    def __post_init__(self) -> None:
        spaced = not self.prompt.text[-1].isspace()
        self.answers = self.prompt.answers(self.scheme.labels, self.scored, "", spaced)

    def results(self, tree: PlainTree, posts: Sequence[PostInTree]) -> list[ChatResult]:
        scores = score(tree.logits(paths_of([each.stems for each in posts])), self.answers)
        results = [_likeliest(each) for each in scores]

        unsure = [at for at, each in enumerate(scores) if each and each.mass < LEAST_MASS]
        replies = tree.write(
            [tree.again(posts[at].end) for at in unsure],
            REPLY_TOKENS,
            self.checkpoint.stops,
            lambda at, reply: self._is_copying(reply, posts[unsure[at]].post.text),
        )
        for at, reply in zip(unsure, replies, strict=True):
            results[at] = self._read(results[at], reply, posts[at].post.text)

        voted = [at for at, each in enumerate(results) if each.label and self.explain]
        leads = [self.prompt.reply(results[at].spelling + REASON_LEAD) for at in voted]
        begun = [tree.add(posts[at].end, lead) for at, lead in zip(voted, leads, strict=True)]
        for at, reason in zip(voted, self._reasons(tree, begun), strict=True):
            results[at] = replace(results[at], reason=reason)
        return results

    def _read(self, likeliest: ChatResult, reply: list[int] | None, post: str) -> ChatResult:
        if reply is None:
            return NOT_FINITE
        text = self._text(reply, REPLY_TOKENS)
        if copies(text, post):
            return replace(likeliest, is_forced=True)
        if reading := read_reply(text, self.scheme):
            agrees = reading.label == likeliest.label
            return likeliest if agrees else ChatResult(reading.label, reading.spelling)
        if is_refusal(text):
            return ChatResult(no_vote=NoVote.REFUSED, said=short_reason(text))
        return replace(likeliest, is_forced=True)


def _likeliest(scores: Scores | None) -> ChatResult:
    return ChatResult(scores.best.label, scores.best.text, scores.shares) if scores else NOT_FINITE
