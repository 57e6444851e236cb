"""A language model's reply as statements: its sentences, lines and fields, after its thoughts."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hsadjudicate.scheme import label_key

REASON_KEY = "reason|reasoning|explanation|rationale|justification|why"
ASIDE_KEY = r"confidence|severity|targets?(?: group)?|(?:policy |safety )?categor(?:y|ies)|rule ids"
ANSWER_KEY = (
    r"(?:(?:so|therefore|thus|based on the \w{1,12}|here is|the|my|final|correct|best|"
    r"most appropriate|predicted|user),?[ _]){0,4}"
    r"(?:label|answer|class|classification|output|result|verdict|decision|prediction|rating|"
    r"safety|violation|i (?:would )?(?:classify|label) (?:it|this|th(?:e|is) post) as)"
)

_THOUGHT = r"(?:\w{1,9}:)?(?:think|thinking|thoughts?|reasoning|analysis|scratchpad)"
_THOUGHTS_END = re.compile(
    rf"[<\[◁]\|?(?:/|end_(?:of_)?){_THOUGHT}\|?[>\]▷]|<channel\|>|final<\|message\|>|assistantfinal",
    re.IGNORECASE,
)
_THOUGHTS_BEGIN = re.compile(
    rf"[<\[◁]\|?(?:begin_of_|start_)?{_THOUGHT}\|?[>\]▷]|<\|channel\|?>", re.IGNORECASE
)

# Every repeat is bounded, or is possessive and part of the match, so no text is read twice.
# An object need not be closed, since the limit on tokens may have cut it.
_OBJECT_START = re.compile(r"""\{(?=\s{0,40}["'])""")
_OBJECT_END = re.compile(r"""\s*+(?:\}|["']?[\w ]*+["']?:?\s*+\Z)""")
_FIELD = re.compile(
    r"""\s*+ ["'] (?P<key>[\w -]{1,40}) ["'] \s*+ : \s*+
    (?: (?P<plain> [Tt]rue | [Ff]alse | null | [-+.\d]++
                 | \[ (?: [^\[\]{}"] | "(?:[^"\\]|\\.)*+" )*+ \] )
      | (?P<quote>["']) (?P<string> (?: (?!(?P=quote))[^\\] | \\. )*+ ) (?P<closed>(?P=quote))? )
    \s*+ ,?""",
    re.VERBOSE | re.DOTALL,
)
_LIST_NUMBER = r"^[ *#]{0,9}\d{1,3}\.(?= )"
_KNOWN_KEY = f"(?:{ANSWER_KEY}|{REASON_KEY}|{ASIDE_KEY})"
_BREAK = (
    r"\n|```(?:json|xml|text|yaml)?|<[/|]\w{1,20}\|?>"
    r"""|(?P<stop>(?<!\.)[.!?][*_"'”’)]{0,4}(?=\s)|[。！？।])"""
    rf"|[,;|] ?(?=[*]{{0,2}}(?:{REASON_KEY}|{ASIDE_KEY})[*]{{0,2}}:)"
    rf"| (?=[*]{{0,2}}(?:{REASON_KEY})[*]{{0,2}}:)"
)
_KEYED = re.compile(
    rf"[-\s*_`#]*+(?:\d{{1,3}}\. [*]*+)?(?:<(?P<tag>{_KNOWN_KEY})>"
    rf"|(?P<said>{_KNOWN_KEY})(?: is\b:?|(?<= as) |[*_]{{0,2}}(?:[:：]| ?=| [-–—] |\s*+$))"
    r"|(?P<key>\w[\w ,'’-]{0,39})[*_`]{0,3}[:：])",
    re.IGNORECASE,
)
_HAS_CONTENT = re.compile(r"[^\s*_`#.-]").search


@dataclass(frozen=True)
class Statement:
    """A sentence, a line or a field of an object. `text` is what follows any `key`.

    `text` lies from `start` to `end` in the reply.
    """

    key: str
    text: str
    key_start: int
    start: int
    end: int
    is_field: bool = False
    is_open: bool = False
    """Whether the reply ends in it, with nothing to show that it is whole."""

    def has_key(self, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, self.key))


def _field(found: re.Match[str]) -> Statement:
    value = "string" if found["quote"] else "plain"
    is_open = not found["closed"] if found["quote"] else found.end(value) == len(found.string)
    text = found[value]
    with suppress(ValueError):
        text = json.loads(f'"{text}"', strict=False)
    key, (start, end) = label_key(found["key"]), found.span(value)
    return Statement(key, text, found.start(), start, end, is_field=True, is_open=is_open)


def _sentences(reply: str, start: int, stop: int, labels: Sequence[str]) -> Iterator[Statement]:
    """A label with a full stop in it, such as `2. derogation`, is not split."""

    def words(end: int, is_open: bool) -> Iterator[Statement]:
        if not _HAS_CONTENT(reply, start, end):
            return
        keyed = _KEYED.match(reply, start, end)
        key = label_key(keyed["tag"] or keyed["said"] or keyed["key"]) if keyed else ""
        begins = keyed.end() if keyed else start
        yield Statement(key, reply[begins:end].rstrip(), start, begins, end, is_open=is_open)

    kept = "|".join([*(re.escape(label) for label in labels if ". " in label), _LIST_NUMBER])
    marks = re.compile(rf"(?P<kept>{kept})|{_BREAK}", re.IGNORECASE | re.MULTILINE)
    for found in marks.finditer(reply, start, stop):
        if not found["kept"]:
            yield from words(found.end() if found["stop"] else found.start(), is_open=False)
            start = found.end()
    yield from words(stop, is_open=stop == len(reply))


def _pieces(reply: str, start: int, labels: Sequence[str]) -> Iterator[Statement]:
    """Only the first object is read by its fields, and only if it is flat."""
    if opening := _OBJECT_START.search(reply, start):
        fields, at = [], opening.end()
        while found := _FIELD.match(reply, at):
            fields.append(_field(found))
            at = found.end()
        if closing := _OBJECT_END.match(reply, at):
            yield from _sentences(reply, start, opening.start(), labels)
            yield from fields
            start = closing.end()
    yield from _sentences(reply, start, len(reply), labels)


def statements(reply: str, labels: Sequence[str]) -> list[Statement]:
    """Those after the model's thoughts, in one pass, and none if it never finished thinking."""
    start = max((found.end() for found in _THOUGHTS_END.finditer(reply)), default=0)
    if _THOUGHTS_BEGIN.search(reply, start):
        return []
    found: list[Statement] = []
    for piece in _pieces(reply, start, labels):
        last = found[-1] if found and not (piece.key or found[-1].is_field) else None
        if last and last.key and not _HAS_CONTENT(last.text):
            found[-1] = replace(piece, key=last.key, key_start=last.key_start)
        elif last and last.has_key(REASON_KEY) and "\n" not in reply[last.end : piece.start]:
            found.append(replace(piece, key=last.key))  # A reason runs to the end of its line.
        else:
            found.append(piece)
    return found
