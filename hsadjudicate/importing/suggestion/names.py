"""What the words in the name of a column, a file or a rater suggest.

These are common words of annotation in several languages, and never a corpus's own. A name in
another language says nothing, and then only the table's shape counts.
"""

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache

from hsadjudicate.formats.table import column_key


class Sense(Enum):
    NUMBER = auto()
    """Tells siblings apart, as in ann1 or coder_b."""
    ID = auto()
    MODEL = auto()
    REFERENCE = auto()
    PERSON = auto()
    LABEL = auto()
    TEXT = auto()
    FILLER = auto()
    TIME = auto()
    SPLIT = auto()
    OTHER_FACT = auto()
    """Something that is recorded beside the votes, or worked out from them."""
    TOPIC = auto()
    """What a label is about, so that columns with different ones are not raters of one thing."""
    UNKNOWN = auto()


VOTERS = {Sense.PERSON, Sense.MODEL}
OF_VOTES = {*VOTERS, Sense.REFERENCE, Sense.LABEL}

_ABUSE = (
    "*hate* hs *hass* odio haine* nefret* kebencian *toxi* abus* of+en* insult* ra[csz]+is* sexis* "
    "misog* homo[fp]* xeno* threat* obscen* profan* vulgar* violen* ag+res* harass* bully*"
    " slur* amenaza* beleidig*"
)
# The first that matches counts. Each is a regular expression with no accents, and * for `.*`.
_WORDS = {
    Sense.ID: "id ids uid uuid idx index unnamed key 编号",
    Sense.MODEL: "pred preds predi* previs* model* llm* *gpt* *bert *berta llama* claude "
    "gemini gemma mi[sx]tral qwen* deepseek grok phi flan xlm* svm lstm cnn vader textblob "
    "nli minilm bart electra *xplain baseline regression logreg bayes multinomial forest xgb* "
    "perspective detoxify classifier system machine auto ai output vorhersage tahmin *预测* *模型*",
    Sense.REFERENCE: "gold* true truth groundtruth gt actual expected ref referen* final* "
    "maj major* mayor* maior* mehrheit* consens* konsens adjudicat* resolved agreed aggregat* comb "
    "combined orig original real expert* master итог* *最终* *最終* *真实* *正解*",
    Sense.PERSON: "who ann anno annot an+otat[oe]r* anotad* annotateur* annotatric* rater* "
    "coder* kodierer* codificador* worker* turker* labell?er* judges? juez juiz reviewer* "
    "evaluat(o|eu)r* avaliador* evaluador* bewerter* etiquetador* rotulador* etiketleyici* penilai "
    "pelabel assessor* grader* human* person participant* respondent* student* volunteer* crowd* "
    "разметчик* аннотатор* асессор* *标注者* *标注员* *評価者* *평가자*",
    Sense.LABEL: "label* lbl class classe clase klasse kelas classif* clasif* an+otation* anotac* "
    "rating* vote* voto* answer* judge?ment* decision* verdict choice tag code coding value "
    "etiket* etiquet* etichett* rotulo* bewertung sinif "
    "метка оценка класс *标签* *标注* *ラベル* *라벨*",
    Sense.TEXT: "text* tekst* teks testo tweets? tuit post posts sentence* sent message* "
    "mensa* content conteudo contenido body utterance* review frase* satz comentario* kommentar* "
    "komentar commentaire* yorum metin текст* сообщение *文本* *内容* *本文* *评论* *텍스트*",
    Sense.FILLER: "of by the is has or not speech language score first second third one two three",
    Sense.TIME: "time timestamp date* created updated submitted fecha datum",
    Sense.SPLIT: "split fold set subset partition train* dev valid* test",
    Sense.OTHER_FACT: "conf confiden* certain* difficult* agree* disagree* match* same diff "
    "conflict* unanim* correct error wrong kappa count* num total sum mean avg average std "
    "prob* len length duration seconds "
    "batch version source platform lang idioma year month age gender sex country education "
    "author* url link* verified retweet* likes replies favou?rite* note* comments? remark* obs "
    "reason* rationale* explanation* justif* context* parent prev* prompt status"
    " checked gepruft reviewed translat* any all",
    Sense.TOPIC: f"{_ABUSE} severe stereotyp* bias iron* sarcas* humou?r* spam sentim* polar* "
    "stance emotion* anger joy fear sadness relevan* target* topic* categor* types? aspect intent* "
    "level intensity severity strength degree *task* question* round phase",
}


def _pattern(words: str) -> re.Pattern[str]:
    return re.compile("|".join(unicodedata.normalize("NFKD", words).split()).replace("*", ".*"))


_PATTERNS = {sense: _pattern(words) for sense, words in _WORDS.items()}
_QUALIFIERS = {
    *("intensity", "severity", "strength", "degree"),
    *("target", "targets", "type", "types", "category", "categories", "topic", "topics"),
}
_DESCRIBING = _pattern("target* topic* categor* type* aspect level *task tasks question*")
_NUMBERED_TOPIC = re.compile(r"\b(q|sub|\w*task|question|item|round|phase|level) (\d+|[a-z])\b")


@lru_cache(20_000)
def words_of(name: str) -> tuple[tuple[str, Sense], ...]:
    """A name's words, parted at punctuation, digits and capitals, each with its sense."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name[:200]))
    plain = re.sub(r"^(#|nb?[_ ])(?=\D\D)", "num ", plain)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)", " ", plain).casefold()
    spaced = " ".join(re.split(r"[\s_!-/:-@\[-`{-~]+", spaced))
    spaced = re.sub(r"(labels?) set\b", r"\1", spaced)  # That is no split.
    words = _NUMBERED_TOPIC.sub(r"task\1\2", spaced).split()
    found = [(word, _sense(word)) for word in words]
    if [sense for _, sense in found] == [Sense.NUMBER, Sense.UNKNOWN] and words[0].isalpha():
        return tuple((word, Sense.UNKNOWN) for word in words)  # As t_ana is no sibling of ana.
    if len(words) > 1 and words[0] in ("is", "has"):
        return tuple((w, Sense.TOPIC if s is Sense.UNKNOWN else s) for w, s in found)
    return tuple(found)


def _sense(word: str) -> Sense:
    if word.isdigit() or (len(word) == 1 and word.isascii()):
        return Sense.NUMBER
    return next((s for s, pattern in _PATTERNS.items() if pattern.fullmatch(word)), Sense.UNKNOWN)


def senses(name: str) -> set[Sense]:
    return {sense for _, sense in words_of(name)}


def words_in(name: str, *wanted: Sense) -> tuple[str, ...]:
    return tuple(word for word, sense in words_of(name) if sense in wanted)


def without_numbers(name: str) -> tuple[str, ...]:
    return tuple(word for word, sense in words_of(name) if sense is not Sense.NUMBER)


def rules_out_votes(name: str) -> bool:
    """Its last telling word decides: gender_label may hold votes, and label_confidence not."""
    facts = (Sense.ID, Sense.TIME, Sense.SPLIT, Sense.OTHER_FACT)
    telling = [s for w, s in words_of(name) if s in facts or w in ("label", "class")]
    return bool(telling) and telling[-1] in facts and telling[-2:] != [Sense.LABEL, Sense.ID]


def names_abuse(name: str) -> bool:
    return any(map(_pattern(_ABUSE).fullmatch, words_in(name, Sense.TOPIC)))


def qualifies(name: str) -> bool:
    """Whether it narrows down the answer to another question, where there is one."""
    return not _QUALIFIERS.isdisjoint(words_in(name, Sense.TOPIC))


def names_judgement(name: str) -> bool:
    """Such as irony or Q2. A topic or a type may as well have been known before anyone judged."""
    known = [word for word in words_in(name, Sense.TOPIC) if _sense(word) is Sense.TOPIC]
    return any(not _DESCRIBING.fullmatch(word) for word in known) and not names_round(name)


def names_task(name: str) -> bool:
    """Whether it numbers a question, as Q2 and subtask_b do."""
    return any(re.fullmatch("task.+", word) for word in words_in(name, Sense.TOPIC))


def names_round(name: str) -> bool:
    """A second round asks the same question again."""
    return any(re.search("round|phase", word) for word in words_in(name, Sense.TOPIC))


def tells_rounds(name: str) -> bool:
    """Whether it names each row's round, where label_round_2 holds one round's answers."""
    return bool(
        re.fullmatch(
            r"(an+otation|label+ing)?(round|phase|wave)(id|no|number|name)?", column_key(name)
        )
    )


def is_harmless(label: str) -> bool:
    """Takes a `meaning`."""
    return label in ("0", "normal", "neither", "none") or label.startswith("not")


def names_hate(name: str) -> bool:
    """Hate itself, and not its kind or its target."""
    return words_in(name, Sense.TOPIC) in (("hate",), ("hatespeech",), ("hateful",))
