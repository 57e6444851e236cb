"""The export with a row for each logged event."""

from collections.abc import Iterator, Sequence

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.exporting.asked import Asked
from hsadjudicate.formats.export_columns import QUESTION, joined
from hsadjudicate.formats.options import ExportOptions
from hsadjudicate.store.events import all_events
from hsadjudicate.store.export import posts_with_extras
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
        self.columns = _COLUMNS | {QUESTION: str} if self._is_whole else _COLUMNS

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
            yield [
                *(event.uuid, event.kind.value, split, post_id, event.label, event.adjudicator),
                *(event.mode and event.mode.value, event.note or None, event.created_at),
                *(event.batch, joined(event.supersedes), event.target, bool(event.undone)),
                versions.get(event.question, {}).get(event.guidelines or ""),
                *(event.tag, event.why),
                *([names.get(event.question, _REMOVED)] if self._is_whole else ()),
            ]
