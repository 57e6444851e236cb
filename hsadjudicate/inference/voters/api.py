"""A language model behind an OpenAI-compatible server."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.inference.training_set import read_posts
from hsadjudicate.inference.voter import ModelAnswer, ModelNonVote, ModelVote, Recorder, has_vote
from hsadjudicate.inference.voters.prompted import PromptedVoter, PromptProvenance
from hsadjudicate.models.completions import (
    NO_SYSTEM,
    Completion,
    Failure,
    Messages,
    label_probabilities,
)
from hsadjudicate.models.progress import Advance
from hsadjudicate.models.prompts import SET_FIELD
from hsadjudicate.models.replies import is_refusal, read_reply, short_reason
from hsadjudicate.models.reply_labels import StatedLabel
from hsadjudicate.models.server_address import ServerAddress
from hsadjudicate.records import NoVote
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import Post
from hsadjudicate.store.raters import vote_totals
from hsadjudicate.text import counted, listed, one_line

if TYPE_CHECKING:
    from hsadjudicate.models.server import Server


@dataclass(frozen=True, kw_only=True)
class ApiProvenance(PromptProvenance):
    """The record of an `api:` rater.

    `settings` has each set of parameters that a server took, and `served` its model's names.
    `usage` counts the `requests` that were answered, and their `prompt_tokens` and
    `completion_tokens`. It also counts the `uncounted` ones, for which the server gave no tokens.
    `outside_schema` counts the answers that did not follow the JSON schema that was asked for.
    """

    kind = "api"
    prefix = "api:"

    settings: Sequence[Mapping[str, Any]] = ()
    served: Sequence[str] = ()
    usage: Mapping[str, int] = field(default_factory=dict)
    outside_schema: int = 0

    def fixed_settings(self) -> dict[str, object]:
        return {"the model has": self.source, **super().fixed_settings()}

    def continued_by(self, later: Self) -> Self:
        return replace(
            super().continued_by(later),
            settings=[*self.settings, *(s for s in later.settings if s not in self.settings)],
            served=list(dict.fromkeys([*self.served, *later.served])),
            usage=dict(Counter(self.usage) + Counter(later.usage)),
            outside_schema=self.outside_schema + later.outside_schema,
        )

    def sentences(self, name: str) -> Iterator[str]:
        model = self.source.removeprefix(self.prefix)
        served = f", which called it {listed(self.served, 'and')}" if self.served else ""
        yield f"The model {name} is {model}, asked through an OpenAI-compatible server{served}."
        if self.settings:
            yield f"Its settings were {'; and later '.join(map(_described, self.settings))}."
        if self.outside_schema:
            yield (
                "The server did not enforce the form of answer that we asked for: "
                f"{counted(self.outside_schema, 'answer')} came in another."
            )
        elif any(schemas := ["response_format" in each for each in self.settings]):
            which = "Every request" if all(schemas) else "Some requests"
            yield f"{which} asked for a JSON schema that allows only the labels."
        yield f"It took {cost_in_words(self.usage)}. A refusal or an unreadable answer is no vote."
        yield from self.prompt_sentences()


def _described(settings: Mapping[str, Any]) -> str:
    unlisted = ("logprobs", "response_format", NO_SYSTEM)
    parts = [f"{name} {value}" for name, value in settings.items() if name not in unlisted]
    if "temperature" not in settings:
        parts.append("the server's own temperature")
    if NO_SYSTEM in settings:
        parts.append("the system message at the start of the user's")
    return listed(parts, "and")


def cost_in_words(usage: Mapping[str, int]) -> str:
    counts = Counter(usage)
    text = counted(counts["requests"], "request")
    if counts["uncounted"] < counts["requests"]:
        text += f", {counts['prompt_tokens']:,} prompt tokens and "
        text += counted(counts["completion_tokens"], "completion token")
    if counts["uncounted"]:
        text += f"; the server gave no count of tokens for {counts['uncounted']:,} of the requests"
    return text


_HARMLESS_POST = "The library opens at nine today."
_TRIAL_POSTS = 12
"""No more are sent until one of them gives a vote."""
_BYTES_A_TOKEN = 4
_USUAL_TEMPLATE, _USUAL_ANSWER, _USUAL_EXPLANATION = 15, 15, 50
"""In tokens."""


class ApiVoter(PromptedVoter[ApiProvenance]):
    provenance_type = ApiProvenance

    def prepare(self, store: Store, state: QuestionState) -> None:
        fields, self._prompt = self.prepare_prompt(store, state)
        self.provenance = ApiProvenance(source=ApiProvenance.prefix + self.target, **fields)
        self._scheme = state.scheme.with_aliases(self.provenance.answers)
        self._address = ServerAddress.find(self.name, self.options.base_url)
        self._usage: Counter[str] = Counter()
        self._ran_out = 0

    def find(self) -> None:
        if not self.target or "://" in self.target:
            raise InputError(
                f"After api: comes the server's name for a model, as in {self.name}=api:llama3. "
                "The address goes in --base-url."
            )

    def check(self) -> None:
        ServerAddress.find(self.name, self.options.base_url)

    def asked_to_change(self, earlier: ApiProvenance) -> bool:
        is_other = ApiProvenance.prefix + self.target != earlier.source
        return is_other or super().asked_to_change(earlier)

    def needs_consent(self, store: Store, posts: Ints) -> str:
        prompt, examples = self._prompt, self.provenance.examples
        more = f" and {counted(len(examples.posts), 'example post')}" if examples else ""
        size = sum(len(prompt.fill(post.text).encode()) for post in read_posts(store, posts))
        size += len(posts) * (len(prompt.system.encode()) + _USUAL_TEMPLATE * _BYTES_A_TOKEN)
        answer = _USUAL_EXPLANATION if self.provenance.explain else _USUAL_ANSWER
        return one_line(
            f"{self.name} will send {counted(len(posts), 'post')}{more} to "
            f"{self._address.route()}, for the model {self.target}: about "
            f"{size // _BYTES_A_TOKEN:,} prompt tokens and "
            f"{len(posts) * answer:,} completion tokens, or more if the model thinks first."
        )

    def _settings(self) -> dict[str, Any]:
        limit = self.options.max_tokens
        settings = {"temperature": 0, "max_tokens": limit, "logprobs": True, "top_logprobs": 20}
        if self.provenance.own_prompt is not None:
            return settings  # It says for itself what an answer looks like.
        label = {"type": "string", "enum": list(self._scheme.labels)}
        # Hosted servers reject uniqueItems, and a small model repeats a label until it is stopped.
        labels = {"type": "array", "items": label, "maxItems": len(self._scheme.labels)}
        fields: dict[str, Any] = {SET_FIELD: labels} if self._scheme.multi else {"label": label}
        if self.provenance.explain:
            fields["reason"] = {"type": "string"}
        shape = {
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }
        schema = {"name": "vote", "strict": True, "schema": shape}
        return {**settings, "response_format": {"type": "json_schema", "json_schema": schema}}

    def vote(self, store: Store, posts: Ints, record: Recorder) -> None:
        from hsadjudicate.models.server import Server

        options, prompt = self.options, self._prompt
        harmless = prompt.messages(_HARMLESS_POST)
        server = Server(self._address, self.target, self._settings(), harmless, options.timeout)
        questions = ((post, prompt.messages(post.text)) for post in read_posts(store, posts))
        failures: list[Failure] = []
        first: list[ModelAnswer] = []

        def ask(some: Iterable[tuple[Post, Messages]], advance: Advance) -> None:
            with closing(server.ask_all(some, options.concurrency)) as batches:
                for batch in batches:
                    failures.extend(each for _, each in batch if isinstance(each, Failure))
                    answered = [(p, each) for p, each in batch if isinstance(each, Completion)]
                    if answers := [self._answer(*each) for each in answered]:
                        self._count([each for _, each in answered], server)
                        record(answers)
                        first.extend(answers[: _TRIAL_POSTS - len(first)])
                    advance(len(batch))

        def trial() -> Iterator[tuple[Post, Messages]]:
            for asked, question in enumerate(questions, 1):
                yield question
                if asked == _TRIAL_POSTS and not has_vote(first):
                    return

        try:
            with server, self.request.progress.task(self.name, len(posts)) as advance:
                ask(trial(), advance)
                if len(posts) > _TRIAL_POSTS and not has_vote(first):
                    self._require_that_votes_can_come(store, server, first)
                ask(questions, advance)
        except HsadjudicateError as error:
            kept = "The votes so far are kept, and the same command goes on from them."
            error.args = (f"{self.name} stopped. {error}\n{kept}",)
            raise
        finally:
            self._count([], server)
            self._give_notices(server.settings)
        if failures:
            self.notify(
                f"{self.name} got no answer on {counted(len(failures), 'post')}. "
                f"{one_line(short_reason(failures[-1].said)).rstrip('.')}. "
                "A later run asks again."
            )

    def _require_that_votes_can_come(
        self, store: Store, server: "Server", first: Sequence[ModelAnswer]
    ) -> None:
        """The first posts gave no vote. Refusals may be their own fault, as in a sorted file."""
        others = [each for each in first if isinstance(each, ModelNonVote)]
        unreadable = [each for each in others if each.kind is NoVote.UNREADABLE]
        # --retry starts with the very posts that gave no vote before.
        is_expected = self.options.retry and vote_totals(store).get(self.request.rater or 0)
        if is_expected or len(unreadable) <= _TRIAL_POSTS / 2:
            check = server.check()
            if isinstance(check, Completion) and self._reading(check):
                return
        example = next((f' One answer was "{x.said}".' for x in unreadable or others if x.said), "")
        raise HsadjudicateError(
            f"Its first {_TRIAL_POSTS} posts gave no vote, so no more were sent."
            f"{one_line(example)} Check the prompt, --map and --max-tokens."
        )

    def _count(self, completions: Sequence[Completion], server: "Server") -> None:
        """With the answers to the harmless post, which are paid for too."""
        completions, server.checks = [*completions, *server.checks], []
        usage = Counter(requests=len(completions))
        for each in completions:
            names = ("prompt_tokens", "completion_tokens")
            usage.update(dict(zip(names, each.usage, strict=True)) if each.usage else ["uncounted"])
        self._usage += usage
        # A local server may name the model by its file, whose folder is nobody else's business.
        served = [
            re.sub(r"^(/|\w:\\|\.).*[/\\]", "", c.model)[:200] for c in completions if c.model
        ]
        has_schema = "response_format" in server.settings
        later = replace(
            self.provenance,
            settings=[server.settings] if completions else [],
            served=served,
            usage=usage,
            outside_schema=sum(map(self._is_outside_schema, completions)) if has_schema else 0,
        )
        self.provenance = self.provenance.continued_by(later)

    def _is_outside_schema(self, completion: Completion) -> bool:
        if completion.stopped or completion.ran_out:
            return False
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            answer = json.loads(completion.text)
            given = answer[SET_FIELD] if self._scheme.multi else [answer["label"]]
            return not isinstance(given, list) or any(x not in self._scheme.labels for x in given)
        return True

    def _reading(self, completion: Completion) -> StatedLabel | None:
        if completion.stopped:
            return None
        own, explain = self.provenance.own_prompt or "", self.provenance.explain
        return read_reply(
            completion.text, self._scheme, prompt=own, explain=explain, cut_off=completion.ran_out
        )

    def _answer(self, post: Post, completion: Completion) -> ModelAnswer:
        text, own = completion.text, self.provenance.own_prompt or ""
        if (reading := self._reading(completion)) is None:
            declines = is_refusal(text) and not completion.ran_out
            kind = completion.stopped or (NoVote.REFUSED if declines else NoVote.UNREADABLE)
            self._ran_out += completion.ran_out
            return ModelNonVote(
                post, kind, short_reason(text.replace(str(self._address), "the server"))
            )
        explain = self.provenance.explain
        shares = label_probabilities(reading.label, completion.tokens, self._scheme, own, explain)
        reason = self._address.without_secrets(reading.reason) if explain else None
        return ModelVote(post, reading.label, reading.spelling, shares, reason)

    def _give_notices(self, settings: Mapping[str, Any]) -> None:
        name = self.name
        if not self._usage:
            return
        self.notify(f"{name} used {cost_in_words(self._usage)}.")
        rejected = [key for key in self._settings() if key not in settings]
        if NO_SYSTEM in settings:
            rejected.append("a system message")
        if rejected:
            self.notify(f"The server rejected {listed(rejected, 'and')}, so {name} did without.")
        if self._ran_out:
            lacking = "the end of the list" if self._scheme.multi else "any label"
            self.notify(
                f"{counted(self._ran_out, 'answer')} of {name} ran out of tokens before {lacking}. "
                "A model that thinks first needs a higher --max-tokens, with --retry."
            )
        if len(served := self.provenance.served) > 1:
            self.notify(
                f"Warning: the server has given {name} several names ({listed(served, 'and')}), so "
                "its votes may come from more than one model. The report's methods say so."
            )
