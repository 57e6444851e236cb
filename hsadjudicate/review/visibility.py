"""What a reviewer may know of a post, which keeps their judgement independent."""

from dataclasses import dataclass

from hsadjudicate.history import INDIVIDUAL, History, Kind
from hsadjudicate.question import Question


@dataclass(frozen=True)
class Visibility:
    votes: bool
    others: bool
    """Whether other people's decisions, notes and tags may be seen, and so the final label."""
    history: History
    """The events that may be seen."""


@dataclass(frozen=True)
class Viewer:
    name: str
    blind: bool = False
    audit: bool = False
    sharded: bool = False
    on_screen: bool = True
    """False for `decide`, which cannot know what its user was looking at."""
    asked: tuple[Question, ...] = ()
    """The questions under review, parents first."""

    @property
    def screen(self) -> str:
        """Each kind of screen remembers its own place."""
        return "audit" if self.audit else "blind" if self.blind else "open"

    @property
    def hides_votes(self) -> bool:
        return self.blind or self.audit

    @property
    def only_by(self) -> str | None:
        """Their name, if a list of posts may not tell of others' exclusions and tags."""
        return self.name if self.hides_votes or self.sharded else None

    def has_answered(self, history: History) -> bool:
        """Whether they judged the post on each question that their own answers open.

        One question's votes give the next away, so none are shown before that.
        """
        own = history.by(self.name)
        if len(self.asked) < 2:
            return any(event.mode in INDIVIDUAL and not event.undone for event in own.events)
        answers: dict[str, str] = {}
        for question in self.asked:
            condition, on_it = question.condition, History.on(question.id, own.events + own.beside)
            answers[question.name] = ""
            above = answers.get(condition.parent) if condition else None
            if condition and above is not None and not condition.is_met_by(above):
                continue
            if not any(event.mode in INDIVIDUAL and not event.undone for event in on_it.events):
                return False
            answers[question.name] = next((e.label for e in on_it.current() if e.label), "")
        return True

    def visibility(self, history: History) -> Visibility:
        own = [e for e in history.by(self.name).events if e.decides and not e.undone]
        votes = not self.audit and (not self.blind or self.has_answered(history))
        if votes and (own or not self.sharded):
            return Visibility(True, True, history)
        uuids = {event.uuid for event in own}
        # Even one's own bulk decision can repeat the reference's vote.
        shown = (
            event
            for event in history.events
            if event.kind in (Kind.FLAG, Kind.UNFLAG)
            or (event.kind is Kind.INCLUDE and not uuids.isdisjoint(event.supersedes))
            or (event.adjudicator == self.name and (votes or event.mode in (None, *INDIVIDUAL)))
        )
        beside = (e for e in history.by(self.name).beside if votes or e.mode in INDIVIDUAL)
        return Visibility(votes, False, History(tuple(shown), tuple(beside)))
