"""The names of an export's columns, which its writer and its reader share."""

from collections.abc import Iterable

OUTCOME = ("final", "source", "adjudicated", "adjudicator", "note", "decided_at", "stale")
IN_EVERY_EXPORT = ("split", "id", "final", "source", "adjudicator")
IN_EVERY_VOTE_EXPORT = ("split", "id", "rater", "role", "label", "task", "worker")
FINAL_SOURCE = "final_source"
"""In a row for a vote, where some final labels are a model's."""
QUEUE_OUTCOME = ("final", "source")
FLAGGED, TAGS, WHY = "flagged", "tags", "why_excluded"
DECISION, SHARE, EXTRA = "decision_", "share_", "extra_"
REASON = "reason_"
VARYING = "varying_columns"
JOINER = "; "
UNKNOWN, EXCLUDED = "unknown_", "excluded_"
UNKNOWN_SETS = "unknown"
"""For a set: the unknown raters' answers in a JSON list, as their counts do not give them."""
LEFT_OUT = "left_out"
"""For a follow-up: a JSON object with the cells of the votes and decisions that do not apply."""
QUESTIONS = "questions"
"""In the first row, a JSON list that describes them. Further ones' columns start with `NAME.`."""
QUESTION = "question"
"""In a row for a vote or an event."""
ROUND, GUIDELINES, COUNTS = "round", "guidelines", "counts"
"""In a row for a vote: its round's name, its guidelines' number, and whether it counts."""
ROUND_ORDER, GUIDELINES_KEY = "round_order", "guidelines_key"
"""The round's place among the rounds, and the name that its guidelines have in any project."""
OF_ANNOTATOR, OF_VOTE = "annotator_", "vote_"
"""In a row for a vote, they start the names of its annotator's columns and of its own."""


def joined(values: Iterable[str]) -> str | None:
    return JOINER.join(dict.fromkeys(values)) or None
