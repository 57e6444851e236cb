"""The export with a row for each logged event."""

from collections.abc import Iterator, Sequence

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.exporting.asked import Asked
from hsadjudicate.formats.export_columns import QUESTION, ROUND, joined
from hsadjudicate.formats.options import ExportOptions
from hsadjudicate.history import Kind
from hsadjudicate.store.events import all_events
from hsadjudicate.store.export import has_vote_events, posts_with_extras
from hsadjudicate.store.guidelines import version_numbers

_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("uuid", "kind", "split", "id", "label", "adjudicator", "mode", "note"), str),
    **dict.fromkeys(("created_at", "batch", "supersedes", "target"), str),
    "undone": bool,
    "guidelines": int,
    "tag": str,
    "why": str,
}
_REMOVED = "(removed)"


class LogTable:
    """Posts' events, with the undos and redos of them, as this copy received them."""

    def __init__(self, questions: Sequence[Asked], options: ExportOptions) -> None:
        self._questions, self._is_whole = questions, options.all_questions
        self._no_text, self._has_votes = options.no_text, has_vote_events(questions[0].store)
        self.columns = _COLUMNS | ({QUESTION: str} if self._is_whole else {})
        self.columns |= {ROUND: str} if self._has_votes else {}

    def rows(self, posts: Ints) -> Iterator[list[object]]:
        store = self._questions[0].store
        wanted = np.zeros(int(posts.max(initial=-1)) + 1, dtype=np.bool_)
        wanted[posts] = True
        targets: set[str | None] = set()
        names: dict[int | None, str | None] = {None: None}
        # Posts are excluded under the first question's guidelines.
        versions: dict[int | None, dict[str, int]] = {
            None: version_numbers(store.each_question()[0])
        }
        for own, state, _ in self._questions:
            names[own.question], versions[own.question] = state.question.name, version_numbers(own)
        for event in all_events(store, every_question=self._is_whole):
            split = post_id = None
            if event.post is None:
                if event.target not in targets:
                    continue
                targets.add(event.uuid)
            elif event.post < len(wanted) and wanted[event.post]:
                split, post_id, _, _ = next(posts_with_extras(store, [event.post]))
                targets.add(event.batch)
            else:
                continue
            # A vote's note is its reason, which may quote the post.
            note = "" if self._no_text and event.kind is Kind.VOTE else event.note
            yield [
                *(event.uuid, event.kind.value, split, post_id, event.label, event.adjudicator),
                *(event.mode and event.mode.value, note or None, event.created_at),
                *(event.batch, joined(event.supersedes), event.target, bool(event.undone)),
                versions.get(event.question, {}).get(event.guidelines or ""),
                *(event.tag, event.why),
                *([names.get(event.question, _REMOVED)] if self._is_whole else ()),
                *([event.round or None] if self._has_votes else ()),
            ]
