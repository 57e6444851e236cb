"""A methods section, written from what the project has recorded."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hsadjudicate.agreement import bootstrap
from hsadjudicate.agreement.counts import Ints
from hsadjudicate.corpora import CORPORA
from hsadjudicate.exporting.procedure import procedure
from hsadjudicate.history import BulkRule
from hsadjudicate.question import Question
from hsadjudicate.records import UNKNOWN_RATERS, Role
from hsadjudicate.report.document import Block, Heading, Paragraph, Verbatim
from hsadjudicate.report.results import Results, tie_breakers
from hsadjudicate.report.tried import tried_sentence
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.sets import members_of
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import (
    bulk_actions,
    decided_in,
    ever_decided_by,
    histories,
    list_adjudicators,
)
from hsadjudicate.store.guidelines import list_versions
from hsadjudicate.store.imported_files import files_behind
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.posts import in_chunks
from hsadjudicate.store.splits import list_splittings
from hsadjudicate.store.vote_columns import list_vote_columns
from hsadjudicate.store.voting import RaterChange, list_changes
from hsadjudicate.text import counted, listed
from hsadjudicate.version import VERSION

_REASONS = 5


@dataclass(frozen=True)
class ModelDescription:
    """`learnt_from` names the raters that it was fitted on; None is the final labels."""

    sentences: tuple[str, ...]
    learnt_from: tuple[str | None, ...]
    quotations: tuple[str, ...] = ()


def readings(mapping: Mapping[str, str]) -> str:
    """A label mapping as a phrase: `“normal” as NOT and “offensive” as OFFN`."""
    return listed([f"“{given}” as {label}" for given, label in mapping.items()], "and")


def _data(store: Store, scope: Scope, results: Results, imported: Sequence[str]) -> Iterator[str]:
    summary, files = results.summary, files_behind(store)
    split = "" if results.split is None else f" of the split {results.split}"
    yield (
        f"We analysed {results.covered}{split} with hsadjudicate {VERSION}, using "
        f"the labels {listed(results.question.scheme.labels, 'and')}."
    )
    if results.question.scheme.multi:
        yield "An answer is any set of these, the empty one included."
    if results.applying:
        yield str(results.applying)
    if conditions := scope.conditions(whole=True):
        of_votes = list_vote_columns(store).keys() & dict(scope.where)
        chosen = "We kept the votes" if of_votes else "They are the posts"
        yield f"{chosen} where {conditions}."
    for file in files:
        mapped = {given: to for given, to in file.label_mapping.items() if given != to}
        reading = f", reading {readings(mapped)}" if mapped else ""
        if file.is_frame:
            yield f"We imported a DataFrame (SHA-256 of its cells {file.sha256}){reading}."
        else:
            yield f"We imported {file.name} (SHA-256 {file.sha256}){reading}."
    for corpus in CORPORA.values():
        if any(file.format == corpus.layout for file in files):
            yield f"{corpus.layout} and its labels are the work of {corpus.credit}"
    if summary.reference:
        yield f"The reference is {summary.reference}."
    else:
        yield "There is no reference, so any score of a rater is against the final labels."
    voters = [rater for rater in summary.raters if any(summary.distribution.get(rater.name, ()))]
    if humans := sum(rater.role is Role.HUMAN for rater in voters):
        noun = "other human rater" if summary.reference else "human rater"
        yield f"The figures include {counted(humans, noun)}."
    if unknown := sum(summary.distribution.get(UNKNOWN_RATERS, ())):
        yield f"The raters of {counted(unknown, 'vote')} are not known."
    for name in results.majority_columns:
        yield f"The labels of {name} are the majority of the annotators' votes."
    if results.tie_breakers:
        yield tie_breakers(results.tie_breakers)
    yield f"Where no adjudicator decided, the final label is {results.rule}."
    if imported:
        yield (
            f"The predictions of {listed(imported, 'and')} were imported with no record of how "
            "they were made."
        )


def model_sentences(name: str, model: ModelDescription, reference: str | None) -> Iterator[str]:
    yield from model.sentences
    for rater in model.learnt_from:
        # Final labels are the reference's wherever nobody has decided otherwise.
        if rater is None or rater == reference:
            rater = f"the reference, {reference}" if reference else "the final labels"
        yield (
            f"So {name} is not independent of {rater}, and their agreement is not that of two "
            "independent raters."
        )


def sample_sentences(
    state: QuestionState, posts: Ints, public: Callable[[str], str] = str
) -> Iterator[str]:
    """On each model's random sample of a split. `public` gives the name to show for that."""
    snapshot = members_of(state)[0]
    for place, split in enumerate(state.splits if state.samples else ()):
        own = posts[state.split[posts] == place]
        for name, size in snapshot.sampled(own).of_all.items():
            _, has_vote = state.answers_of(state.rater_number(name))
            seeds = listed(
                [*map(str, state.samples.seeds_of(own[has_vote[state.pattern[own]]]))], "and"
            )
            yield (
                f"In the split {public(split)}, {name} voted on a random sample of "
                f"{counted(size, 'post')} (seed {seeds})."
            )


def _rater_changes(changes: Sequence[RaterChange]) -> Iterator[str]:
    for (kind, why), run in groupby(changes, lambda change: (change.kind, change.why)):
        alike = list(run)
        names = listed([change.name for change in alike], "and")
        if kind == "exclude":
            votes = counted(sum(change.votes for change in alike), "vote")
            reason = f": {why.rstrip('.')}" if why else ""
            yield f"We excluded {counted(len(alike), 'rater')} ({names}), with {votes}{reason}."
        elif kind == "include":
            yield f"We then included {names} again."
        else:
            yield from map(_merge, alike)


def _merge(change: RaterChange) -> str:
    text = (
        f"We merged the rater {change.other} ({counted(change.votes, 'vote')}) into {change.name}"
    )
    if not change.differing:
        return f"{text}."
    posts = counted(change.differing, "post")
    return f"{text}, keeping the vote of {change.kept} on the {posts} where they differed."


def _statistics(results: Results) -> Iterator[str]:
    yield (
        "Cohen's kappa uses the posts on which both raters voted. Fleiss' kappa, Krippendorff's "
        "alpha (nominal) and Gwet's AC1 use the posts with two or more votes. Bands follow Landis "
        "and Koch (1977)."
    )
    if results.summary.original.is_ordinal:
        yield (
            f"The labels are a scale, {' < '.join(results.summary.labels)}. Ordinal alpha uses "
            "Krippendorff's ordinal distance, and weighted kappa uses quadratic weights on the "
            "steps of the whole scale."
        )
    if results.question.scheme.multi:
        yield (
            "Agreement on whole sets is Krippendorff's alpha with the MASI distance (Passonneau "
            "2006). A set's other figures take each label as a question of yes or no, and so does "
            "the rule for final labels. An annotator's kappa pools the labels' observed and "
            "expected disagreement, and the alt-test compares two sets by their MASI distance."
        )
    if results.applying:
        yield (
            "A vote on a follow-up applies unless its rater's own answer to the parent closes it, "
            "and a follow-up's posts are those on which some vote applies. Its resolved and "
            "estimated views, and scores against final labels, cover all posts and count “not "
            "applicable” as an answer, so that no decision chooses their posts."
        )
    if results.groups and (compared := results.groups.comparisons):
        yield (
            "Each round is measured on its own votes. A paired change between two uses only the "
            "posts that they share, and an unpaired one each round's own."
            if compared.are_rounds
            else "Agreement between two groups is cross kappa (Wong, Paritosh and Aroyo 2021), on "
            "the posts that both voted on. A score against a group's majority leaves out its ties."
        )
    unit = "posts"
    if clustering := results.clustering:
        unit = f"the {counted(clustering.clusters, 'cluster')} of posts"
        unit += f" that share their {clustering.column}"
    yield (
        "In the original and resolved views, 95% intervals come from a Bayesian bootstrap over "
        f"{unit} ({bootstrap.DRAWS:,} draws, seed {bootstrap.SEED}, a prior worth two posts). "
        "Differences between models are paired by post, with no correction for their number."
    )
    if clustering:
        yield (
            "A post with an empty cell is a cluster of its own. The prior is multiplied by the "
            "design effect, and each interval is widened by Student's t for the effective number "
            "of clusters, the inverse square root of the sum of their cubed shares of the posts. "
            "Any audit, alt-test or "
            "annotator's quality takes posts singly."
        )


def _bulk(decisions: int, rule: BulkRule | None, snapshot: QuestionState) -> str:
    """It gives the rule's raters by their names of today."""
    posts = counted(decisions, "post")
    if rule is None:
        return f"A bulk action decided {posts} by a rule that is not on record."
    known = {rater.key: rater.name for rater in snapshot.raters}
    names = [known.get(key, key) for key in rule.raters]
    models = [r.name for r in snapshot.raters if r.role is Role.MODEL and r.name in names]
    people = [counted(len(names) - len(models), "other rater" if models else "rater")]
    named = listed(names, "and") if len(names) <= 12 else listed(models + people, "and")
    among = f", with {counted(len(models), 'model')} among them" if models else ""
    given = {
        "majority": f"the majority of the votes of {named}{among}",
        "reference": "the reference's vote",
    }
    return f"A bulk action gave {posts} {given.get(rule.kind, f'the label {rule.label}')}."


def _exclusions(store: Store, excluded: Ints, results: Results) -> Iterator[str]:
    if not results.excluded_posts:
        return
    reasons = Counter(
        "; ".join(why)
        for chunk in in_chunks(excluded)
        for history in histories(store, chunk).values()
        if (why := history.why_excluded())
    )
    common = sorted(reasons.items(), key=lambda each: (-each[1], each[0]))[:_REASONS]
    parts = [f"{posts:,} as “{why}”" for why, posts in common]
    if common and (rest := results.excluded_posts - sum(posts for _, posts in common)):
        parts.append(f"{rest:,} for another or no stated reason")
    given = f": {listed(parts, 'and')}" if parts else ""
    total = counted(results.whole.summary.posts + results.excluded_posts, "post")
    yield f"Of {total}, adjudicators excluded {results.excluded_posts:,}{given}."


def _adjudication(
    store: Store, snapshot: QuestionState, scope: Scope, results: Results
) -> Iterator[str]:
    sources, in_scope = results.sources, scope.mask(snapshot)
    decided = (ever_decided_by(store, name) for name in list_adjudicators(store))
    adjudicators = sum(bool(in_scope[posts].any()) for posts in decided)
    if not adjudicators:
        yield "No post was adjudicated."
        return
    yield (
        f"{counted(adjudicators, 'adjudicator')} decided {counted(sources['adjudicated'], 'post')} "
        f"outside bulk actions and {sources['bulk']:,} in bulk. Another {sources['conflict']:,} "
        "had conflicting decisions and no final label."
    )
    if results.model_labelled:
        posts = counted(results.model_labelled, "post")
        yield f"The decisions on {posts} are a model's, so those are model-labelled."
    for batch, rule in bulk_actions(store).items():
        if decisions := int(in_scope[decided_in(store, batch)].sum()):
            yield _bulk(decisions, rule, snapshot)
    if (versions := len(list_versions(store))) > 1:
        outdated = int((snapshot.marked(Mark.OUTDATED) & in_scope).sum())
        yield (
            f"The guidelines had {versions} versions, and "
            f"{counted(outdated, 'post')} had a decision under another than the last."
        )


def _audit(results: Results) -> Iterator[str]:
    audit, estimate = results.audit, results.summary.audit
    if audit and estimate and estimate.view:
        yield (
            f"The estimated view rests on {counted(estimate.answers, 'answer')} "
            f"({estimate.not_blind:,} not made blind): the longest fully answered prefix of a "
            f"random order (seed {audit.seed}) over strata of vote patterns ({audit.strata} in "
            "all), with unanimous strata drawn at a third of the rate. It uses weighted counts, "
            "a linearised variance and the finite-population correction, so its intervals are "
            "about this corpus."
        )
        if audit.outside:
            yield f"It says nothing of the {counted(audit.outside, 'post')} added after the draw."
        if audit.excluded:
            yield (
                f"The prefix also held {counted(audit.excluded, 'excluded post')}, which counted "
                "as zeros in their strata (domain estimation). So the estimates are for the posts "
                "that would remain if every post were read."
            )


def _paragraphs(*sentences: Iterable[str]) -> Iterator[Paragraph]:
    return map(Paragraph, filter(None, map(" ".join, sentences)))


@dataclass(frozen=True)
class Analysed:
    """One question of a report. A model that is not `described` had its predictions imported."""

    store: Store
    state: QuestionState
    scope: Scope
    results: Results
    """Of a set, its `common` ones."""
    described: Mapping[str, ModelDescription]
    compared: Sequence[str]
    """How the models were compared."""


def _asked(question: Question) -> str:
    kinds = {"set": "any set of", "scale": "a scale of", "choice": "one of"}
    answer = f"{kinds[question.kind]} {counted(len(question.scheme.labels), 'label')}"
    if condition := question.condition:
        answer += f", only where {condition.parent} is {listed(condition.labels)}"
    return f"{question.name} ({answer})"


def methods(parts: Sequence[Analysed]) -> Iterator[Block]:
    said: set[str] = set()

    def once(sentences: Iterable[str]) -> list[str]:
        """For what the questions share."""
        new = [sentence for sentence in sentences if sentence not in said]
        said.update(new)
        return new

    yield Heading("Methods", level=1)
    if parts[1:]:
        asked = listed([_asked(part.state.question) for part in parts], "and")
        yield Paragraph(f"The posts were asked {len(parts)} questions: {asked}.")
    for part in parts:
        store, state, scope, results = part.store, part.state, part.scope, part.results
        reference, described = results.summary.reference, part.described
        models = [rater.name for rater in results.summary.raters if rater.role is Role.MODEL]
        if parts[1:]:
            yield Heading(f"Question {state.question.name}")
        posts = np.flatnonzero(scope.mask(state))
        yield from _paragraphs(
            _data(store, scope, results, [name for name in models if name not in described]),
            once(procedure(store, state, posts, scope.chosen(state))),
            once(splitting.sentence() for splitting in list_splittings(store)),
            once(_exclusions(store, scope.excluded(state), results)),
            once(_rater_changes(list_changes(store))),
            [*tried_sentence(results.tried), *sample_sentences(state, posts)],
        )
        for name in filter(described.__contains__, models):
            yield from _paragraphs(dict.fromkeys(model_sentences(name, described[name], reference)))
            yield from map(Verbatim, described[name].quotations)
        yield from _paragraphs(
            once([*_statistics(results), *part.compared]),
            [*_adjudication(store, state, scope, results), *once(_audit(results))],
            results.by_model_rule.method() if results.by_model_rule else (),
        )
