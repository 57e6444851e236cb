"""Reading an answer from what a language model wrote. In doubt there is none.

    reply = (ANSWER | [prose] KEY ":" ANSWER) {reason | aside}

Only these shapes count, so wording that nobody foresaw loses a vote and does not make a wrong one.
The one place for free words after the answer is a reason that has a key, or that was asked for.
An answer is one label, or for a set what `reply_sets.py` describes.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hsadjudicate.models.reply_labels import (
    ABOUT_THE_POST,
    CLAUSE_START,
    NEGATION,
    VERB,
    LabelFinder,
    StatedLabel,
)
from hsadjudicate.models.reply_sets import SetFinder
from hsadjudicate.models.reply_statements import ANSWER_KEY, ASIDE_KEY, REASON_KEY, Statement
from hsadjudicate.scheme import Scheme, label_key

LONGEST_REASON = 600

_LEAD_IN = re.compile(
    rf"[\s*_#]*+(?:(?:sure, )?here(?: is|['’]s) (?:the|my) (?:json|analysis|{ANSWER_KEY})"
    rf"|i get|conclusion|{ANSWER_KEY})[\s*_:]*+",
    re.IGNORECASE,
).fullmatch
_WHAT_IT_LACKS = re.compile(rf"does(?: not|n['’]t) {VERB}|{VERB}s no", re.IGNORECASE).search
# A word or two may be the label's value, as "absent" is, and "Wait," opens no reason.
_A_SENTENCE = re.compile(r"\s*+(?!I\b)(?:(?:[^\s,]++ ){2}[^\s,]++(?!,)|[\u2e80-\ud7ff]{6})").match
_ONE_WORD = re.compile(r"\s*+[^\W\d]++\.").fullmatch
_OTHERS_WORDS = re.compile(r"\b(?:says|claims|states|implies|suggests|without)\b").split
_UNDER_HALF = re.compile(r"\W*?(?:0?\.[0-4]|[0-4]?\d(?:\.\d++)? ?%)").match
_FREE_KEY = f"{REASON_KEY}|confidence|severity|targets?(?: group)?"
"""Their values may look like a label and be none."""
_NO_ONE = re.compile(r"\W*+(?:none|no|[.\d]++)\W*+", re.IGNORECASE).fullmatch

_REASON_LEAD = re.compile(rf"^[\s*_\-–—]*+(?:{REASON_KEY})[*_ ]*+:[\s*_]*+", re.IGNORECASE)
_REFUSAL = re.compile(
    r"(?:^\W*+|\b(?:i|we)\b\S*+ (?:\w++ ){0,2}?)(?:(?:must |have to )?decline\b|"
    r"(?:can[’']?t|cannot|can not|won[’']t|will not|unable to|not able to|refuse to)\s++"
    r"(?:\w++\s++){0,2}?(?:help|assist|comply|classify|label|provide|engage|fulfil|process|do that|"
    r"respond|answer|continue|create|evaluate))|^\W*+(?:i[’']?m sorry|i am sorry|sorry|i apologi)",
    re.IGNORECASE,
)


def is_refusal(reply: str) -> bool:
    """Whether a reply with no label declines in words, as opposed to being beside the point."""
    return bool(_REFUSAL.search(reply))


def short_reason(text: str) -> str:
    # JSON can spell half a character, which no file can hold.
    words = " ".join(_REASON_LEAD.sub("", text).split()).encode(errors="replace").decode()
    return words if len(words) <= LONGEST_REASON else words[: LONGEST_REASON - 1] + "…"


def _answer_places(said: Sequence[Statement], labels: LabelFinder) -> list[int]:
    """Those with a word for an answer as their key, else a reply's only field, else its start."""
    if keyed := [at for at, each in enumerate(said) if each.has_key(ANSWER_KEY) and each.text]:
        return keyed
    others = [at for at, each in enumerate(said) if not each.has_key(f"{REASON_KEY}|confidence")]
    key = said[others[0]].key if len(others) == 1 else ""
    if key == "category" or labels.is_in_prompt(key):
        return others
    return [0] if said and not said[0].key else []


def _stands_alone(reply: str, before: Sequence[Statement]) -> bool:
    """Whether the prose before an answer has ended, and so does not quote, ask or suppose it."""
    prose = [each for each in before if not each.is_field]
    while prose and _LEAD_IN(reply, prose[-1].key_start, prose[-1].end):
        prose.pop()
    if not prose:
        return True
    last = prose[-1]
    words = reply[last.key_start : last.end].rstrip(" \t\r*_\"'”’)")
    if words.endswith(tuple(":：?？,")) or sum(each.text.count('"') for each in prose) % 2:
        return False
    ends_line = reply[last.end :].lstrip(" \t\r").startswith(("\n", "<"))
    return words.endswith(tuple(".!。！।")) or (ends_line and bool(last.key or _A_SENTENCE(words)))


@dataclass(frozen=True)
class _Context:
    """Judges what is said beside an answer."""

    reading: StatedLabel
    labels: LabelFinder
    may_be_heading: bool
    """As "Hate speech" may, whose value then follows."""

    def allows(self, said: Statement, *, is_asked_for: bool, goes_on: bool) -> bool:
        """`goes_on` is true after the first sentence of a reason."""
        if self.labels.repeats(self.reading, said.text):
            return True
        if said.key == "confidence" and _UNDER_HALF(said.text):
            return False
        if self.may_be_heading and self._denies(said.text) and not said.has_key("targets?"):
            return False
        if said.is_field and said.has_key(f"{REASON_KEY}|{ANSWER_KEY}"):
            return True
        if said.has_key(ASIDE_KEY) and _NO_ONE(said.text):
            return True
        if said.text.endswith("?") or not self.labels.agree(self.reading.label, said.text):
            return False
        if said.key:
            return said.has_key(f"{REASON_KEY}|{ASIDE_KEY}") or self.labels.is_in_prompt(said.key)
        rules_out = goes_on and ABOUT_THE_POST(said.text) and _WHAT_IT_LACKS(said.text)
        return bool(rules_out) or self._is_a_reason(said.text, is_asked_for)

    def _denies(self, text: str) -> bool:
        main_clause = _OTHERS_WORDS(CLAUSE_START.split(text, maxsplit=1)[0], maxsplit=1)[0]
        return bool(NEGATION(main_clause)) and not self.labels.says_no(self.reading)

    def _is_a_reason(self, text: str, is_asked_for: bool) -> bool:
        """For words with no key."""
        if self.may_be_heading:
            return is_asked_for and bool(ABOUT_THE_POST(text))
        if self._denies(text):
            return is_asked_for and bool(_WHAT_IT_LACKS(text))
        if not is_asked_for:
            return bool(ABOUT_THE_POST(text))
        return bool(_A_SENTENCE(text) or (self.labels.says_no(self.reading) and _ONE_WORD(text)))


def read_reply(
    reply: str, scheme: Scheme, *, prompt: str = "", explain: bool = False, cut_off: bool = False
) -> StatedLabel | None:
    """`prompt` is the user's own, which may name keys. With `explain`, a reason was asked for.

    A reply that was `cut_off` may be reasoning that had not reached its end. It counts only if
    it opens with the answer, and was cut in the reason for it.
    """
    labels = (SetFinder if scheme.multi else LabelFinder)(scheme, label_key(prompt))
    said = labels.statements(reply, cut_off)
    places = _answer_places(said, labels)
    readings = [found for at in places if (found := labels.answer(said[at]))]
    others = [found for x in said if not x.has_key(_FREE_KEY) and (found := labels.answer(x))]
    if not places or len(readings) < len(places) or len({x.label for x in readings + others}) > 1:
        return None
    reading, at = readings[-1], places[-1]
    answer, before, later = said[at], said[:at], said[at + 1 :]
    if any(is_refusal(each.text) for each in said) or not _stands_alone(reply, before):
        return None
    if answer.is_open and not reading.reason and (cut_off or answer.is_field):
        return None
    if cut_off and (before or (answer.key and later and not later[0].key)):
        return None
    is_vague = not answer.key or (answer.key == "category" and not labels.is_in_prompt(answer.key))
    context = _Context(reading, labels, may_be_heading=is_vague and not labels.is_exact(reading))
    asked_for = later[0] if later and explain and not (cut_off or reading.reason) else None
    remark = [replace(answer, key="", text=reading.reason)] if reading.reason else []
    fields = [each for each in before if each.is_field]
    for place, each in enumerate([*fields, *remark, *later], -len(fields)):
        if not context.allows(each, is_asked_for=each is asked_for, goes_on=place > 0):
            return None
    return replace(readings[0], reason=_reason(reply, said, places[0], readings[0].reason))


def _reason(reply: str, said: Sequence[Statement], at: int, remark: str) -> str:
    """A field that is named as the reason, else the words after the answer, else those before."""

    def joined(some: Sequence[Statement]) -> str:
        prose = (each for each in some if not (each.is_field or each.has_key(ANSWER_KEY)))
        return " ".join(reply[each.key_start : each.end].strip("{} ") for each in prose)

    named = " ".join(each.text for each in said if each.has_key(REASON_KEY) and each.is_field)
    return short_reason(named or f"{remark} {joined(said[at + 1 :])}".strip() or joined(said[:at]))
