"""The sections on one split, or on all posts, which `stats` and the report share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, replace

from hsadjudicate.agreement.long_lists import is_long
from hsadjudicate.agreement.tables import DistinctLabels
from hsadjudicate.agreement.view import View
from hsadjudicate.records import UNKNOWN_RATERS, Role, spoken_source
from hsadjudicate.report.document import Block, Chart, Heading, Paragraph, PrintedTable
from hsadjudicate.report.marks import Stated, not_given, percent, with_interval
from hsadjudicate.report.results import (
    Adjudicators,
    Results,
    WithExcluded,
    about_samples,
    lone_votes,
)
from hsadjudicate.report.view_tables import (
    WITH_EXCLUDED,
    ViewTables,
    confusion_rows,
    headline_table,
    headline_views,
)
from hsadjudicate.text import counted, listed

CAVEATS = Heading("Caveats")
ORIGINAL = Heading("Original view: the votes as imported")
EXCLUDED = Heading("With the excluded posts and raters")
RESOLVED = Heading("Resolved view: the corpus as corrected so far")
ESTIMATED = Heading("Estimated view: what full adjudication would give")
CHANGES = Heading("What adjudication changed")
ADJUDICATORS = Heading("Agreement between adjudicators")
_SAID_ONCE = "A note or a finding is given only where it first applies."


def _numbers(counts: Iterable[int]) -> list[str]:
    return [f"{count:,}" for count in counts]


def truth_of(results: Results, name: str) -> str:
    """What raters are scored against in the view of this name."""
    reference = results.summary.reference
    return {
        "original": reference or "the final labels",
        "resolved": f"{reference} as corrected" if reference else "the final labels",
        "estimated": "fully adjudicated labels",
    }[name]


def _tables_of(results: Results, name: str, view: View) -> ViewTables:
    where, truth = f"{name} view, {results.place}", truth_of(results, name)
    return ViewTables(view, results.summary.labels, where, truth, results.shown, results.top)


def opening(results: Results) -> Paragraph:
    summary = results.summary
    roles = {rater.name: rater.role.value for rater in summary.raters}
    names = [f"{name} ({roles[name]})" for name in results.shown]
    if hidden := len(roles) - len(names):
        names = [f"{name} ({role})" for name, role in roles.items() if role != Role.HUMAN.value]
        voters = [name for name in roles if any(summary.distribution[name])]
        names.append(counted(sum(roles[name] == Role.HUMAN.value for name in voters), "annotator"))
        hidden = len(set(voters) - set(results.shown))
    if unknown := sum(summary.distribution.get(UNKNOWN_RATERS, ())):
        names.append(f"unknown ones, whose {counted(unknown, 'vote')} make no pairs and no scores")
    text = results.covered + _among(results)
    if results.excluded_posts:
        text += f", after excluding {results.excluded_posts:,}"
    notes = [f"Raters: {listed(names, 'and') or 'none yet'}."]
    if hidden:
        own = len(results.shown)
        notes.append(f"All count in every figure, but only {own} have rows of their own.")
    if excluded := results.excluded_raters:
        who = listed(excluded, "and") if len(excluded) <= 5 else counted(len(excluded), "rater")
        notes.append(f"Excluded: {who}.")
    if summary.original.is_ordinal:
        notes.append(f"The labels are a scale: {' < '.join(summary.labels)}.")
    for name, fit in results.fits.items():
        if name not in results.fitted_here:
            whose = f"the labels of {fit.rater}" if fit.rater else "the final labels"
            notes.append(f"The head of {name} was fitted on {whose}, but on none of these posts.")
    return Paragraph(f"{text}.", [*notes, results.about_intervals, _SAID_ONCE])


def _annotators_first(results: Results) -> Iterator[Block]:
    """If they are all the raters, the original view has their figures."""
    yield Paragraph("", list(results.about_raters()))
    people = results.people
    if people.annotators and (people.humans or not people.are_all):
        where, labels = f"annotators alone, {results.place}", results.summary.labels
        yield from ViewTables(people.annotators, labels, where, top=results.top).all_blocks()


def _with_excluded(results: Results, whole: WithExcluded) -> Iterator[Block]:
    yield EXCLUDED
    if views := list(headline_views(results)):
        yield headline_table(views)
    tables = _tables_of(results, "original", whole.original)
    tables = replace(tables, where=f"{WITH_EXCLUDED}, {results.place}")
    scores = replace(tables, where=f"{WITH_EXCLUDED}, {results.scored.place}").scores()
    scored = any(figure.value is not None for figure in whole.original.accuracy.values())
    yield from (x for x in [tables.pairs(), *(scores if scored else ())] if x.rows)


def _distribution(results: Results) -> PrintedTable:
    summary = results.summary
    counts = [(name, summary.distribution[name]) for name in results.shown]
    if unknown := summary.distribution.get(UNKNOWN_RATERS):
        counts.append((UNKNOWN_RATERS, unknown))
    if len(results.shown) < len(summary.raters):
        columns = zip(*summary.distribution.values(), strict=True)
        counts.append(("(all raters)", tuple(map(sum, columns))))
    counts.append(("(final labels)", summary.final_distribution))
    header = ["Label" if is_long(len(summary.labels)) else "Rater", *summary.labels, "Total"]
    rows = [[name, *_numbers([*votes, sum(votes)])] for name, votes in counts]
    if is_long(len(summary.labels)):
        header, *rows = map(list, zip(header, *rows, strict=True))
    return PrintedTable(f"Class distribution ({results.place})", header, rows)


def non_vote_table(results: Results) -> PrintedTable:
    reference = results.summary.reference
    lead = f"{reference} said" if reference else "Final label"
    rows = []
    for name, each in results.non_votes.items():
        rows.append([name, "All", *each.total.cells()])
        if each.total.share_lost and not each.sample:
            rows += [["", f"{lead} {x}", *asked.cells()] for x, asked in each.by_reference.items()]
            if any(astuple(each.unlabelled)):
                rows.append(["", "With no such label", *each.unlabelled.cells()])
    header = ["Model", "Posts", "Votes", "Refused", "Unreadable", "Missing", "No vote"]
    caption = f"Posts without a model's vote ({results.place})"
    return PrintedTable(caption, header, rows, (0, 1), notes=[*about_samples(results.non_votes)])


def _disagreement(results: Results) -> PrintedTable:
    summary = results.summary
    columns = ["All match", "2 labels", "3 labels", "More"][: len(summary.labels)]

    def row(name: str, posts: DistinctLabels) -> list[str]:
        total = sum(astuple(posts))
        differ = f"{1 - posts.all_match / total:.1%}" if total else ""
        return [name, *_numbers(astuple(posts)[: len(columns)]), differ]

    rows = [
        row(f"{summary.reference} said {label}", posts)
        for label, posts in summary.disagreement_by_reference.items()
    ]
    return PrintedTable(
        f"Distinct labels among the votes on a post (original view, {results.place})",
        ["Posts", *columns, "Differ"],
        [row("With two or more votes", summary.disagreement), *rows],
    )


def resolved_blocks(results: Results, tables: Iterable[Block]) -> Iterator[Block]:
    summary = results.summary
    if summary.reference is None or not results.decided:
        why = "no post is decided" if summary.reference else "there is no reference to correct"
        if results.question.condition and summary.reference and not results.audit:
            yield Paragraph(
                "", [f"None yet: {why}."]
            )  # Nor is there the view that it would repeat.
            return
        counting = " with “not applicable”" if results.question.condition else ""
        yield Paragraph("", [f"The same as the original view{counting}: {why}."])
        return
    text = f"Decisions replace the votes of {summary.reference} on {results.decided:,} of "
    text += f"{counted(summary.posts, 'post')}{_among(results)}."
    yield Paragraph(text)
    yield from tables


def final_sources(results: Results) -> Paragraph:
    sources = [
        f"{posts:,} {spoken_source(source).replace('_', ' ')}"
        for source, posts in results.sources.items()
        if posts
    ]
    text = f"Posts{_among(results)} by the source of their final label: {listed(sources, 'and')}."
    if results.lone_votes:
        text += f" {lone_votes(results.lone_votes)}"
    if results.model_labelled:
        text += f" Of the adjudicated ones, {results.model_labelled:,} are model-labelled."
    if blind := results.blind_answers:
        changed = results.changed_after_reveal
        text += f" Of {counted(blind, 'blind answer')} after which the votes were revealed, "
        text += f"{changed:,} ({changed / blind:.1%}) changed."
    return Paragraph(text)


def _changes(results: Results) -> Iterator[Block]:
    summary = results.summary
    if summary.reference is None:
        return
    caption = f"From the vote of {summary.reference} to the final label ({results.place})"
    labels, changes = summary.labels, summary.reference_to_final
    if is_long(len(labels)):
        rows = list(confusion_rows([*labels, "conflict"], changes))
        yield PrintedTable(caption, ["Vote", "Posts", "Kept", "Changed to"], rows, (0, 3))
    else:
        rows = [[label, *_numbers(row)] for label, row in zip(labels, changes, strict=True)]
        yield PrintedTable(caption, ["Vote", *(f"To {x}" for x in labels), "Conflict"], rows)
    rows = [
        [rater, name, with_interval(score.kappa), percent(score.accuracy), f"{score.kappa.n:,}"]
        for rater in results.shown
        for name, view in summary.views.items()
        if (score := view.comparable.get(rater))
    ]
    if rows:
        header = ["Rater", "View", "Cohen's kappa", "Accuracy", "n"]
        yield PrintedTable(f"Scores in each view ({results.place})", header, rows, (0, 1))


def adjudicator_blocks(
    results: Results, between: Adjudicators, tables: Iterable[Block]
) -> Iterator[Block]:
    view = between.view
    if not view.pairs:
        withheld = not_given("None is given", view.fleiss)
        none = "No post has been answered by two adjudicators."
        yield Paragraph("", [withheld if between.left_out else none])
        return
    text = (
        "Only each adjudicator's first own answer on a post counts: never a revised, copied, "
        "bulk or tie-break decision."
    )
    closing = "Whoever closed the question gave no answer to it, and is left out on that post."
    yield Paragraph("", [text, closing] if results.applying else [text])
    if between.left_out:
        answers = counted(between.left_out, "answer")
        yield Paragraph(f"Left out, as another's decision was in view: {answers}.")
    yield from tables


def prevalence_table(results: Results, view: View) -> PrintedTable:
    shares = view.prevalence
    return PrintedTable(
        f"Prevalence among the posts (estimated view, {results.place})",
        ["Label", "Share [95% interval]", "n"],
        [[label, percent(share), f"{share.n:,}"] for label, share in shares.items()],
    )


def _among(results: Results) -> str:
    return "" if results.has_every_post else f" in {results.scope}"


def usable_answers(results: Results) -> str:
    estimate = results.summary.audit
    return counted(estimate.answers if estimate else 0, "usable answer") + _among(results)


def answers_to_go(results: Results, margin: float) -> Iterator[str]:
    """What more of the audit's answers would give, if they would give anything."""
    estimate, audit, among = results.summary.audit, results.audit, _among(results)
    if estimate and audit and estimate.needed:
        needed = counted(estimate.needed, "more usable answer" if audit.waiting else "more answer")
        yield f"An estimate needs {needed}{among}."
    elif more := estimate and estimate.answers_for(margin):
        answers = counted(more, "more answer")
        yield f"About {answers}{among} would bring each kappa within ±{margin:g}."


def audit_status(results: Results, margin: float) -> Iterator[Block]:
    """What the estimated view rests on, or why there is none."""
    summary, audit = results.summary, results.audit
    estimate = summary.audit
    if estimate is None or audit is None:
        none = "None yet. It comes from a random audit, drawn by: hsadjudicate audit 400"
        yield Paragraph("", [none])
        return
    if not summary.posts and results.excluded_posts:
        yield Paragraph("None, as every post is excluded.")
        return
    if estimate.view is None and not estimate.needed:
        yield Paragraph(
            "None. These posts came after the audit was drawn, so no answer can give an estimate "
            "for them. Decide them all, or audit them in a project of their own."
        )
        return
    text = f"The audit of {counted(audit.size, 'post')} (seed {audit.seed}) has "
    text += f"{usable_answers(results)}, {estimate.not_blind:,} of them not made blind."
    if audit.outside:
        text += f" It leaves out {counted(audit.outside, 'post')} added after its draw."
    notes = []
    if audit.excluded:
        notes.append(
            f"It also met {counted(audit.excluded, 'excluded post')}, so the estimates leave out "
            "the unread posts that would be excluded too."
        )
    if gap := audit.waiting_on:
        remedy = "a tie-break" if gap["state"] == "in conflict" else "an answer"
        notes.append(
            f"Another {audit.waiting:,} will count once the posts before them are answered. The "
            f"first, post {gap['id']} of {gap['split']}, is {gap['state']} and needs {remedy}."
        )
    yield Paragraph(text, [*notes, *answers_to_go(results, margin)])


def _estimated(results: Results) -> Iterator[Block]:
    summary = results.summary
    if (view := summary.views.get("estimated")) is None:
        return
    if results.question.scheme.ordinal and not view.is_ordinal:
        yield Paragraph("There is no ordinal alpha, as “not applicable” has no place on the scale.")
    yield prevalence_table(results, view)
    if summary.reference and (kappa := view.reference_kappa) and (error := view.reference_error):
        yield PrintedTable(
            f"{summary.reference} against fully adjudicated labels "
            f"(estimated view, {results.place})",
            ["Statistic", "Value [95% interval]", "n"],
            [
                ["Labels that adjudication would change", percent(error), f"{error.n:,}"],
                ["Cohen's kappa", with_interval(kappa), f"{kappa.n:,}"],
            ],
        )
    # Answers bear only on figures that involve the reference. The scores hold its pairs, but not
    # their weighted kappa.
    tables = _tables_of(results, "estimated", view)
    agreement = [tables.overall(), tables.pairs()] if view.is_ordinal else [tables.overall()]
    yield from tables.blocks(agreement if summary.reference in results.shown else [])


def lately(results: Results) -> list[str]:
    """What the latest reviews found, if there are any."""
    recent = results.recent
    return [f"{str(recent).removesuffix('.')}{_among(results)}."] if recent.reviews else []


def when_to_stop(results: Results) -> Paragraph:
    """The labels left to change, or how to learn that, and what reviews have lately found."""
    view, among = results.summary.views.get("estimated"), _among(results)
    left = view.wrong_left if view else None
    recent = lately(results)
    if results.summary.reference is None:
        return Paragraph("", recent)
    if left and left.value is not None:
        posts = with_interval(left, ",.0f")
        text: str = Stated(
            f"Undecided posts{among} whose reference label would change: {posts}.", left
        )
    elif results.audit:
        text = "Once the audit gives an estimate, it also says how many labels are left to change."
    else:
        text = (
            "To learn how many labels are left to change, draw an audit with `hsadjudicate audit "
            "400` and answer it with `hsadjudicate review --audit`."
        )
    return Paragraph("", [*recent, text])


def _original(results: Results, *, scores: bool = True) -> Iterator[Block]:
    view = results.summary.original
    if results.decided and results.summary.reference is None and scores:
        note = "With no reference, scores are against the final labels, decisions included."
        yield Paragraph("", [note])
    view = view if scores else View(view.overall, view.pairs, scores={})
    yield from _tables_of(results, "original", view).all_blocks()


def not_applicable_blocks(results: Results, tables: Iterable[Block]) -> Iterator[Block]:
    """Of a follow-up, where some figure rests on decisions or final labels."""
    whole = results.whole
    if results.applying and (results.scored is whole or whole.decided or whole.audit):
        yield Heading("Original view, with “not applicable” as an answer")
        posts = counted(whole.summary.posts, "post")
        scheme, notes = results.question.scheme, []
        if scheme.multi:
            notes.append("In a label's own figures it counts as no.")
        if scheme.ordinal:
            notes.append("It has no place on the scale, so none of them is ordinal or weighted.")
        yield Paragraph(
            "Decisions on the parent would choose the posts of any figure that rests on final "
            f"labels. So these figures, and the later views, cover {posts}, with “not applicable” "
            "as one more answer. Compare them only with each other.",
            notes,
        )
        yield from tables


def has_changes(results: Results) -> bool:
    others = (results.sources[source] for source in ("conflict", "majority", "model"))
    return bool(results.whole.decided or any(others))


def model_rule_blocks(results: Results) -> list[Block]:
    """They are about all the posts that the rule labelled, so only a scope with some has them."""
    found = results.by_model_rule
    return found.blocks() if found and found.posts else []


def title_of(results: Results) -> Heading:
    return Heading(results.place[0].upper() + results.place[1:], level=1)


def sections(
    results: Results, margin: float, figures: Mapping[str, Chart] | None = None
) -> Iterator[Block]:
    """`figures` are a report's, by their subject."""

    def drawn(*subjects: str) -> list[Chart]:
        return [figures[subject] for subject in subjects if figures and subject in figures]

    whole, has_own_scores = results.whole, results.scored is results
    yield title_of(results)
    yield opening(results)
    yield from _annotators_first(results)
    yield _distribution(results)
    yield from drawn("distribution")
    if results.non_votes:
        yield non_vote_table(results)
    yield _disagreement(results)
    yield from drawn("disagreement")
    yield ORIGINAL
    yield from _original(results, scores=has_own_scores)
    yield from drawn("accuracy", "kappa") if has_own_scores else drawn("kappa")
    if results.with_excluded:
        yield from _with_excluded(results, results.with_excluded)
    yield from not_applicable_blocks(results, _original(whole))
    yield from () if has_own_scores else drawn("accuracy")
    yield RESOLVED
    yield from resolved_blocks(
        whole, _tables_of(whole, "resolved", whole.summary.resolved).all_blocks()
    )
    yield from (ESTIMATED, *audit_status(whole, margin), *_estimated(whole))
    if has_changes(results):
        yield from (CHANGES, final_sources(results), *model_rule_blocks(results), *_changes(whole))
    yield from (Heading("When to stop"), when_to_stop(whole))
    if between := results.adjudicators:
        where = f"adjudicators, {results.place}"
        tables = ViewTables(between.view, results.summary.labels, where, top=results.top)
        yield from (ADJUDICATORS, *adjudicator_blocks(results, between, tables.all_blocks()))
