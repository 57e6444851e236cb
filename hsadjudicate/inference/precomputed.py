"""Precomputed votes on a public corpus, which ship with their provenance and heads but no text."""

import csv
import gzip
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import files

from hsadjudicate.errors import InputError
from hsadjudicate.inference.kinds import provenances, read_provenance, twin_of
from hsadjudicate.inference.provenance import Provenance
from hsadjudicate.inference.voters.fitted_head import FittedHeadProvenance
from hsadjudicate.models.head import Head
from hsadjudicate.records import Rater, Role
from hsadjudicate.scheme import DEFAULT_SCHEME
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import posts_by_every_name
from hsadjudicate.store.raters import add_rater, list_raters, set_provenance, vote_totals
from hsadjudicate.store.schemes import load_scheme
from hsadjudicate.store.splits import splittings_before
from hsadjudicate.store.votes import StoredVote, save_head
from hsadjudicate.store.voting import put_votes
from hsadjudicate.text import counted, listed, text_hash

DATA = files("hsadjudicate.data")


@dataclass(frozen=True)
class Precomputed:
    """A panel's votes: `rows` by split, id and text hash; `provenance` and `heads` by rater."""

    rows: Mapping[tuple[str, str, str], Mapping[str, str]]
    provenance: Mapping[str, Provenance]
    heads: Mapping[str, Head]


def read_precomputed(corpus: str, panel: str) -> Precomputed:
    stem = f"{corpus}-{panel}"
    if not (DATA / f"{stem}.json").is_file():
        raise InputError(
            f"No votes of the {panel} panel ship with this installation. Leave out --panel, then "
            f"run `hsadjudicate infer --panel {panel}`."
        )
    stored = json.loads((DATA / f"{stem}.json").read_bytes())
    heads = {name: DATA / f"{stem}-{name}.npz" for name in stored}
    table = gzip.decompress((DATA / f"{stem}.csv.gz").read_bytes()).decode()
    rows = csv.DictReader(io.StringIO(table, newline=""))
    return Precomputed(
        {(row["split"], row["id"], row["text_hash"]): row for row in rows},
        {name: read_provenance(facts) for name, facts in stored.items()},
        {
            name: Head.from_bytes(file.read_bytes())
            for name, file in heads.items()
            if file.is_file()
        },
    )


def load_precomputed(store: Store, precomputed: Precomputed) -> list[str]:
    """Add the votes, all or nothing, and return the lines that say whose were added.

    They answer the first question. A vote goes only to a post with exactly the text that the model
    read.
    """
    with store.writing():
        store, *later = store.each_question()
        elsewhere = {
            rater.name: rater.provenance and read_provenance(rater.provenance).identity
            for question in later
            for rater in list_raters(question)
        }
        scheme = load_scheme(store)
        matched = {
            post.number: row
            for post in posts_by_every_name(store)
            if (row := precomputed.rows.get((post.split, post.id, text_hash(post.text))))
        }
        raters, totals = {rater.name: rater for rater in list_raters(store)}, vote_totals(store)
        added, skipped, votes = [], {}, []
        for name, provenance in precomputed.provenance.items():
            known = raters.get(name)
            if scheme.multi or set(scheme.labels) != set(DEFAULT_SCHEME.labels):
                skipped[name] = "they use other labels than this project"
            elif twin := twin_of(name, provenance, provenances(raters.values())):
                skipped[name] = f"the project has them under the name {twin}"
            elif known and (totals.get(known.id) or known.role is not Role.MODEL):
                skipped[name] = "the project has that rater already"
            elif elsewhere.get(name, provenance.identity) != provenance.identity:
                skipped[name] = "another question has a different rater of that name"
            else:
                rater = known.id if known else add_rater(store, Rater(name, Role.MODEL))
                if isinstance(provenance, FittedHeadProvenance) and provenance.fitted_on:
                    then = splittings_before(store, provenance.fitted_on.split)
                    provenance = replace(provenance, splittings=then)
                set_provenance(store, rater, provenance.to_json())
                if head := precomputed.heads.get(name):
                    save_head(store, rater, head.in_order(scheme.labels).to_bytes())
                votes += [
                    StoredVote(
                        post,
                        rater,
                        DEFAULT_SCHEME.require(row[name]),
                        row[name],
                        tuple(float(row[f"{name}_p_{label}"]) for label in scheme.labels),
                    )
                    for post, row in matched.items()
                ]
                added.append(name)
        if votes:
            put_votes(store, votes)
    lines = []
    if added:
        names = listed(added, "and")
        lines.append(f"Added the votes of {names} on {counted(len(matched), 'post')}.")
        if unmatched := len(precomputed.rows) - len(matched):
            lines.append(
                f"{counted(unmatched, 'post')} got no votes, being absent or different from the "
                "text that the models read. `hsadjudicate infer` adds what is missing."
            )
    return lines + [f"Added no votes of {name}: {why}." for name, why in skipped.items()]
