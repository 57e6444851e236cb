"""The figures as plain data, for `stats --json`. Scripts rely on these keys."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from hsadjudicate.agreement import bootstrap, measures
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.view import Figures, Pair, Score, View
from hsadjudicate.report.model_rule import Errors, ModelLabelled
from hsadjudicate.report.results import SMALL, Comparisons, Group, People, Results
from hsadjudicate.report.set_results import SetResults
from hsadjudicate.report.view_tables import ViewTables

FORMAT = 1
Json = dict[str, Any]


def plain_statistic(figure: Statistic) -> Json:
    plain: Json = {"value": figure.value, "low": figure.low, "high": figure.high, "n": figure.n}
    if figure.warning:
        plain["warning"] = figure.warning
    return plain if figure.value is not None else {**plain, "reason": figure.reason}


def model_rule_json(found: ModelLabelled | None) -> Json | None:
    if found is None:
        return None
    rule = found.rule

    def plain(errors: Errors) -> Json:
        return plain_statistic(errors.share.with_caveats(found.caveats)) | {
            "errors": errors.answers
        }

    return {
        "name": found.name,
        "max_error": rule.max_error,
        "threshold": rule.threshold,
        "candidates": rule.candidates,
        "posts": rule.posts,
        "error": plain(found.errors),
        "by_label": {
            x.label: {"posts": x.posts, "wrong": plain(x.wrong), "missed": plain(x.missed)}
            for x in found.labels
        },
        "warnings": found.warnings,
    }


def plain_figures(figures: Figures) -> Json:
    return {key: plain_statistic(figure) for key, figure in figures.items()}


def _pair(pair: Pair, estimated: bool) -> Json:
    others = plain_figures(pair.figures)
    kappa = others.pop("cohen")
    confusion = _posts(pair.confusion, estimated)
    return {**kappa, "agreement": pair.agreement, "confusion": confusion, **others}


def _agreement(view: View, estimated: bool = False) -> Json:
    return {
        **plain_figures(view.overall.figures),
        "label_kappa": plain_figures(view.overall.by_label),
        "warnings": [str(caveat) for caveat in view.caveats],
        "cohen": [
            {"a": a, "b": b, **_pair(pair, estimated)} for (a, b), pair in view.pairs.items()
        ],
    }


def _posts(matrix: tuple[tuple[float, ...], ...], estimated: bool) -> list[list[float]]:
    return [[cell if estimated else int(cell) for cell in row] for row in matrix]


def _scores(by_rater: Mapping[str, Score], estimated: bool) -> Json:
    scores = by_rater.items()
    plain: Json = {
        measure.key: {name: plain_statistic(score.figures[measure.key]) for name, score in scores}
        for measure in measures.OF_A_RATER
    }
    for name, score in scores:
        plain["baseline"][name]["label"] = score.majority
    return {
        **plain,
        "by_label": {
            name: {label: plain_figures(figures) for label, figures in score.by_label.items()}
            for name, score in scores
        },
        "confusion": {name: _posts(score.confusion, estimated) for name, score in scores},
    }


def _view(view: View, labels: tuple[str, ...], estimated: bool = False) -> Json:
    plain = {
        **_agreement(view, estimated),
        **_scores(view.scores, estimated),
        "shared": _scores(view.shared, estimated) if view.shared else None,
        "differences": [
            {"a": a, "b": b, **plain_statistic(figure)}
            for (a, b), figure in view.differences.items()
        ],
        "findings": list(map(str, ViewTables(view, labels, shown=[*view.scores]).findings())),
    }
    if view.reference_kappa and view.reference_error:
        plain["reference_kappa"] = plain_statistic(view.reference_kappa)
        plain["reference_error"] = plain_statistic(view.reference_error)
    if view.prevalence:
        plain["prevalence"] = plain_figures(view.prevalence)
    if view.where_it_applies:
        plain["where_it_applies"] = _scores(view.where_it_applies, estimated)
    if view.wrong_left:
        plain["wrong_left"] = plain_statistic(view.wrong_left)
    return plain


def _people(people: People) -> Json:
    return {"annotators": people.annotators and _agreement(people.annotators)}


def _with_excluded(results: Results) -> Json | None:
    if (whole := results.with_excluded) is None:
        return None
    view = _view(whole.original, results.whole.summary.labels)
    return {"posts": whole.posts, **_people(whole.people), **view}


def _audit(results: Results, margin: float) -> Json | None:
    estimate = results.summary.audit
    if estimate is None or results.audit is None:
        return None
    return {
        **asdict(results.audit),
        "answers": estimate.answers,
        "not_blind": estimate.not_blind,
        "needed": estimate.needed,
        "margin": margin,
        "needed_for_margin": estimate.answers_for(margin),
    }


def _adjudicators(results: Results) -> Json | None:
    if (between := results.adjudicators) is None:
        return None
    return {**_agreement(between.view), "left_out": between.left_out, "unknown": between.unknown}


def _bootstrap(results: Results) -> Json:
    plain: Json = {"draws": bootstrap.DRAWS, "seed": bootstrap.SEED}
    if clustering := results.clustering:
        plain |= {"cluster": clustering.column, "clusters": clustering.clusters}
        if clustering.warning:
            plain["warning"] = clustering.describe(has_estimates=False)
    return plain


def _views(views: Mapping[str, View], labels: tuple[str, ...]) -> Json:
    plain: Json = {name: _view(x, labels, name == "estimated") for name, x in views.items()}
    return plain | {"estimated": plain.get("estimated")}


def _follow_up(results: Results) -> Json:
    if (applying := results.applying) is None:
        return {}
    whole = applying.whole.summary
    return {
        "follow_up": {
            "parent": applying.condition.parent,
            "after": list(applying.condition.labels),
            "votes_left_out": applying.left_out,
            "all_posts": whole.posts,
            "all_labels": list(whole.labels),
        }
    }


def _comparisons(found: Comparisons | None) -> Json:
    if found is None:
        return {}
    changes = [
        {
            "a": change.first,
            "b": change.second,
            "paired": change.is_paired,
            "shared_posts": change.shared,
            **{
                key: {**plain_statistic(each.figure), "a": each.first, "b": each.second}
                for key, each in change.figures.items()
            },
        }
        for change in found.changes
    ]
    between = [
        {"a": a, "b": b, **plain_figures(figures)} for (a, b), figures in found.between.items()
    ]
    return {"changes": changes, "between": between}


def _voters(group: Group) -> Json:
    if (voters := group.voters) is None:
        return {}
    majority = voters.majority
    return {
        "voters": list(voters.names),
        "guidelines": list(voters.guidelines),
        "annotators": None,
        **{name: _agreement(view) for name, view in voters.views.items()},
        "majority": {
            "posts": majority.posts,
            "ties": majority.ties,
            **_scores(majority.scores, estimated=False),
            "shared": _scores(majority.shared, estimated=False),
            "shared_by_groups": majority.is_shared_by_groups,
        },
    }


def _groups(results: Results) -> Json:
    if (groups := results.groups) is None:
        return {}
    return {
        "by": {
            "column": groups.column,
            "left_out": groups.values - len(groups.largest),
            "differ": [{"rater": rater, "p": groups.differ(rater)} for rater in results.compared],
            **_comparisons(groups.comparisons),
        },
        "groups": {
            group.value: {
                "posts": group.posts,
                "small": group.posts < SMALL,
                **({} if group.clusters is None else {"clusters": group.clusters}),
                "non_votes": {name: each.as_json() for name, each in group.non_votes.items()},
                **_views(group.views, results.whole.summary.labels),
                **_voters(group),
            }
            for group in groups.largest
        },
    }


def _of_choice(results: Results, margin: float) -> Json:
    summary = results.summary
    labels = summary.labels
    return {
        "format": FORMAT,
        "split": results.split,
        "where": {column: list(values) for column, values in results.where.items()},
        "posts": summary.posts,
        "excluded_posts": results.excluded_posts,
        "labels": list(labels),
        "reference": summary.reference,
        "raters": {rater.name: rater.role.value for rater in summary.raters},
        "fitted_on": {
            name: {
                "rater": fit.rater,
                "split": fit.split,
                "these_posts": name in results.fitted_here,
            }
            for name, fit in results.fits.items()
        },
        "adjudicated": results.sources["adjudicated"],
        "model_labelled": results.model_labelled + results.sources["model"],
        "sources": dict(results.sources),
        "distribution": {
            name: dict(zip(labels, votes, strict=True))
            for name, votes in summary.distribution.items()
        },
        "final_distribution": dict(zip(labels, summary.final_distribution, strict=True)),
        "disagreement": asdict(summary.disagreement),
        "disagreement_by_reference": {
            label: asdict(posts) for label, posts in summary.disagreement_by_reference.items()
        },
        "reference_to_final": [list(row) for row in summary.reference_to_final],
        "bootstrap": _bootstrap(results),
        "rule": {"name": results.rule.name, "min_share": results.rule.min_share}
        | ({"model": model_rule_json(results.by_model_rule)} if results.by_model_rule else {}),
        "excluded_raters": list(results.excluded_raters),
        "majority_columns": list(results.majority_columns),
        "tie_breakers": list(results.tie_breakers),
        **_people(results.people),
        **_views(summary.views, results.whole.summary.labels),
        "with_excluded": _with_excluded(results),
        "audit": _audit(results, margin),
        "adjudicators": _adjudicators(results),
        "non_votes": {name: counts.as_json() for name, counts in results.non_votes.items()},
        "tried": {split: asdict(tried) for split, tried in results.tried.items()},
        "recent": asdict(results.recent),
        "blind": {"answers": results.blind_answers, "changed": results.changed_after_reveal},
        **_follow_up(results),
        **_groups(results),
    }


_OF_EACH_LABEL = ("disagreement", "disagreement_by_reference", "reference_to_final")
_BESIDE_A_VIEW = ("posts", "left_out", "unknown", "annotators")
"""The keys that stand among a view's figures, but are none."""


def _joined(members: Mapping[str, Json], masi: Mapping[str, Statistic]) -> Json:
    """From the JSON of each member, or of one group in each, which has the views by name."""
    first = next(iter(members.values()))
    joined = first | {
        "non_votes": {x: n | {"by_reference": {}} for x, n in first["non_votes"].items()}
    }

    def view(name: str, each: Mapping[str, Json]) -> Json:
        figures = {
            label: {key: part for key, part in own.items() if key not in _BESIDE_A_VIEW}
            for label, own in each.items()
        }
        beside = {x: part for x, part in next(iter(each.values())).items() if x in _BESIDE_A_VIEW}
        return {"alpha_masi": plain_statistic(masi[name]), "members": figures, **beside}

    for name in masi.keys() & first.keys():
        joined[name] = view(name, {label: own[name] for label, own in members.items()})
    if "majority" in first:
        joined["majority"] = {"members": {x: own["majority"] for x, own in members.items()}}
    if (name := "annotators_with_excluded") in masi:
        each = {label: own["with_excluded"]["annotators"] for label, own in members.items()}
        joined["with_excluded"]["annotators"] = view(name, each)
    return joined


def _of_set(results: SetResults, margin: float) -> Json:
    members = {label: _of_choice(member, margin) for label, member in results.members.items()}
    plain, raters = _joined(members, results.masi), results.common.summary.distribution
    plain |= {
        "labels": list(members),
        "votes": {name: results.votes(name) for name in raters},
        "distribution": {name: results.ticks(name) for name in raters},
        "final_distribution": dict(results.final),
        "audit": _audit(results.furthest_from(margin), margin),
        **{key: {"members": {x: own[key] for x, own in members.items()}} for key in _OF_EACH_LABEL},
    }
    if results.common.groups:
        plain["by"] = plain["by"] | {
            "differ": [
                {"label": x, **test} for x, own in members.items() for test in own["by"]["differ"]
            ]
        }
        for key, whole in _comparisons(results.comparisons).items():
            plain["by"][key] = [
                each | {"members": {x: own["by"][key][at] for x, own in members.items()}}
                for at, each in enumerate(whole)
            ]
        plain["groups"] = {
            value: _joined({x: own["groups"][value] for x, own in members.items()}, masi)
            for value, masi in results.masi_by_group.items()
        }
    return plain


def as_json(results: Results | SetResults, margin: float) -> Json:
    """`margin` is the half-width for which the audit's remaining work is forecast."""
    if isinstance(results, SetResults):
        return _of_set(results, margin)
    return _of_choice(results, margin)
