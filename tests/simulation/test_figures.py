"""In workflows that are composed at random, a plain figure's interval covers what it claims.

HSADJUDICATE_STUDIES sets the number of studies, and HSADJUDICATE_FIRST_STUDY the first seed.
"""

import os
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hsadjudicate
from hsadjudicate.agreement.exclusions import LIMIT
from hsadjudicate.agreement.soundness import CHOSEN_REFERENCE, EXTRA_VOTES
from tests.simulation.posts import LABELS, NONE, Rule, cohen, fleiss, tallies
from tests.simulation.study import Study

STUDIES = int(os.environ.get("HSADJUDICATE_STUDIES", "20"))
FIRST = int(os.environ.get("HSADJUDICATE_FIRST_STUDY", "0"))
CHECKED = ["fleiss", "cohen", "kappa", "accuracy", "difference", "reference_error", "prevalence"]


def matrix(posts, names):
    """As `posts[names].to_numpy()`, which is slow."""
    return np.array([posts[name].to_numpy() for name in names]).reshape(len(names), len(posts)).T


class Truth:
    """What each figure of one reading claims to be."""

    def __init__(self, study, split, where):
        self.study, final = study, study.project.final_labels()
        self.tie_breakers = study.project.stats(split=split)["tie_breakers"]

        def in_scope(posts):
            return posts[(posts.split == split if split else True) & (posts.picked | (not where))]

        self.fair = in_scope(study.fair.assign(final=self._by_people()))
        sample = study.sample.assign(source=final.source.to_numpy())
        self.sample = in_scope(sample[sample.source != "excluded"])
        self._is_adjudicated = (self.sample.source == "adjudicated").to_numpy()
        self.has_exclusions = bool(study.excluded_raters) or (final.source == "excluded").any()

    def _by_people(self):
        """The final labels with no reference, once the posts on which people differ are decided."""
        study = self.study
        votes = tallies(study.cast[study.named("h")].to_numpy())
        top, cast = votes.max(axis=1), votes.sum(axis=1)
        is_majority = study.project.rule().name == "majority"
        settled = 2 * top > cast if is_majority else (top == cast) & (cast > 1)
        return np.where(settled, votes.argmax(axis=1), study.cast.truth)

    def _labels(self, view, raters):
        """The column that these raters are scored against."""
        voted = (matrix(self.sample, raters) != NONE).all(axis=1)
        if view == "estimated" or self._is_adjudicated[voted].all():
            return "gold" if view in ("original", "with_excluded") and "gold" in self else "truth"
        return "gold" if "gold" in self else "final"

    def __contains__(self, rater):
        return rater in self.study.coverage

    def of(self, figure):
        study, view = self.study, figure.view
        if view == "adjudicators":
            shared = study.shared[study.shared.id.isin(self.sample.id)]
            return cohen(shared.truth.to_numpy(), shared.second.to_numpy())
        named = [name for name in (figure.a, figure.b) if pd.notna(name)]
        raters = [name for name in named if name != "gold"]
        posts, has_labels = self.fair, figure.statistic != "cohen" or "gold" in named
        if figure.statistic == "fleiss":
            raters = [x for x in study.coverage if x != "gold" and x not in self.tie_breakers]
            raters = [x for x in raters if x[0] == "h" or not view.startswith("annotators")]
            has_labels = "gold" in self and not view.startswith("annotators")
            if view == "estimated":
                raters = [x for x in raters if x not in study.excluded_raters]
        if view == "estimated" and has_labels:  # It is about the project's own posts.
            posts = self.sample
            chosen = [x for x in named if isinstance(study.coverage[x], Rule)]
            posts = posts.assign(**{x: study.posts[x] for x in chosen})
        labels = self._labels(view, [] if figure.statistic == "fleiss" else raters)
        if figure.statistic == "fleiss":
            return fleiss(matrix(posts, [labels] * has_labels + raters))
        if figure.statistic == "prevalence":
            return np.mean(LABELS[posts.truth] == figure.label)
        columns = matrix(posts, [labels] * has_labels + (raters or named))
        first, *others = columns[(columns != NONE).all(axis=1)].T
        if figure.statistic in ("accuracy", "reference_error"):
            return np.mean((first == others[0]) == (figure.statistic == "accuracy"))
        kappas = [cohen(first, each) for each in others]
        return kappas[0] - sum(kappas[1:])


def check(study, seen, split=None, where=None):
    table = study.project.statistics(split=split, where=where)
    assert table.reason[table.value.isna()].notna().all()
    is_checked = table.statistic.isin(CHECKED) & table.value.notna() & table.warning.isna()
    is_checked &= table.label.isna() | (table.statistic == "prevalence")
    is_checked &= (table.view != "adjudicators") | (table.statistic == "cohen")
    truth = Truth(study, split, where)
    for figure in table[is_checked].drop_duplicates(["statistic", "a", "b", "value"]).itertuples():
        value, width = truth.of(figure), figure.high - figure.low
        if figure.view == "adjudicators":
            assert figure.value == pytest.approx(value), study.log
        # A figure stays plain if exclusions move it by no more than the limit.
        slack = LIMIT if truth.has_exclusions and "with_excluded" not in figure.view else 1e-9
        miss = max(figure.low - value, value - figure.high) - slack
        seen[figure.view, figure.statistic] += 1
        seen[figure.view, "intervals"] += 1
        seen[figure.view, "covered"] += miss <= 0
        if miss > max(0.6 * width, 0.01):
            seen["far off"] += 1
            print("FAR", split, where, value, figure[1:10], study.log)
    return " ".join([*table.warning.dropna(), *table.reason.dropna()])


def count_marked_people(study, messages, seen):
    """Of the people whose posts were drawn at random, and of those whose posts a rule chose."""
    ruled = [x for x, how in study.coverage.items() if isinstance(how, Rule) and x[0] == "h"]
    for name, how in study.coverage.items():
        if name[0] != "m" and 0 < np.mean(study.sample[name] == NONE) < 1:
            marked = any(name in names for names in re.findall(r"went to ([^.]*)", messages))
            marked |= name == "gold" and CHOSEN_REFERENCE in messages
            marked |= name != "gold" and not ruled and EXTRA_VOTES.why in messages
            # Two conditions may exclude each other, which leaves only the posts mixed in.
            is_ruled = isinstance(how, Rule) and replace(how, mixed_in=0).picks(study.sample).any()
            kind = "rule" if is_ruled else "random"
            seen[kind, "people"] += 1
            seen[kind, "marked"] += marked
            if marked != (kind == "rule"):
                print(name, "is marked" if marked else "is not marked", study.log)


def test_plain_figures_cover_the_truth_in_every_workflow():
    seen = Counter()
    for seed in range(FIRST, FIRST + STUDIES):
        with hsadjudicate.create(f"{seed}.db") as project:
            study = Study(project, seed)
            study.log.append(("seed", seed))
            for step, _ in enumerate(study.walk()):
                messages = check(study, seen)
                if not step:
                    count_marked_people(study, messages, seen)
            check(study, seen, split="test")
            if study.sample.picked.any():
                check(study, seen, where={"picked": "1"})
    print(*(f"{key}: {number}" for key, number in sorted(seen.items(), key=str)), sep="\n")
    views = ("annotators", "original", "resolved", "estimated", "with_excluded")
    covered, intervals = (sum(seen[view, x] for view in views) for x in ("covered", "intervals"))
    assert covered / intervals > 0.93
    assert seen["far off"] <= intervals / 1000
    assert seen["random", "marked"] <= 0.05 * seen["random", "people"]
    # Withholding everything would pass the checks above.
    for view in views:
        assert seen[view, "covered"] / seen[view, "intervals"] > 0.88
    assert all(seen[view, "kappa"] and seen[view, "difference"] for view in views[1:4])
    assert all(seen[view, "fleiss"] for view in ("annotators", "original", "estimated"))
