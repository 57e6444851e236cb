"""How many of the latest reviews changed a label: the plainest sign that a review can stop."""

from hsadjudicate.report.results import Recent
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import latest_reviews

REVIEWS = 50


def recent_reviews(store: Store, snapshot: QuestionState, scope: Scope) -> Recent:
    """Of posts in scope that had a label before. Audit answers are left out: chance chose those."""
    counts = scope.mask(snapshot) & snapshot.settled_by_votes[snapshot.pattern]
    audit = snapshot.audit
    sample = set(audit.order[: audit.size].tolist()) if audit else set()
    changed: dict[int, bool] = {}
    for post, label, is_blind in latest_reviews(store):
        if post < len(snapshot) and counts[post] and not (is_blind and post in sample):
            before = snapshot.scheme.answer(int(snapshot.undecided.final[snapshot.pattern[post]]))
            changed.setdefault(post, label != before)
            if len(changed) == REVIEWS:
                break
    return Recent(len(changed), sum(changed.values()))
