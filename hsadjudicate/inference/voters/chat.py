"""An instruction model on this machine, which votes by the probabilities of its answers.

torch takes seconds to import, so the modules that need it are imported only where it runs.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.inference.training_set import read_posts
from hsadjudicate.inference.voter import ModelAnswer, ModelNonVote, ModelVote, Recorder, Truncation
from hsadjudicate.inference.voters.local import CheckpointProvenance, LocatedVoter
from hsadjudicate.inference.voters.prompted import PromptedVoter, PromptProvenance
from hsadjudicate.models.prompts import answers_to_score
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import Post
from hsadjudicate.text import counted, listed

if TYPE_CHECKING:
    from hsadjudicate.models.chat_form import ChatResult
    from hsadjudicate.models.checkpoint import ChatCheckpoint

FIRST_TOKEN, ANSWER, SET = "first token", "answer", "set"
"""The forms: where in a reply the label is looked for, or that a set is."""


@dataclass(frozen=True, kw_only=True)
class ChatProvenance(PromptProvenance, CheckpointProvenance):
    """The record of a `chat:` rater.

    `rendered` is the prompt in the chat `template`, of which a hash is kept. `opening` is what was
    written for the model before its label. `scored` maps the answers whose probabilities were taken
    to labels. `max_tokens` limits a post, `reply_tokens` a reply that is read, and `reason_tokens`
    an explanation. In the `FIRST_TOKEN` form, `forced` counts the votes that went to the likeliest
    label, though the reply gave none.
    """

    kind = "chat"
    prefix = "chat:"

    template: str
    rendered: str
    scored: Mapping[str, str]
    max_tokens: int
    least_mass: float
    reply_tokens: int
    reason_tokens: int
    forced: int = 0
    form: str = FIRST_TOKEN
    opening: str = ""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return super().from_json({**stored, "template": stored["template"].partition(" ")[0]})

    def to_json(self) -> dict[str, Any]:
        """An earlier release knows no forms, but adds no vote where the template differs."""
        mark = "" if self.form == FIRST_TOKEN else f" ({self.form})"
        return {**super().to_json(), "template": self.template + mark}

    def fixed_settings(self) -> dict[str, object]:
        return {
            **super().fixed_settings(),
            "the chat template has": self.template,
            "the form of its answers has": (self.form, self.opening),
        }

    def continued_by(self, later: Self) -> Self:
        return replace(
            super().continued_by(later),
            forced=self.forced + later.forced,
            reply_tokens=max(self.reply_tokens, later.reply_tokens),
        )

    def sentences(self, name: str) -> Iterator[str]:
        yield from super().sentences(name)
        cases = "" if self.opening else ", each also capitalised and in lower case"
        basis = f"the probabilities of the answers {listed(list(self.scored), 'and')}{cases}"
        if self.form == SET:
            basis = (
                "the probabilities of true and false"
                if self.opening
                else "the labels that it wrote"
            )
        yield (
            f"It read at most {self.max_tokens:,} tokens of a post, in its own chat template "
            f"({self.template}), and voted by {basis}."
        )
        forms = {FIRST_TOKEN: self._first_token_sentences, SET: self._set_sentences}
        yield from forms.get(self.form, self._sentences)()
        yield from self.prompt_sentences()

    def _set_sentences(self) -> Iterator[str]:
        when = "It"
        if self.opening:
            yield (
                "We wrote the labels into its JSON answer, in order, and took the likelier word "
                "after each. A label's probability is that given its answers to those before it."
            )
            when = (
                "Where it opened with thoughts or a blank line, or true and false came to less "
                f"than {self.least_mass} for any label, it"
            )
        yield (
            f"{when} wrote a greedy reply, which we stopped by {self.reply_tokens:,} tokens. A "
            "reply with no whole set after any thoughts was no vote."
        )

    def _sentences(self) -> Iterator[str]:
        if self.opening:
            yield "We began its answer as JSON, as the prompt below ends, and took them there."
        else:
            yield "We took them at the place in its reply where the label began."
        yield (
            "Where it opened with thoughts or a blank line, or went on after the label, or the "
            f"answers came to less than {self.least_mass}, it wrote a greedy reply of its own, "
            f"which we stopped by {self.reply_tokens:,} tokens. The label after any thoughts was "
            "then the vote, and a reply with none was no vote."
        )

    def _first_token_sentences(self) -> Iterator[str]:
        yield "We took them at the first token of its reply, whatever the reply opened with."
        yield (
            f"Where those came to less than {self.least_mass}, we read its greedy reply of up to "
            f"{self.reply_tokens} tokens: a label there was the vote, a refusal was no vote, and "
            f"otherwise the likeliest label stood, as it did {counted(self.forced, 'time')}."
        )

    def quotations(self) -> Iterator[str]:
        yield self.rendered + self.opening


class ChatVoter(PromptedVoter[ChatProvenance], LocatedVoter[ChatProvenance, "ChatCheckpoint"]):
    provenance_type = ChatProvenance
    takes_a_checklist = True

    def prepare(self, store: Store, state: QuestionState) -> None:
        from hsadjudicate.models import chat_form
        from hsadjudicate.models.chat_form import JSON_OPENING, AnswerForm, FirstTokenForm
        from hsadjudicate.models.chat_set_form import SET_OPENING, SetForm
        from hsadjudicate.models.chat_template import ChatPrompt

        super().prepare(store, state)
        options = self.options
        self._so_far: ChatProvenance | None = None
        """The provenance of the votes that this run adds to, if there are any yet."""
        fields, told = self.prepare_prompt(store, state)
        scheme, explain = state.scheme.with_aliases(fields["answers"]), fields["explain"]
        checkpoint, location = self.checkpoint(), self._location
        scored = answers_to_score(scheme.labels, fields["answers"], fields["own_prompt"])
        earlier = self.earlier if self.request.has_votes and not options.refit else None
        is_old = earlier is not None and earlier.form == FIRST_TOKEN
        form = SetForm if scheme.multi else AnswerForm
        room = (chat_form.reply_tokens if is_old else form.reply_tokens)(scored, explain)
        prompt = ChatPrompt(self.name, checkpoint.tokenizer, told, checkpoint.context, room, is_old)
        # A prompt of the user's says for itself what an answer looks like.
        in_json = not is_old and fields["own_prompt"] is None and not prompt.heading
        opening = (SET_OPENING if scheme.multi else JSON_OPENING) if in_json else ""
        shared = (checkpoint, prompt, scheme, explain, scored)
        self._form = (
            FirstTokenForm(*shared) if is_old else form(*shared, opening, options.max_tokens)
        )
        self.provenance = ChatProvenance(
            source=ChatProvenance.prefix + location.name_or_path,
            commit=location.commit,
            precision=self._device.precision,
            template=prompt.template_hash,
            rendered=prompt.text,
            scored=scored,
            max_tokens=prompt.post_tokens,
            least_mass=chat_form.LEAST_MASS,
            reply_tokens=chat_form.REPLY_TOKENS if is_old else options.max_tokens,
            reason_tokens=chat_form.REASON_TOKENS if explain else 0,
            form=FIRST_TOKEN if is_old else SET if scheme.multi else ANSWER,
            opening=opening,
            **fields,
        )

    def _inspect(self) -> "ChatCheckpoint":
        return replace(self._load(None), model=None)

    def _load(self, precision: str | None) -> "ChatCheckpoint":
        from hsadjudicate.models.checkpoint import load_chat

        with self._explaining():
            return load_chat(self._location, precision)

    def asked_to_change(self, earlier: ChatProvenance) -> bool:
        is_outdated = self.options.refit and earlier.form == FIRST_TOKEN
        return is_outdated or super().asked_to_change(earlier)

    def resume(self, store: Store, rater: int, earlier: ChatProvenance) -> None:
        super().resume(store, rater, earlier)
        self._so_far = earlier

    def notices(self, state: QuestionState) -> list[str]:
        notices = super().notices(state)
        if self._device.warning:
            notices.append(self._device.warning)
        if self.provenance.form == FIRST_TOKEN:
            notices.append(
                f"{self.name} keeps the form that it first voted in, which takes the "
                "reply's first token for the label and can misread a model. Pass --refit to "
                "replace all of its votes with the model's answers."
            )
        return notices

    def vote(self, store: Store, posts: Ints, record: Recorder) -> Truncation | None:
        if not len(posts):
            return None
        counts: Counter[str] = Counter()
        self.request.progress.say(f"Running {self.name} on {self._device.describe()}.")
        with self.task(len(posts)) as advance:
            while counts["posts"] < len(posts):
                for batch in self._batches(read_posts(store, posts[counts["posts"] :])):
                    total = self.provenance.forced + sum(result.is_forced for _, result in batch)
                    self._so_far = self.provenance = replace(self.provenance, forced=total)
                    record([_answer(*each) for each in batch])
                    advance(len(batch))
                    for _, result in batch:
                        counts["posts"] += 1
                        counts["truncated"] += result.truncated
                        counts["forced"] += result.is_forced
                        counts["ran out"] += result.ran_out
                        counts["not finite"] += not result.is_finite
        self._give_notices(counts)
        return Truncation(counts["truncated"], self.provenance.max_tokens)

    def _batches(self, posts: Iterable[Post]) -> Iterator[list[tuple[Post, "ChatResult"]]]:
        """They stop short if the default precision overflows, which is then a wider one."""
        from hsadjudicate.models.chat_engine import ChatEngine

        device = self._device
        model = self._load(device.precision).model
        engine: ChatEngine[Post] = ChatEngine(model, device, self._form)
        may_widen = device.precision == "float16" and not self.options.precision
        for number, batch in enumerate(engine.run((post, post.text) for post in posts)):
            if may_widen and not all(result.is_finite for _, result in batch):
                self._widen()
                return
            if not number and not engine.shares_prefix:
                self.notify(
                    f"{self.name} has layers that cannot share the instructions between posts, "
                    "so it is slow here. It may be faster behind a server, with api:."
                )
            yield batch

    def _widen(self) -> None:
        self._device = self._device.wider()
        precision = self._device.precision
        self.notify(f"{self.name} overflows in float16, so it goes on in {precision}.")
        wider = replace(self.provenance, precision=precision, forced=0)
        self.provenance = self._so_far.continued_by(wider) if self._so_far else wider

    def _give_notices(self, counts: Counter[str]) -> None:
        name = self.name
        if counts["forced"]:
            self.notify(
                f"On {counted(counts['forced'], 'post')} the reply of {name} gave no label, so "
                "the likeliest label is its vote. Such votes are weak: a larger model or a plainer "
                "prompt gives fewer."
            )
        if counts["ran out"]:
            self.notify(
                f"{counted(counts['ran out'], 'answer')} of {name} ran out of tokens. A model that "
                "thinks first needs a higher --max-tokens, with --retry."
            )
        if counts["not finite"]:
            remedy = "Its weights may be damaged."
            if self._device.precision == "float16":
                remedy = f"Pass --precision {self._device.wider().precision} --retry."
            self.notify(
                f"{name} gave numbers that are not finite on "
                f"{counted(counts['not finite'], 'post')}. {remedy}"
            )


def _answer(post: Post, result: "ChatResult") -> ModelAnswer:
    if result.label is None:
        return ModelNonVote(post, result.no_vote, result.said)
    return ModelVote(post, result.label, result.spelling.strip(), result.shares, result.reason)
