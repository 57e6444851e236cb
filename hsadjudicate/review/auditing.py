"""Drawing or growing the audit."""

from dataclasses import dataclass, replace

import numpy as np

from hsadjudicate.agreement.strata import draw
from hsadjudicate.errors import InputError
from hsadjudicate.keywords import within
from hsadjudicate.state.loading import load_states
from hsadjudicate.state.sets import members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.audit import Audit, resize_audit, save_audit
from hsadjudicate.store.database import Store
from hsadjudicate.store.outcomes import Mark


@dataclass(frozen=True)
class AuditSummary:
    size: int
    seed: int
    strata: int
    covered: int
    """The posts that were there at the draw."""
    outside: int
    unanswered: int


def _drawn(store: Store, snapshot: Snapshot, size: int, seed: int | None) -> Audit:
    """Its strata come from these votes, and serve every question."""
    audit = snapshot.audit
    if audit is None:
        if not len(snapshot):
            raise InputError("The project has no posts to audit.")
        reference, labels = 0 if snapshot.reference else None, len(snapshot.scheme.labels)
        drawn = draw(snapshot.patterns, snapshot.pattern, reference, labels, seed or 0)
        size = min(size, len(snapshot))
        audit = Audit(seed or 0, size, drawn.order, drawn.stratum[drawn.order])
        save_audit(store, audit)
    elif seed not in (None, audit.seed):
        raise InputError(
            f"The audit was drawn with seed {audit.seed}, and drawing again would let a "
            "sample be picked for its result. Leave --seed out to grow it."
        )
    elif size > audit.size:
        audit = replace(audit, size=min(size, len(audit.order)))
        resize_audit(store, audit.size)
    return audit


def draw_audit(store: Store, size: int, seed: int | None) -> AuditSummary:
    """Draw the audit, or grow it along its order. It never shrinks, or outgrows the project."""
    if size < 1:
        raise InputError("An audit needs at least one post.")
    within("--seed", seed, 0, 2**63 - 1)
    with store.writing():
        states = load_states(store)
        snapshot = members_of(next((s for s in states if s.raters), states[0]))[0]
        audit = _drawn(store, snapshot, size, seed)
    sample, usable = audit.order[: audit.size], int(Mark.ANSWERED | Mark.EXCLUDED)
    answered = np.all([state.deciding_marks(sample) & usable for state in states], axis=0)
    return AuditSummary(
        size=audit.size,
        seed=audit.seed,
        strata=len(audit.stratum_sizes),
        covered=len(audit.order),
        outside=len(snapshot) - len(audit.order),
        unanswered=int((~answered).sum()),
    )
