"""The part of the audit that an estimate may use. docs/statistics.md says why it is no more."""

from dataclasses import dataclass

import numpy as np

from hsadjudicate.agreement.audit import Sample
from hsadjudicate.agreement.counts import NO_LABEL, Counts, Ints, Mask
from hsadjudicate.agreement.survey import ReviewProgress
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.audit import Audit
from hsadjudicate.store.outcomes import Mark


def _first_gap(snapshot: Snapshot, audit: Audit, scope: Scope) -> int:
    """The place in the order of the first post in scope with no answer, or the order's length."""
    step = 4096  # The first gap is nearly always early, so a million posts cost no more.
    for start in range(0, len(audit.order), step):
        posts = audit.order[start : start + step]
        gaps = scope.mask(snapshot, posts) & ~snapshot.marked(Mark.ANSWERED, posts)
        if gaps.any():
            return start + int(gaps.argmax())
    return len(audit.order)


def usable_length(snapshot: Snapshot, audit: Audit, scope: Scope) -> int:
    """How far the audit's order can be used: up to the first post in scope with no answer.

    A post outside the scope adds nothing to its sums, so it needs no answer. Past the end of the
    sample, though, such posts would lengthen the order by chance, so there they do. An excluded
    post adds nothing either, and its exclusion is its answer.
    """
    gap = _first_gap(snapshot, audit, scope)
    if gap <= audit.size or gap == len(audit.order) or scope.has_every_post:
        return gap
    return max(audit.size, _first_gap(snapshot, audit, Scope()))


@dataclass(frozen=True)
class AuditProgress:
    """Posts in scope: those of the sample, those of them `answered` in order, and `later` ones."""

    size: int
    answered: int
    later: int
    excluded: int
    """Sampled posts that are excluded, and so not among the `size`."""


def audit_progress(snapshot: Snapshot, audit: Audit, scope: Scope) -> AuditProgress:
    sample = audit.order[: audit.size]
    in_scope = scope.mask(snapshot, sample)
    answered = in_scope[: _first_gap(snapshot, audit, scope)]
    size = int(in_scope.sum())
    excluded = int(scope.with_excluded(snapshot, sample).sum()) - size
    return AuditProgress(size, int(answered.sum()), _later(snapshot, audit, scope), excluded)


def _later(snapshot: Snapshot, audit: Audit, scope: Scope) -> int:
    """The number of posts in scope that came after the draw."""
    if len(audit.order) == len(snapshot):
        return 0
    return int(np.count_nonzero(scope.mask(snapshot) & ~audit.covers(len(snapshot))))


def covered_counts(
    snapshot: Snapshot,
    audit: Audit,
    scope: Scope,
    counts: Counts | None,
    clusters: Ints | None = None,
) -> Counts:
    """The scope's counts without the posts that came after the draw. `counts` has those too."""
    if counts and len(audit.order) == len(snapshot):
        return counts
    posts = np.flatnonzero(scope.with_excluded(snapshot) & audit.covers(len(snapshot)))
    return scope.counts(snapshot, clusters, posts)


def _review_progress(snapshot: Snapshot, audit: Audit, scope: Scope) -> ReviewProgress:
    reference = snapshot.reference_vote[snapshot.pattern]
    counted = scope.mask(snapshot) & (reference != NO_LABEL)
    decided = snapshot.marked(Mark.ADJUDICATED) & ~snapshot.marked(Mark.BY_MODEL)

    def by_stratum(posts: Mask) -> Ints:
        chosen = audit.stratum[(counted & posts)[audit.order]]
        return np.bincount(chosen, minlength=len(audit.stratum_sizes))

    unread = int(np.count_nonzero(counted & snapshot.marked(Mark.BULK | Mark.BY_MODEL)))
    found = by_stratum(decided & (snapshot.decided != reference))
    return ReviewProgress(by_stratum(~decided), found, unread)


def audit_sample(snapshot: Snapshot, audit: Audit, scope: Scope, length: int) -> Sample:
    """The first `length` posts of the audit's order, at most its `usable_length`.

    An excluded post keeps its place in its stratum, as a zero. It stands for the unread posts that
    would be excluded too, so neither the sample nor the strata may be made smaller for it.
    """
    posts = audit.order[:length]
    pattern, in_scope = snapshot.pattern[posts], scope.mask(snapshot, posts)
    return Sample(
        stratum_sizes=audit.stratum_sizes,
        stratum=audit.stratum[:length],
        answer=snapshot.decided[posts],
        patterns=snapshot.patterns.take(pattern).only(scope.chosen(snapshot)),
        reference_vote=snapshot.reference_vote[pattern],
        in_scope=in_scope,
        not_blind=int(np.count_nonzero(in_scope & ~snapshot.marked(Mark.BLIND, posts))),
        progress=_review_progress(snapshot, audit, scope),
        has_exclusions=bool(len(scope.excluded(snapshot))),
        later=_later(snapshot, audit, scope),
        applies=snapshot.has_own_answer(posts),
    )
