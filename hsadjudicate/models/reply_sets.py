"""Finding a set of labels in a reply.

    set  = "[" [list] "]" | list | checklist | "none"
    list = item {("," | ";" | "and" | new line) item}

A checklist has a yes or a no for every label. A list with one item that is no label is no answer,
since that item may be a label in other words.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from hsadjudicate.models.reply_labels import (
    ABOUT_THE_POST,
    NEGATION,
    VERB,
    LabelFinder,
    StatedLabel,
)
from hsadjudicate.models.reply_statements import ANSWER_KEY, REASON_KEY, Statement
from hsadjudicate.scheme import EMPTY_SET, Scheme, label_key

_SET_KEY = (
    r"(?:(?:so|therefore|here are|the|my|final|following|applicable|relevant),?[ _]){0,4}"
    r"(?:labels|answers|classes|tags)(?:(?: that| which)? apply)?"
)
_LABELS_ARE = re.compile(rf"[\s*_#]*+{_SET_KEY} are\b[:*]*+", re.IGNORECASE).match
_WEAK_KEY = r"targets?|(?:target(?:ed)? )?groups?|(?:policy |safety )?categor(?:y|ies)"
"""Such a key is the answer's only if no other is."""
_NO_LIST = re.compile(r"\W*+(?:yes|no|true|false|[.\d]++)\W*+", re.IGNORECASE).fullmatch
_FLAGGED = re.compile("unsafe|controversial", re.IGNORECASE).fullmatch
"""A safety model's verdict, which its categories follow."""

_BULLET = r"(?:[-*•+]|\d{1,2}[.)]) "
_MARKS = r"""[ \t*_`"'“”‘’«»「」]"""
_BEGINNING = re.compile(r"[\s\ufeff*_`]*+(?P<bracket>\[(?![ xX]\] )|\{(?=\s*+[\"']))?\s*+").match
_END = re.compile(r"\s*+,?\s*+[\]}]").match
_JOINT = r"[,;|&+、，；،]|和|\band\b"
_SEPARATOR = re.compile(
    rf"\s*+(?:{_JOINT})(?:\s++and\b)?\s*+|\.?[ \t\r]*+\n\s*+|(?<=[.!]) ", re.IGNORECASE
).match
_NOTHING = re.compile(
    rf"{_MARKS}*+(?:{_BULLET})?(?:none(?: of (?:these|them|the (?:labels|above)))?|no labels?)"
    rf"(?: appl(?:y|ies))?{_MARKS}*+",
    re.IGNORECASE,
).match
_VERDICT = re.compile(
    rf"(?:[:：=(–—-]){_MARKS}*+(?:(?P<yes>yes|true|1)|no|false|0)(?!\w|\.\d| \w){_MARKS}*+\)?\.?",
    re.IGNORECASE,
).match
# Only such words show that a label before a colon is given, and is not a heading.
_WHY_IT_APPLIES = re.compile(
    rf"(?:[:(–—-]|,? ?because){_MARKS}*+(?P<remark>(?:it|th(?:e|is) \w++) (?:also )?"
    r"(?:attack|insult|target|demean|degrade|dehumani[sz]e|threaten|mock|call)s\b[^\n.!?]*+[.!]?)",
    re.IGNORECASE,
).match
_RULED_OUT = (
    r" (?:do(?:es)?|is|are)(?: not|n['’]t) "
    r"(?:apply|applicable|relevant|present|targeted|attacked|mentioned)\b"
)
_IS_RULED_OUT = re.compile(rf"{_MARKS}*?{_RULED_OUT}", re.IGNORECASE).match
_BUT_NOT = re.compile(r"^,? ?(?:but|and)(?= not )", re.IGNORECASE)
_ENDED_SENTENCE = re.compile(rf"(?!\s*+{_BULLET}).*[.!。！।]\W{{0,4}}").fullmatch


class _ListedLabels(NamedTuple):
    """A list in a text, which `end`s there. It has no `answer` if it is not whole or not clear."""

    end: int
    answer: str | None
    spellings: list[str]
    remarks: list[str]
    is_closed: bool


class SetFinder(LabelFinder):
    """Finds a scheme's sets in statements. A reading's `label` is the set as an answer."""

    def __init__(self, scheme: Scheme, prompt: str) -> None:
        self._escaped = {label_key(json.dumps(label)[1:-1]): label for label in scheme.labels}
        super().__init__(scheme, prompt)
        self._item = re.compile(
            rf"(?:{_BULLET})??(?:\[(?P<box>[ x])\] )?(?P<marks>{_MARKS}{{0,9}}?)"
            rf"(?P<label>{self._label}){_MARKS}*+(?:(?!\w)|(?=和|(?:and|but|because)\b))",
            re.IGNORECASE,
        ).match
        one = rf"{_MARKS}{{0,3}}{self._label}{_MARKS}{{0,3}}?"
        # After "not race, religion" it is unclear how far the denial goes.
        some = rf"{one}(?:(?:, {one}){{0,63}},? n?or {one})?"
        self._denial = re.compile(
            rf"\s*+(?:(?:not|no|neither|(?:it|th(?:e|is) \w++) does(?: not|n['’]t) {VERB}) {some}"
            rf"|{one}{_RULED_OUT}|no other labels? appl(?:y|ies))\.?",
            re.IGNORECASE,
        ).fullmatch

    def _spellings(self) -> Iterable[str]:
        return [*super()._spellings(), *self._escaped]

    def statements(self, reply: str, cut_off: bool) -> list[Statement]:
        """A list over several lines or fields is one. The answer's key becomes `label`."""
        pieces = super().statements(reply, cut_off)[::-1]
        said: list[Statement] = []
        while pieces:
            each, listed = self._begun(reply, pieces.pop())
            while listed and pieces and pieces[-1].key_start < listed.end:
                last = pieces.pop()
                each = replace(each, end=last.end, is_open=last.is_open)
            if listed:
                end = max(each.end, listed.end)
                each = replace(each, text=reply[each.start : end].rstrip(), end=end)
            if listed := listed or self._listed(each.text, 0):
                goes_on = cut_off or (pieces and _may_be_an_item(pieces[-1]))
                if listed.is_closed:
                    each = replace(each, is_open=False)
                elif goes_on and (each.is_open or not each.is_field):
                    each = replace(each, text=f"…{each.text}")  # So it is read as no answer.
                before = said[-1].text.strip() if said else ""
                if _FLAGGED(before) and not self._find(before) and listed.answer != EMPTY_SET:
                    said.pop()
            said.append(each)
        return self._with_answer_keyed(said)

    def _begun(self, reply: str, piece: Statement) -> tuple[Statement, _ListedLabels | None]:
        """The statement, with its text starting where a list may, and the reply's list there."""
        if are := _LABELS_ARE(reply, piece.key_start, piece.end):
            piece = replace(piece, key="label", start=are.end())
        elif piece.key:  # It may be a label, with its verdict.
            listed = self._listed(reply, piece.key_start)
            if listed and listed.end > piece.start:
                key = "label" if piece.is_field else ""
                return replace(piece, key=key, start=piece.key_start), listed
        is_apart = piece.is_field or piece.has_key(REASON_KEY)
        return piece, None if is_apart else self._listed(reply, piece.start)

    def _with_answer_keyed(self, said: list[Statement]) -> list[Statement]:
        said = [replace(x, key="label") if x.has_key(_SET_KEY) else x for x in said]
        if any(x.has_key(ANSWER_KEY) for x in said) or (
            said and not said[0].key and self.answer(said[0])
        ):
            return said
        lists = [
            each
            for each in said
            if each.has_key(_WEAK_KEY) or self.is_in_prompt(each.key)
            if not (each.has_key(REASON_KEY) or _NO_LIST(each.text))
        ]
        if len(lists) != 1 or not (found := self.answer(lists[0])):
            return said
        # "Target: none" says nothing of the kinds of abuse.
        word = lists[0].key.split()[0].removesuffix("s")
        if found.label == EMPTY_SET and word not in self._prompt and "categor" not in lists[0].key:
            return said
        return [replace(x, key="label") if x is lists[0] else x for x in said]

    def _listed(self, text: str, start: int) -> _ListedLabels | None:
        begun = _BEGINNING(text, start)
        assert begun
        spellings, remarks, end = [], [], begun.end()
        items: list[tuple[str | None, bool | None]] = []
        item = self._item(text, end if begun["bracket"] else start) or self._item(text, end)
        while item:
            end, given = item.end(), item["box"] != " " if item["box"] else None
            if verdict := _VERDICT(text, end):
                end, given = verdict.end(), bool(verdict["yes"])
            elif (why := _WHY_IT_APPLIES(text, end)) and self._bears_out(item, why["remark"]):
                end = why.end()
                remarks.append(why["remark"].removesuffix(")"))
            items.append((self._item_label(item), given))
            if given is not False:
                spellings.append(item["label"])
            item = (joint := _SEPARATOR(text, end)) and self._item(text, joint.end())
        if not items and (nothing := _NOTHING(text, end)) and not self._find("none"):
            end = nothing.end()
        elif not items and begun["bracket"] != "[":
            return None
        closing = _END(text, end) if begun["bracket"] else None
        answer = self._answer_of(items) if closing or not begun["bracket"] else None
        end = closing.end() if closing else end
        return _ListedLabels(end, answer, spellings, remarks, bool(closing))

    def _bears_out(self, item: re.Match[str], remark: str) -> bool:
        return not NEGATION(remark) and self.agree(self._item_label(item) or "", remark)

    def _item_label(self, item: re.Match[str]) -> str | None:
        """None if it can be read as several labels too, unless it is in quotation marks."""
        parts = re.split(_JOINT, item["label"], flags=re.IGNORECASE)
        if len(parts) > 1 and all(map(self._find, parts)) and not item["marks"].strip():
            return None
        return self._escaped.get(label_key(item["label"])) or self._label_of(item["label"])

    def _answer_of(self, items: list[tuple[str | None, bool | None]]) -> str | None:
        """From each item's label, and its verdict if it has one."""
        verdicts = {label: given for label, given in items if label}
        if any(label is None or verdicts[label] != given for label, given in items):
            return None
        if set(verdicts.values()) <= {None}:
            return self._scheme.answer_of(verdicts)
        judged = {label for each in verdicts for label in self._scheme.labels_in(each)}
        is_whole = judged == set(self._scheme.labels) and None not in verdicts.values()
        return self._scheme.answer_of(filter(verdicts.get, verdicts)) if is_whole else None

    def answer(self, statement: Statement) -> StatedLabel | None:
        listed = self._listed(statement.text, 0)
        if not listed or not listed.answer:
            return None
        rest = " " + _BUT_NOT.sub(",", statement.text[listed.end :])
        remark = self._remark(listed.answer, rest, 0)
        # In "women, race, age do not apply", it is unclear where the answer ends.
        if remark is None or self._any.match(remark):
            return None
        spelling, reason = ";".join(listed.spellings), " ".join([*listed.remarks, remark])
        return StatedLabel(listed.answer, spelling or EMPTY_SET, statement.start, reason.strip())

    def is_exact(self, reading: StatedLabel) -> bool:
        return ";" in reading.spelling or self.says_no(reading) or super().is_exact(reading)

    def says_no(self, reading: StatedLabel) -> bool:
        return label_key(reading.label) in (EMPTY_SET, "none")

    def repeats(self, reading: StatedLabel, text: str) -> bool:
        """As words do that only deny other labels."""
        named = {self._find(each) for each in self._any.findall(text)}
        return bool(self._denial(text)) and named.isdisjoint(self._scheme.labels_in(reading.label))

    def _is_denied(self, text: str, label: re.Match[str]) -> bool:
        return bool(_IS_RULED_OUT(text, label.end())) or super()._is_denied(text, label)


def _may_be_an_item(after: Statement) -> bool:
    """Whether the statement after a list may be one more item, in words that are no label."""
    return not (after.key or ABOUT_THE_POST(after.text) or _ENDED_SENTENCE(after.text))
