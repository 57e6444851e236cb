"""The kinds of model, and reading the provenance that each of them stores."""

from collections.abc import Iterable, Mapping
from typing import Any

from hsadjudicate.exporting.methods import ModelDescription
from hsadjudicate.inference.provenance import Provenance
from hsadjudicate.inference.voter import RequestedModel, Voter
from hsadjudicate.inference.voters.api import ApiVoter
from hsadjudicate.inference.voters.chat import ChatVoter
from hsadjudicate.inference.voters.classifier import ClassifierVoter
from hsadjudicate.inference.voters.fitted_head import BorrowedHeadVoter, FittedHeadVoter
from hsadjudicate.inference.voters.nli import NliVoter
from hsadjudicate.store.raters import StoredRater
from hsadjudicate.text import listed

# A model gets the first kind that has its source's prefix and takes it.
KINDS: list[type[Voter[Any]]] = [
    ApiVoter,
    ChatVoter,
    NliVoter,
    BorrowedHeadVoter,
    ClassifierVoter,
    FittedHeadVoter,
]


def kinds_for(source: str) -> list[type[Voter[Any]]]:
    """The kinds with the longest prefix that this source has."""
    prefixes = {kind: kind.provenance_type.prefix for kind in KINDS}
    longest = max(filter(source.startswith, prefixes.values()), key=len)
    return [kind for kind, prefix in prefixes.items() if prefix == longest]


def first_voter(request: RequestedModel) -> Voter[Any]:
    """It serves for what the kinds with one prefix do alike, and loads nothing."""
    return kinds_for(request.model.source)[0](request)


def voter_for(request: RequestedModel) -> Voter[Any]:
    """Of the kind that runs a model. It may have to load one that the project has not met."""
    voters = (kind(request) for kind in kinds_for(request.model.source))
    return next(voter for voter in voters if voter.takes())


def read_provenance(stored: Mapping[str, Any]) -> Provenance:
    """Of a kind that this version lacks, only the source is understood."""
    types = {kind.provenance_type.kind: kind.provenance_type for kind in KINDS}
    return types.get(stored.get("kind", ""), Provenance).from_json(stored)


def provenances(raters: Iterable[StoredRater]) -> dict[str, Provenance]:
    """By name, for the raters whose votes come from `infer`."""
    return {rater.name: read_provenance(rater.provenance) for rater in raters if rater.provenance}


def twin_of(name: str, provenance: Provenance, others: Mapping[str, Provenance]) -> str | None:
    """Another rater whose votes this model would only repeat, and so inflate agreement."""
    alike = (other for other, theirs in others.items() if not provenance.changes_from(theirs))
    return next((other for other in alike if other != name), None)


def _description(rater: StoredRater, provenance: Provenance) -> ModelDescription:
    sentences = list(provenance.sentences(rater.name))
    if rater.learned_in:
        splits = listed(sorted(rater.learned_in), "and")
        sentences.append(
            f"The posts were split anew later, and those it learned from are in {splits}."
        )
    return ModelDescription(
        tuple(sentences),
        tuple(None if used.final_labels else used.rater for used in provenance.labels_used()),
        tuple(provenance.quotations()),
    )


def describe_models(raters: Iterable[StoredRater]) -> dict[str, ModelDescription]:
    """What a report's methods say of each rater that has a provenance."""
    return {r.name: _description(r, read_provenance(r.provenance)) for r in raters if r.provenance}
