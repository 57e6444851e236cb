"""The next commands while posts are with annotators: a pilot, further rounds and the main work."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hsadjudicate.assigning.options import AssignOptions
from hsadjudicate.keywords import unused_name
from hsadjudicate.state.assigned import Progress, can_be_handed_out
from hsadjudicate.state.question_state import LABELLED, QuestionState
from hsadjudicate.store.assignments import (
    RoundDraw,
    handed_files,
)
from hsadjudicate.store.database import Store
from hsadjudicate.store.guidelines import load_wording
from hsadjudicate.store.raters import list_everyone
from hsadjudicate.store.rounds import find_round, list_rounds, round_facts
from hsadjudicate.text import counted

Step = tuple[str, tuple[str, ...]] | None
"""A `NextStep`'s purpose and words."""

_MAIN = "main"


class Annotation:
    """For a project in which `assign` has run. Each method gives its step, if that applies."""

    def __init__(self, store: Store, state: QuestionState, draws: Sequence[RoundDraw]) -> None:
        self._store, self._state, self._draws = store, state, draws
        self._last, self._rounds = self._draws[-1], dict(list_rounds(store))
        self._people = {rater.id: rater for rater in list_everyone(store) if not rater.excluded}
        self._progress = Progress.of(store, state, store.each_question())
        self._undone = self._progress.assigned - self._progress.done
        self._to_come = int(self._undone[list(self._people)].sum())

    def _assign(self, draw: RoundDraw, changes: Mapping[str, Any]) -> tuple[str, ...]:
        """A draw's command, for those of its people who are left. If too few are, for any name."""
        names = [self._people[number].name for number in draw.people if number in self._people]
        names += [f"NAME{n + 1}" for n in range(len(names), draw.keywords["per_post"])]
        keywords = {**draw.keywords, "round": self._rounds[draw.round], **changes}
        keywords["where"] = tuple(map(tuple, keywords.get("where", ())))
        return ("assign", *names, *AssignOptions.words(keywords))

    def _new_round(self, name: str, **keywords: Any) -> tuple[str, ...]:
        others = {"sample": None, "seed": None, "where": (), "fresh": False}
        changes = {**others, "round": name, "out": unused_name(f"round-{name}"), **keywords}
        return self._assign(self._last, changes)

    @property
    def _is_after_pilot(self) -> bool:
        """Whether all is done, and the last round had a name and only some of the posts."""
        keywords, name = self._last.keywords, self._rounds[self._last.round]
        is_trial = keywords.keys() & {"sample", "where"} and "fresh" not in keywords
        return bool(is_trial and name and not find_round(self._store, _MAIN) and not self._to_come)

    def fill_gaps(self) -> Step:
        if not (gaps := self._progress.gaps):
            return None
        posts = counted(sum(gap.posts for gap in gaps), "post")
        return f"hand out {posts} with too few annotators", self._assign(gaps[-1].draw, {})

    def collect(self) -> Step:
        if not self._to_come:
            return None
        folder, store = self._last.keywords["out"], self._store
        waiting = [rater for rater in self._people if self._undone[rater]]
        files = [x for rater in waiting for x in handed_files(store, rater, self._last.round)[-1:]]
        if any(each.question not in x.questions for x in files for each in store.each_question()):
            words = self._assign(self._last, {"out": unused_name(folder)})
            return "hand out files that ask the new question", words
        if self._last.keywords.get("format") != "db":
            return "read the sheets once they are filled in", ("import", folder)
        for file in [x for x in files if x.path.endswith(".db")][:1]:
            copy = str(Path(folder, Path(file.path).name))
            return "merge each copy once its owner has run `annotate` on it", ("merge", copy)
        return None

    def see_progress(self) -> Step:
        if self._to_come:
            return f"see who has the {counted(self._to_come, 'post')} to do", ("raters", "list")
        if self._state.marked(LABELLED).any() and not self._is_after_pilot:
            return None  # Adjudication has begun.
        if len(round_facts(self._store)) > 1:
            return "compare the rounds", ("stats", "--by", "round")
        return "see how well they agree", ("stats",)

    def try_guidelines(self) -> Step:
        pilot = self._rounds[self._last.round]
        is_revised = any(
            facts.guidelines and load_wording(question).key not in facts.guidelines
            for question in self._store.each_question()
            for facts in round_facts(question)
            if facts.name == pilot
        )
        if not (self._is_after_pilot and is_revised):
            return None
        numbers = map(str, range(len(self._rounds), 2 * len(self._rounds) + 1))
        name = next(name for name in numbers if not find_round(self._store, name))
        words = self._new_round(name, where=[("round", pilot)])
        return "try the revised guidelines on the same posts", words

    def _left(self) -> int:
        """The posts of the last draw's split that no round has, and no person has voted on."""
        state, split = self._state, self._last.keywords.get("split")
        if split not in (None, *state.splits):
            return 0
        left = can_be_handed_out(self._store, state) & state.in_split(split)
        for draw in self._draws:
            left[draw.posts] = False
        return int((left & ~state.has_human_vote[state.pattern]).sum())

    def add_new_posts(self) -> Step:
        if self._last.keywords.keys() & {"sample", "where"} or not (posts := self._left()):
            return None
        return f"hand out {counted(posts, 'new post')}", self._assign(self._last, {})

    def start_main_round(self) -> Step:
        if not self._is_after_pilot or not (posts := self._left()):
            return None
        purpose = f"revise the `guidelines`, or hand out the other {counted(posts, 'post')}"
        return purpose, self._new_round(_MAIN, fresh=True)
