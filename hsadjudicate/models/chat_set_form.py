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
from hsadjudicate.models.chat_scoring import Stems, add_stems, paths_of, score
from hsadjudicate.models.chat_template import Encoded
from hsadjudicate.models.token_tree import PlainTree, TokenPath, likeliest

SET_OPENING = '{"LABEL":'
_VERDICTS = {"false": "false", "true": "true"}


def _checklist(labels: Iterable[str], given: Sequence[str] = ()) -> str:
    """The whole answer in JSON, up to where a reason would begin."""
    fields = {label: label in given for label in labels}
    return json.dumps(fields, ensure_ascii=False).removesuffix("}") + ', "reason": "'


@dataclass(eq=False)
class SetForm(AnswerForm):
    """With an `opening`, the reply is begun once for each label, and true is scored against false.

    These branch from one pass over the post, and none sees another. So each probability is the
    label's own, whatever the labels' order in the reply. A reply that is written out has none.
    """

    def __post_init__(self) -> None:
        labels = self.scheme.labels
        keys = [f"{{{json.dumps(label, ensure_ascii=False)}:" for label in labels]
        self._keys = [self.prompt.reply(key) for key in keys if self.opening]
        self.answers = self.prompt.answers(
            list(_VERDICTS), _VERDICTS, SET_OPENING, spaced=True, exact=True
        )

    @staticmethod
    def reply_tokens(answers: Iterable[str], explain: bool) -> int:
        return AnswerForm.reply_tokens([_checklist(answers)] if explain else answers, explain)

    @property
    def first_pass_tokens(self) -> int:
        return 1 + sum(len(key) + len(self.answers.stems) - 1 for key in self._keys)

    def ask(self, tree: PlainTree, post: Encoded, end: TokenPath) -> PostInTree:
        stems: Stems = {}
        for label, key in enumerate(self._keys):
            branch = add_stems(tree, tree.add(end, key), self.answers)
            stems |= {(label, *stem): path for stem, path in branch.items()}
        return PostInTree(post, end, stems)

    def _at_once(self, tree: PlainTree, posts: Sequence[PostInTree]) -> dict[int, PlacedResult]:
        """Of the posts on which the model goes on with true or false after every label."""
        if not self.opening:
            return {}
        paths, labels = paths_of([each.stems for each in posts]), self.scheme.labels
        logits = tree.logits([*paths, *(each.end for each in posts)])
        scores = score(logits[: len(paths)], self.answers)
        found: dict[int, PlacedResult] = {}
        for at, first in enumerate(likeliest(logits[len(paths) :])):
            own = list(filter(None, scores[at * len(labels) : (at + 1) * len(labels)]))
            if len(own) < len(labels) or first is None:
                found[at] = PlacedResult(NOT_FINITE)
            elif min(each.mass for each in own) >= LEAST_MASS and not self._puts_off(first):
                shares = [each.shares[1] for each in own]
                given = (x for x, share in zip(labels, shares, strict=True) if share >= 0.5)
                answer = self.scheme.answer_of(given)
                result = ChatResult(answer, answer, shares)
                found[at] = PlacedResult(result, posts[at].end, self.opening)
        return found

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
        labels = self.scheme.labels
        return self.prompt.reply(_checklist(labels, self.scheme.labels_in(result.spelling)))
