"""The form in which an instruction model is asked for a set of labels."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hsadjudicate.models.chat_form import (
    LEAST_MASS,
    NOT_FINITE,
    AnswerForm,
    ChatResult,
    PlacedResult,
    PostInTree,
)
from hsadjudicate.models.chat_scoring import add_stems, paths_of, score
from hsadjudicate.models.chat_template import Encoded, Scores
from hsadjudicate.models.token_tree import PlainTree, TokenPath, likeliest

SET_OPENING = "{"
_VERDICTS = {"false": "false", "true": "true"}
_FIELD, _BEFORE_REASON = '{"a": true', ', "reason": "'
"""A field is spelt out so that what follows one has the tokens that it would have in a reply."""


@dataclass(eq=False)
class SetForm(AnswerForm):
    """With an `opening`, the labels are written for the model, and it says true or false to each.

    It is one reply, so each token is computed once, and a label's probability is that given the
    answers before it. A reply that the model writes for itself has no probabilities.
    """

    # A branch from the post for each label would make them independent, but a label that is put
    # first reads as the chosen one: SmolLM2-1.7B then gave 92% of the targets that a post lacked.

    def __post_init__(self) -> None:
        reply = self.prompt.reply
        first, *others = (f"{json.dumps(x, ensure_ascii=False)}:" for x in self.scheme.labels)
        self._keys = [reply(SET_OPENING + first), *(reply(f", {key}", _FIELD) for key in others)]
        self.answers = self.prompt.answers(
            list(_VERDICTS), _VERDICTS, SET_OPENING + first, spaced=True, exact=True
        )

    @staticmethod
    def reply_tokens(answers: Iterable[str], explain: bool) -> int:
        whole = json.dumps(dict.fromkeys(answers, False), ensure_ascii=False)
        return AnswerForm.reply_tokens([whole], explain)

    def ask(self, tree: PlainTree, post: Encoded, end: TokenPath) -> PostInTree:
        return PostInTree(post, end, {})

    def _at_once(self, tree: PlainTree, posts: Sequence[PostInTree]) -> dict[int, PlacedResult]:
        """Of the posts on which the model goes on with true or false after every label."""
        if not self.opening:
            return {}
        found: dict[int, PlacedResult] = {}
        going: dict[int, TokenPath] = {}
        for at, first in enumerate(likeliest(tree.logits([each.end for each in posts]))):
            if first is None:
                found[at] = PlacedResult(NOT_FINITE)
            elif not self._puts_off(first):
                going[at] = posts[at].end
        verdicts: dict[int, list[Scores]] = {at: [] for at in going}
        for key in self._keys:
            stems = {at: add_stems(tree, tree.add(going[at], key), self.answers) for at in going}
            paths, going = paths_of(list(stems.values())), {}
            scores = score(tree.logits(paths), self.answers) if paths else []
            for at, each in zip(stems, scores, strict=True):
                if each is None:
                    found[at] = PlacedResult(NOT_FINITE)
                elif each.mass >= LEAST_MASS:
                    ids = self.answers.ids(each.best)
                    going[at] = tree.add(stems[at][ids[:-1]], ids[-1:])
                    verdicts[at].append(each)
        for at, end in going.items():
            found[at] = PlacedResult(self._result(verdicts[at]), end, self.opening)
        return found

    def _result(self, verdicts: Sequence[Scores]) -> ChatResult:
        judged = zip(self.scheme.labels, verdicts, strict=True)
        answer = self.scheme.answer_of(label for label, each in judged if each.best.label == "true")
        return ChatResult(answer, answer, [each.shares[1] for each in verdicts])

    def _puts_off(self, first: int) -> bool:
        # A brace and the line break after it may be one token.
        return not self._text([first]).startswith("{") and super()._puts_off(first)

    def _is_too_late(self, reply: list[int]) -> bool:
        return False

    def _scored(self, tree: PlainTree, found: list[PlacedResult]) -> list[PlacedResult]:
        return found

    def _before_reason(self, result: ChatResult, opening: str) -> list[int]:
        if opening != SET_OPENING:
            return super()._before_reason(result, opening)
        return self.prompt.reply(_BEFORE_REASON, _FIELD)
