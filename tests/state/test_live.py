import tempfile
from collections import Counter
from dataclasses import astuple
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from hsadjudicate.agreement.soundness import MOVED
from hsadjudicate.history import Direction, Kind
from hsadjudicate.project.project import Project
from hsadjudicate.review import bulk
from hsadjudicate.review.session import Session
from hsadjudicate.state.filters import Disagreement, Filter
from hsadjudicate.state.live_questions import LiveQuestions
from hsadjudicate.state.scope import Scope
from hsadjudicate.store import log
from tests.sample import LABELS, decided, make_project

VOTES = st.lists(st.text("NNHO_", min_size=4, max_size=4), max_size=10).map(
    lambda more: ["NHON", "HHHH", *more]
)
ACTIONS = st.sampled_from(
    ["NOT", "HATE", "OFFN", "undo", "redo", "other", "bulk", "tie", "exclude", "exclude", "include"]
)
STEPS = st.lists(st.tuples(ACTIONS, st.integers(0, 11)), max_size=15)
SCOPES = st.builds(
    Scope, st.sampled_from([None, "a"]), st.sampled_from([None, ("models",), ("expert", "m2")])
)


def figures(state):
    """With no reference, a decision leaves the screen in doubt of what exclusions did to scores."""
    live, doubt = state.live, () if state.snapshot.reference else (MOVED,)

    def views(view):
        scores = [
            {key: (x.value, {*x.caveats, *doubt}) for key, x in score.figures.items()}
            for score in [*view.scores.values(), *view.shared.values()]
        ]
        return (view.overall, view.pairs, scores) if doubt else view

    assert live.fleiss(resolved=True) == live.resolved().fleiss
    assert live.fleiss(resolved=False) == live.original().fleiss
    return (
        views(live.resolved()),
        views(live.original()),
        state.annotators and state.annotators.original().overall,
        state.resolved_disagreement,
        live.disagreement,
        (state.decided, state.posts, state.excluded),
        state.final_counts,
        state.confusion(*state.selector.chosen[:2]).tolist(),
    )


def act(store, session, action, row):
    session.worklist.go_to_row(row)
    if action in ("undo", "redo"):
        session.reverse(Direction(action))
    elif action == "other":
        log.record_decisions(store, "ann2", {row % 2: log.Choice("HATE")})
    elif action == "exclude":
        session.decide(None)
    elif action == "include":
        session.include(session.visibility().history.current(Kind.EXCLUDE))
    elif action == "bulk":
        session.record_bulk(session.plan_bulk(bulk.Rule.MAJORITY), include_decided=row > 5)
    else:
        session.decide("OFFN" if action == "tie" else action, tie_break=action == "tie")
    session.catch_up()


@given(VOTES, STEPS, SCOPES, st.booleans())
def test_live_figures_equal_a_recount_after_any_decisions_and_undos(votes, steps, scope, reference):
    with tempfile.TemporaryDirectory() as folder:
        splits = ["a", "b"] * 6
        db = make_project(votes, splits=splits, db=Path(folder, "p.db"), reference=reference)
        with Project.open(db) as project:
            session = Session(project.store, "ann1", scope, Filter(Disagreement.ALL))
            for step in steps:
                act(project.store, session, *step)
                assert figures(session.state) == figures(
                    LiveQuestions([project.store], scope, None).asked[0].members[0]
                )
                # One that is counted now has yet to meet the posts that are excluded.
                if step[1] % 3 == 0:
                    session.state.count(scope)
        if reference and scope.raters is None:
            check_against_rows(session.state, votes, splits, scope, decided(db))


def check_against_rows(state, votes, splits, scope, labels):
    rows = [
        [labels.get(f"p{number + 1}", LABELS[post[0]]), *(LABELS[vote] for vote in post[1:])]
        for number, post in enumerate(votes)
        if scope.split in (None, splits[number]) and state.snapshot.included()[number]
    ]
    pairs = [(row[0], row[1]) for row in rows if row[0] and row[1]]
    if len({label for pair in pairs for label in pair}) > 1:
        expected = cohen_kappa_score(*zip(*pairs, strict=True))
        assert state.live.resolved().cohen["expert", "m1"].value == pytest.approx(expected)
    cast = [[label for label in row if label] for row in rows]
    distinct = Counter(len(set(row)) for row in cast if len(row) > 1)
    assert astuple(state.resolved_disagreement) == tuple(distinct[n] for n in (1, 2, 3, 4))
