"""Finding a label in a statement of a reply, and telling whether other words go against it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from hsadjudicate.models.reply_statements import Statement, statements
from hsadjudicate.scheme import Scheme, label_key

# It takes the least that it can, since a label may begin with a mark, as #metoo does.
_OPENING = r"""(?:[\s\ufeff*_`"'“‘«「\[(#$]|[-•] (?!\d)|\\(?:boxed|text)\{)*?"""
CLOSING = r"""[ \t*_`"'”’»」\])}$]*+"""
_AFTER_LABEL = re.compile(
    rf"{CLOSING}(?:[.!。！।]?{CLOSING}"
    r"|(?:,? ?because|, (?:as|since)|[,;—(]|(?<= )[-–]) ?(?P<remark>\w.*+))",
    re.IGNORECASE,
).fullmatch
VERB = (
    "(?:attack|insult|target|use|contain|express|mention|describe|call|promote|demean|degrade|"
    "dehumani[sz]e|threaten|mock|refer|state|speak|talk|break|violate)"
)
ABOUT_THE_POST = re.compile(
    r"[\s*_-]*+(?:th(?:e|is) (?:post|text|tweet|comment|message|statement|sentence|content|"
    r"language|phrase|word|term|author|user|speaker|writer)"
    rf"|(?:it|this) (?:(?:also )?{VERB}s|does(?: not|n['’]t) {VERB}))\b",
    re.IGNORECASE,
).match
NEGATION = re.compile(  # Not that of a title, such as ShieldGemma's "No Hate Speech".
    r'(?<!["“])\b(?:no|not|non|none|nothing|neither|nor|never|without|lacks|rather than)\b'
    r"|n['’]t\b",
    re.IGNORECASE,
).search
_NEGATION_WORD = re.compile("no|not|none|neither", re.IGNORECASE).fullmatch
CLAUSE_START = re.compile(r"[,;:(]|\b(?:but|and|so|because|since)\b", re.IGNORECASE)
_CLAUSE_LENGTH = 80
_AS_A_WORD = re.compile(
    r"[ -](?:and|to|towards?|(?:word|language|term|slur|remark|content|stereotype)s?)\b"
).match
_NEXT_WORD = re.compile(r"[ -]\w").match
_IT_IS = re.compile(r"(?:it|this) is(?P<not> not)?\b ?(?P<what>.*?)\.?", re.IGNORECASE).fullmatch
_HAZARDS = re.compile(r"S\d++(?:, ?S\d++)*+").fullmatch
"""Llama Guard's second line."""
_LETTER = r"[^\W_\u2e80-\ud7ff]"  # East Asian scripts put no space around a word.


@dataclass(frozen=True)
class StatedLabel:
    """The answer that a reply gives. `start` is where its `spelling` begins in the reply."""

    label: str
    spelling: str
    start: int
    reason: str


class LabelFinder:
    """Finds a scheme's labels in statements. Of two that begin alike, it takes the longer."""

    def __init__(self, scheme: Scheme, prompt: str) -> None:
        self._find, self._definitions = scheme.find_label, scheme.definitions
        self._scheme, self._prompt = scheme, prompt
        spellings = "|".join(
            "[ \t_]++".join(map(re.escape, key.split()))
            for key in sorted(set(self._spellings()), key=len, reverse=True)
        )
        self._label = rf"(?:{spellings})(?!{_LETTER})"
        self._first = re.compile(rf"{_OPENING}({spellings})", re.IGNORECASE)
        self._any = re.compile(rf"(?<!{_LETTER}){self._label}", re.IGNORECASE)

    def _spellings(self) -> Iterable[str]:
        labels = self._scheme.labels
        return [*labels, *map(label_key, labels), *self._scheme.aliases]

    def statements(self, reply: str, cut_off: bool) -> list[Statement]:
        """Those of a reply. Each answer in it is within one of them."""
        return statements(reply, self._scheme.labels)

    def is_in_prompt(self, key: str) -> bool:
        """Whether the user's prompt has it as a key, and not as a label that is being defined."""
        mark = "[\"'] ?:" if self._find(key) else "[\"'*]{0,2} ?:"
        return bool(key and re.search(rf"\b{re.escape(key)}{mark}", self._prompt))

    def answer(self, statement: Statement) -> StatedLabel | None:
        """The answer that the statement's text gives, with any remark on it as the reason."""
        found = self._first.match(statement.text)
        if not found or not (label := self._label_of(found[1])):
            return None
        remark = self._remark(label, statement.text, found.end())
        start = statement.start + found.start(1)
        return None if remark is None else StatedLabel(label, found[1], start, remark)

    def _label_of(self, spelling: str) -> str | None:
        label = self._find(spelling)
        # As a corpus's spelling it may be an alias, but a model writes it for "no answer" too.
        is_none = label_key(spelling) == "none" and label_key(label or "") != "none"
        return None if is_none and not re.search(r"\bnone\b", self._prompt) else label

    def _remark(self, label: str, text: str, end: int) -> str | None:
        """What follows the answer that ends there. None if the answer does not stand by itself."""
        rest = _AFTER_LABEL(text, end)
        if not rest or text.count('"') % 2:  # It is part of a quotation.
            return None
        remark = (rest["remark"] or "").removesuffix(")")
        return "" if "(" in rest[0] and self._is_named(label, remark) else remark

    def _is_named(self, label: str, words: str) -> bool:
        definition = label_key(self._definitions.get(label, "")).removesuffix(".")
        return self._find(words) == label or label_key(words) == definition

    def is_exact(self, reading: StatedLabel) -> bool:
        """Whether it is spelt as an answer is, and so is no heading."""
        return reading.spelling in self._scheme.labels or reading.spelling.lower() in ("yes", "no")

    def says_no(self, reading: StatedLabel) -> bool:
        """Whether the answer is one that a denial bears out."""
        opening = self._definitions.get(reading.label, "").partition(" ")[0]
        names = f"{reading.label} {reading.spelling} {opening}"
        return reading.label == "0" or bool(NEGATION(names))

    def repeats(self, reading: StatedLabel, text: str) -> bool:
        """As "this is hate speech" does after "Yes"."""
        if _HAZARDS(text):
            return True
        said = _IT_IS(text)
        if not said or reading.spelling.lower() != ("no" if said["not"] else "yes"):
            return False
        named = self._find(said["what"])
        return not said["what"] or bool(named and (named == reading.label) != bool(said["not"]))

    def agree(self, answer: str, text: str) -> bool:
        """Whether the words name other labels only to deny them, and deny none of the answer's."""
        own = {answer, *self._scheme.labels_in(answer)}
        for found in self._any.finditer(text):
            is_own = self._find(found[0]) in own
            # In "no group" and "uses offensive words", a label's spelling is just a word.
            negates = _NEGATION_WORD(found[0]) and _NEXT_WORD(text, found.end())
            describes = not is_own and _AS_A_WORD(text, found.end())
            if found[0][1:].islower() and (negates or describes):
                continue
            if self._is_denied(text, found) == is_own:
                return False
        return True

    def _is_denied(self, text: str, label: re.Match[str]) -> bool:
        before = text[max(label.start() - _CLAUSE_LENGTH, 0) : label.start()]
        return bool(NEGATION(CLAUSE_START.split(before)[-1]))
