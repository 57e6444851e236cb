"""The sentence that an NLI model tests for each label, made from the label's definition."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from hsadjudicate.errors import InputError
from hsadjudicate.scheme import DEFAULT_SCHEME, Scheme
from hsadjudicate.text import listed

# The built-in definitions are written for people. A model does badly on lists and exceptions.
_BUILT_IN = {
    DEFAULT_SCHEME.definitions["NOT"]: "This text is neither hateful nor offensive.",
    DEFAULT_SCHEME.definitions["HATE"]: "This text attacks a group of people for who they are.",
    DEFAULT_SCHEME.definitions["OFFN"]: "This text insults or threatens a person.",
}

# A full stop ends no sentence after an abbreviation, such as "e.g." or "vs.", or an initial.
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b\w\.)(?<!\bvs\.)(?<!\bcf\.)(?<!\bincl\.)(?<!\besp\.)\s+(?![a-z])|(?<=[。！？।])"
)
_SUBJECT = re.compile(
    r"(this|the|these|it|there|someone|somebody|they|he|she|we|i|you)\b"
    r"|((?!\b(that|which|who|when|where|because|if)\b).)+ (is|are)\b"
)
_POST_THAT = re.compile(
    r"^(an? |any |the )?(post|text|tweet|comment|message|content|language|speech|anything) "
    r"(that|which) ",
    re.IGNORECASE,
)
_VERB = re.compile(
    r"(\w+ly )?("
    r"(is|has|does|calls|talks|asks|speaks|refers|argues|complains|wishes|makes|puts|uses|says)\b"
    r"|\w+(ises|izes|ifies) "
    r"|(abuses|accuses|advertises|advocates|attacks|blames|contains|degrades|demeans|denies"
    r"|describes|discusses|encourages|expresses|harasses|incites|includes|insults|mentions|mocks"
    r"|offends|praises|promotes|ridicules|spreads|supports|targets|threatens)\b"
    r"(?! (on|of|against|that|which|aimed|directed|based|towards?|(or|and) (threats|slurs))\b)"
    r"|[a-z]+[^sui']s (an?|people|someone|somebody|others)\b"
    r")"
)
_PLURAL = re.compile(r"[a-z]+[^sui']s\b")
# Words that other languages in the Latin alphabet are unlikely to share.
_ENGLISH = re.compile(
    r"\b(the|or|and|that|which|with|against|about|towards?|aimed|directed|who|their|people"
    r"|someone|group|speech|language|a person|an individual|of (?!een|het|de )\w+)\b"
)


@dataclass(frozen=True)
class Hypotheses:
    """What an NLI model tests each post against.

    `sentences` and `definitions` are by label, for all of a set and all but the first of a single
    choice. `yields_to` names, for a label, another one that wins when both are entailed.
    """

    definitions: Mapping[str, str]
    sentences: Mapping[str, str]
    yields_to: Mapping[str, str]


def hypothesis(definition: str) -> str:
    """The definition's first sentence, with a subject if it is English and lacks one.

    Later sentences tend to be examples and exceptions, which no single post entails.
    """
    definition = " ".join(definition.split())
    if definition in _BUILT_IN:
        return _BUILT_IN[definition]
    first = _SENTENCE_END.split(definition, maxsplit=1)[0]
    if first[-1].isascii() and first[-1] not in ".!?":
        first += "."
    first, had_subject = _POST_THAT.subn("", first)
    lower = first.lower()
    fragment = first[0].lower() + first[1:] if not first[1:2].isupper() else first
    short = lower.isascii() and len(lower.split()) <= 2
    if had_subject or _VERB.match(lower):
        return f"This text {fragment}"
    if _SUBJECT.match(lower) or not (short or _ENGLISH.search(lower)):
        return first
    return f"This text {'contains' if _PLURAL.match(lower) else 'is'} {fragment}"


def definitions_read(scheme: Scheme) -> dict[str, str]:
    """The definitions of the labels that are tested, without differences of spacing."""
    tested = scheme.labels if scheme.multi else scheme.labels[1:]
    return {label: " ".join(scheme.definitions.get(label, "").split()) for label in tested}


def hypotheses(rater: str, scheme: Scheme, command: str = "hsadjudicate guidelines") -> Hypotheses:
    """Raises `InputError` unless each tested label has its own definition, as `command` gives."""
    definitions = definitions_read(scheme)
    if undefined := [
        label for label, text in definitions.items() if not any(map(str.isalnum, text))
    ]:
        example = shlex.quote(f"{undefined[0]}=This text ...")
        first = (
            f" Only the first label, {scheme.labels[0]}, needs none: it is the answer when no "
            "other fits."
        )
        raise InputError(
            f"{rater} votes by the labels' definitions, and there is no definition of "
            f"{listed(undefined)}. Give one, as in `{command} --define {example}`."
            f"{'' if scheme.multi else first}"
        )
    sentences = {label: hypothesis(text) for label, text in definitions.items()}
    for sentence in sentences.values():
        if len(alike := [label for label in sentences if sentences[label] == sentence]) > 1:
            raise InputError(
                f'{rater} cannot tell {listed(alike, "and")} apart: each means "{sentence}" Put '
                f"the difference in the first sentence, with `{command} --define`."
            )
    # The built-in OFFN is an insult that is not HATE, which its hypothesis leaves unsaid.
    built_in = definitions.get("OFFN") == DEFAULT_SCHEME.definitions["OFFN"]
    yields = built_in and "HATE" in sentences and not scheme.multi
    return Hypotheses(definitions, sentences, {"OFFN": "HATE"} if yields else {})
