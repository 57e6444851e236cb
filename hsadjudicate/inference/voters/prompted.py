"""What the voters that give a language model a prompt have in common."""

import hashlib
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from hsadjudicate.errors import InputError
from hsadjudicate.exporting.methods import readings
from hsadjudicate.formats.plain import read_text
from hsadjudicate.inference.examples import ExampleDraw, Examples, choose_examples, kept_examples
from hsadjudicate.inference.provenance import Provenance
from hsadjudicate.inference.voter import Voter
from hsadjudicate.models.prompts import (
    PLACE,
    Prompt,
    PromptWithExamples,
    answers_to_score,
    built_in_answer,
    built_in_prompt,
    own_answer,
    own_prompt,
    premises,
)
from hsadjudicate.scheme import Scheme, label_key
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.guidelines import load_wording
from hsadjudicate.store.questions import ancestors, list_questions, question_of
from hsadjudicate.text import listed_some, one_line

_PROMPT = "the prompt has"


@dataclass(frozen=True, kw_only=True)
class PromptProvenance(Provenance):
    """A prompt's record. `own_prompt` is the user's file, whose `answers` map to labels."""

    prompt: Prompt
    own_prompt: str | None
    answers: Mapping[str, str]
    explain: bool
    examples: Examples | None = None
    outline: str = ""
    """How the examples open the user's message, without their texts."""

    def fixed_settings(self) -> dict[str, object]:
        shown = [example.text_hash for example in self.examples.posts] if self.examples else []
        return {
            **super().fixed_settings(),
            "--explain has": self.explain,
            _PROMPT: self.prompt,
            "the mapping of its answers has": dict(self.answers),
            "its examples have": (self.outline, shown),
        }

    def continued_by(self, later: Self) -> Self:
        return replace(super().continued_by(later), examples=later.examples)

    def example_posts(self) -> Sequence[int]:
        return self.examples.with_copies if self.examples else ()

    def prompt_sentences(self) -> Iterator[str]:
        origin = "the definitions and guidelines" if self.own_prompt is None else "our own wording"
        yield f"Its prompt, from {origin}, is below, with {PLACE} in the post's place."
        if self.answers:
            yield f"We read {readings(self.answers)}."
        if self.examples:
            yield from self.examples.sentences()

    def quotations(self) -> Iterator[str]:
        user = self.outline + self.prompt.user
        for role, text in (("system", self.prompt.system), ("user", user)):
            if text:
                yield f"[{role}]\n{text}"


Q = TypeVar("Q", bound=PromptProvenance)


class PromptedVoter(Voter[Q]):
    is_prompted = True
    takes_a_checklist: ClassVar[bool] = False
    """Whether its built-in prompt for a set asks about each label, and not for a list."""

    def prepare_prompt(self, store: Store, state: QuestionState) -> tuple[dict[str, Any], Prompt]:
        """The fields of `PromptProvenance`, and what the model is told, with any examples."""
        fields, draw, scheme = self._prompt_fields(store, state), self._draw(), state.scheme
        if not draw.size:
            return fields, fields["prompt"]
        mapped, own = fields["answers"], fields["own_prompt"]
        before = self.earlier.examples if self.earlier and self.request.has_votes else None
        if before and before.draw == draw and not self.options.refit:
            examples = kept_examples(store, state, self.name, before)
        else:
            labels = answers_to_score(scheme.labels, mapped, own).values()
            examples = choose_examples(store, state, self.request, draw, labels)
        posts = examples.read(store)
        self._example_ids = [post.id for post in posts]
        answers = (
            built_in_answer(each.label, scheme, self.takes_a_checklist)
            if own is None
            else own_answer(each.label, scheme, mapped, own)
            for each in examples.posts
        )
        shown = [(post.text, answer) for post, answer in zip(posts, answers, strict=True)]
        prompt = PromptWithExamples(fields["prompt"].system, fields["prompt"].user, shown)
        return {**fields, "examples": examples, "outline": prompt.opening(texts=False)}, prompt

    def _draw(self) -> ExampleDraw:
        """--seed and --fit-split have other uses too, so they count only beside --examples."""
        options, examples = self.options, self.earlier and self.earlier.examples
        before = examples.draw if examples else ExampleDraw()
        if not options.examples:
            return before if options.examples is None else ExampleDraw()
        seed = before.seed if options.seed is None else int(options.seed)
        return ExampleDraw(int(options.examples), seed, options.fit_split or before.split)

    def notices(self, state: QuestionState) -> list[str]:
        if not (examples := self.provenance.examples):
            return []
        notice = f"{self.name} is shown {examples}. By id: {listed_some(self._example_ids)}."
        shown = {label for each in examples.posts for label in state.scheme.labels_in(each.label)}
        if lacking := [label for label in state.scheme.labels if label not in shown]:
            notice += f" None is {listed_some(lacking, 'or')}, so it may seldom give that answer."
        now = state.decided_answers(np.array([example.post for example in examples.posts]))
        if changed := sum(x.label != label for x, label in zip(examples.posts, now, strict=True)):
            notice += (
                f" Its prompt keeps the old label of {changed:,} whose decision has changed. "
                "--refit chooses again."
            )
        return [one_line(notice)]

    def _prompt_fields(self, store: Store, state: QuestionState) -> dict[str, Any]:
        """What the options leave open is as in the last run."""
        own, answers, explain = self._choices()
        scheme = state.scheme
        prompt = self._built_in(store, state, explain) if own is None else own_prompt(own, explain)
        scheme.with_aliases(answers)  # Refuses a mapping to what is no label.
        answers = {answer: scheme.require(label) for answer, label in answers.items()}
        if scheme.multi and own is not None:
            self._require_each_label(scheme, own, answers)
        return {"prompt": prompt, "own_prompt": own, "answers": answers, "explain": explain}

    def _built_in(self, store: Store, state: QuestionState, explain: bool) -> Prompt:
        """Once it has voted, a rename of the question does not change its prompt."""
        chain = [*(question_of(each) for each, _ in ancestors(store)[::-1]), state.question]
        name = "" if state.question.id == list_questions(store)[0].id else state.question.name
        guidelines, known = load_wording(store).markdown, premises(chain)
        prompt = built_in_prompt(
            self.name, state.scheme, guidelines, explain, name, known, self.takes_a_checklist
        )
        earlier = self.earlier if self.request.has_votes else None
        return earlier.prompt if earlier and prompt.is_renamed(earlier.prompt) else prompt

    def _require_each_label(self, scheme: Scheme, own: str, answers: Mapping[str, str]) -> None:
        """A set without a label is a vote against it, so the model must be able to give each."""
        mapped, wording = scheme.labels_in(scheme.answer_of(answers.values())), label_key(own)
        if unasked := [x for x in scheme.labels if x not in mapped and label_key(x) not in wording]:
            raise InputError(
                f"{self.name} would vote against {listed_some(unasked)} on every post, as neither "
                "its prompt nor --map names them. Name each label of the set in the prompt, or "
                f"map an answer to it, as in --map {shlex.quote(f'S10={unasked[0]}')} for Llama "
                "Guard. A model that says only yes or no needs a single choice."
            )

    def _choices(self) -> tuple[str | None, Mapping[str, str], bool]:
        options, earlier = self.options, self.earlier
        given = options.prompts.get(self.name)
        own = given.text if given else earlier.own_prompt if earlier else None
        mapping = {answer: label for answer, label in options.mapping.items() if label}
        answers = {} if own is None else mapping or (earlier.answers if earlier else {})
        explain = bool(earlier and earlier.explain) if options.explain is None else options.explain
        return own, answers, explain

    def watch_files(self, store: Store) -> None:
        earlier, name, options = self.earlier, self.name, self.options
        if given := options.prompts.get(name):
            note_file(store, given.text, given.path)
        elif earlier and earlier.own_prompt and (file := edited_file(store, earlier.own_prompt)):
            self.notify(
                one_line(
                    f"{file} has changed, and {name} still uses the project's copy of it. To "
                    f"replace its votes, pass --prompt {name}=FILE --refit."
                )
            )

    def asked_to_change(self, earlier: Q) -> bool:
        changed = self._choices() != (earlier.own_prompt, earlier.answers, earlier.explain)
        before = earlier.examples.draw if earlier.examples else ExampleDraw()
        changed |= self._draw() != before or (self.options.refit and before.size > 0)
        return changed or super().asked_to_change(earlier)

    def project_change(self, earlier: Q, store: Store, state: QuestionState) -> str | None:
        now = self._prompt_fields(store, state)["prompt"]
        return _PROMPT if now != earlier.prompt else None


def _key(store: Store, prompt: str) -> str:
    return store.own_key(f"prompt_file:{hashlib.sha256(prompt.encode()).hexdigest()}")


def note_file(store: Store, prompt: str, file: Path) -> None:
    """Keep where a prompt was read from, so that a later run can tell that the file was edited.

    The path is relative to the project, and is a setting, which no report, release or merge copies.
    """
    with suppress(ValueError):  # It is on another drive, or its name is not text.
        path = os.path.relpath(file.resolve(), store.path.resolve().parent)
        if store.setting(_key(store, prompt)) != path:
            with store.writing():
                store.set_setting(_key(store, prompt), path)


def edited_file(store: Store, prompt: str) -> str | None:
    """The prompt's file, if it is still there and now says something else."""
    if path := store.setting(_key(store, prompt)):
        file = store.path.resolve().parent / path
        with suppress(InputError, OSError):
            return path if file.is_file() and read_text(file).strip() != prompt else None
    return None
