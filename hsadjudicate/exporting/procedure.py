"""How the votes were gathered, in sentences for the methods and for a release's card."""

from collections.abc import Callable, Iterable, Iterator

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.export import CastRound, assigned_rounds, cast_rounds, count_from_blind
from hsadjudicate.store.guidelines import written_versions
from hsadjudicate.text import counted, listed, listed_some

Public = Callable[[str], str]
"""Gives the name to show for a round."""


def _assignment(store: Store, posts: Ints, public: Public) -> Iterator[str]:
    parts = []
    for each in assigned_rounds(store, posts):
        least = "" if each.least == each.most else f"{each.least:,} to "
        where = f" in round “{public(each.round)}”" if each.round else ""
        parts.append(
            f"{counted(each.posts, 'post')} among {counted(each.people, 'annotator')}{where} "
            f"({least}{each.most:,} a post)"
        )
    if parts:
        yield f"We assigned {listed_some(parts)}."


def _rounds(store: Store, rounds: list[CastRound], public: Public) -> Iterator[str]:
    numbers = written_versions(store) if rounds else {}

    def versions(each: CastRound) -> str:
        named = [str(number) for key, number in numbers.items() if key in each.guidelines]
        if not named:
            return ""
        some = " (where that is known)" if None in each.guidelines else ""
        noun = "versions" if named[1:] else "version"
        return f"under {noun} {listed(named, 'and')} of the guidelines{some}"

    def described(each: CastRound) -> str:
        return " ".join(filter(None, [f"on {counted(each.posts, 'post')}", versions(each)]))

    if named := [f"“{public(each.round)}” {described(each)}" for each in rounds if each.round]:
        before = "" if rounds[0].round else f", after votes in no round {described(rounds[0])}"
        yield f"Votes were cast in {counted(len(named), 'round')}{before}: {listed_some(named)}."
        if rounds[1:]:
            yield "Where an annotator voted on a post more than once, their latest vote counts."
    elif rounds and versions(rounds[0]):
        yield f"Votes were cast {versions(rounds[0])}."


def procedure(
    store: Store, state: QuestionState, posts: Ints, raters: Iterable[int], public: Public = str
) -> Iterator[str]:
    """For these posts, and the raters with these numbers. There may be nothing to say."""
    ids = [state.raters[number].id for number in raters]
    yield from _assignment(store, posts, public)
    yield from _rounds(store, cast_rounds(store, posts, ids, state.choice), public)
    if votes := count_from_blind(store, posts, ids, state.choice):
        yield (
            f"We made {counted(votes, 'vote')} from the first answers that people gave blind, as "
            "adjudicators."
        )
