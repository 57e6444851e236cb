"""The labels that a question takes from an import."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from hsadjudicate.errors import InputError
from hsadjudicate.formats.file_question import FileQuestion
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.known import own_labels
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.keywords import as_typed
from hsadjudicate.scheme import (
    DEFAULT_SCHEME,
    EMPTY_SET,
    MAX_LABELS,
    MAX_SET_LABELS,
    MIN_LABELS,
    Scheme,
    label_key,
)
from hsadjudicate.store.database import Store
from hsadjudicate.store.questions import question_of
from hsadjudicate.store.schemes import clear_scheme, labels_are_used, load_scheme, save_scheme
from hsadjudicate.text import counted, listed_some

NOT_KNOWN = FileQuestion("", None)
"""What a layout tells of a question when it tells nothing."""


def labels_are_open(store: Store) -> bool:
    """Whether nobody chose the question's labels, and nothing uses them."""
    stored = replace(load_scheme(store), ordinal=False)
    return stored in (DEFAULT_SCHEME, Scheme(())) and not labels_are_used(store)


def new_scheme(
    inputs: Sequence[InputFile], options: ImportOptions, known: FileQuestion
) -> Scheme | None:
    """For a question that has no labels yet: those that the options or the files give, if any."""
    multi = options.multi or known.multi
    boxes = tuple(dict.fromkeys(x for x in options.counts.values() if x != EMPTY_SET))
    boxes_are_new = options.question and not all(map(DEFAULT_SCHEME.find, boxes))
    labels = options.labels or known.labels or (boxes if multi or boxes_are_new else ())
    if not labels:
        merged = replace(options, multi=multi, mapping={**known.mapping, **options.mapping})
        return scheme_of_files(inputs, merged, known.spellings)
    scheme = Scheme.of(labels, multi=multi)
    definitions = {label: text for label, text in known.definitions.items() if label in labels}
    return replace(scheme, ordinal=known.ordinal, definitions={**scheme.definitions, **definitions})


def settle_scheme(
    store: Store, inputs: Sequence[InputFile], options: ImportOptions, known: FileQuestion
) -> Scheme:
    """Store the labels, spellings and kind that the options or the files ask for."""
    scheme = stored = load_scheme(store)
    multi = options.multi or stored.multi
    if labels_are_open(store):
        asked = new_scheme(inputs, options, known)
    else:
        asked = Scheme.of(options.labels, multi=multi) if options.labels else None
    asked = asked or replace(stored if stored.labels else DEFAULT_SCHEME, multi=multi)
    if (asked.labels, asked.multi) != (stored.labels, stored.multi):
        if labels_are_used(store):
            raise _in_use(store, stored, asked)
        clear_scheme(store)
        written = dict(stored.definitions.items() - DEFAULT_SCHEME.definitions.items())
        scheme = replace(asked, definitions={**asked.definitions, **written})
    scheme = scheme.with_aliases({alias: to for alias, to in options.mapping.items() if to})
    scheme = scheme.with_aliases({k: to for k, to in fitting(known.mapping, scheme).items() if to})
    if options.ordinal and scheme.multi:
        raise InputError("A set is no scale, so leave out --ordinal.")
    ordinal = stored.ordinal or scheme.ordinal if options.ordinal is None else options.ordinal
    scheme = replace(scheme, ordinal=ordinal and not scheme.multi)
    if scheme != stored:
        save_scheme(store, scheme)
    return scheme


def fitting(mapping: Mapping[str, str], scheme: Scheme) -> dict[str, str]:
    """Of a mapping that was not written for this scheme, what it can take."""
    return {
        spelling: to
        for spelling, to in mapping.items()
        if not scheme.find(spelling) and (not to or scheme.find(to))
    }


def _in_use(store: Store, stored: Scheme, asked: Scheme) -> InputError:
    name = quoted(question_of(store).name)
    if asked.multi != stored.multi:
        return InputError(
            f"The question {name} takes one label, and cannot become a set once it is in "
            "use. Add another with --question NAME."
        )
    whose, remedy = "The project's labels", "start another project with --db"
    if len(store.each_question()) > 1:
        whose, remedy = f"The labels of {name}", "name another question with --question"
    return InputError(
        f"{whose} are {as_typed(stored.labels)}, and --labels cannot change them once it has a "
        f"vote, a model or a decision. Use --map, or {remedy}."
    )


def scheme_of_files(
    inputs: Sequence[InputFile], options: ImportOptions, spellings: Sequence[str] = ()
) -> Scheme | None:
    """The files' own labels and these, or the default ones if they or --map spell those."""
    own = (label for file in inputs for label in own_labels(file))
    brought = sorted(dict.fromkeys((*own, *spellings)), key=_number)
    mapping = {label_key(spelling): to for spelling, to in options.mapping.items()}
    targets = [to for to in mapping.values() if to not in ("", EMPTY_SET)]
    # A scale keeps its order when --map renames its steps.
    renamed = [mapping.get(label_key(label), label) for label in brought]
    named = (label for label in (*renamed, *targets) if label not in ("", EMPTY_SET))
    labels = list({label_key(label): label for label in named}.values())
    spelled = [to for spelling, to in mapping.items() if spelling and to in targets]
    if not brought:
        return None
    if labels and all(map(DEFAULT_SCHEME.find, spelled or labels)):
        return replace(DEFAULT_SCHEME, multi=options.multi) if spellings else None
    try:
        return Scheme.of(labels, multi=options.multi)
    except InputError as error:
        kind, most = ("set", MAX_SET_LABELS) if options.multi else ("project", MAX_LABELS)
        raise InputError(
            f"The votes use {counted(len(labels), 'label')}, {listed_some(map(quoted, labels))}. "
            f"A {kind} has {MIN_LABELS} to {most}, with no semicolon in them. List "
            "its labels with --labels, and give the other spellings with --map."
        ) from error


def _number(label: str) -> float:
    """Words come after numbers, and keep their order."""
    try:
        return float(label)
    except ValueError:
        return float("inf")
