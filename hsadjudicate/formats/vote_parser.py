"""Turns a file's names, labels and probabilities into raters and votes."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence

from hsadjudicate.errors import InputError
from hsadjudicate.formats import limits
from hsadjudicate.formats.input_file import BLANKS, InputFile, quoted
from hsadjudicate.formats.nested import SPANS, is_spans, members, split_cell
from hsadjudicate.formats.options import is_pattern, rater_words, readings, wild_part
from hsadjudicate.formats.table import ABSENT, cell_text
from hsadjudicate.records import UNKNOWN_RATERS, Rater, Role, Vote, rater_name
from hsadjudicate.scheme import EMPTY_SET, Scheme, label_key, slip_for
from hsadjudicate.text import listed, listed_some

# Nine probabilities rounded to two places can miss 1 by this much.
_SUM_TOLERANCE = 0.046
_ANY_OTHER, _OTHERS_NAMED = "*", 10
NO_ANSWERS = {*BLANKS, "?", "skip", "skipped"}
NOT_ASKED = {*BLANKS, "not applicable", "(not applicable)"}
"""How studies fill in a follow-up that was not asked."""
_NO_ANSWER = "an answer has no label, so it adds no vote."
_NO_LABEL = f"{_NO_ANSWER} If a blank stands for a label, pass --map '=LABEL'."
_NO_SET = f"{_NO_ANSWER} If a blank means that no label fits, pass --map '={EMPTY_SET}'."
_NOT_ALWAYS = f"{_NO_ANSWER} If it is a follow-up, import it again with --question and --if."
BLANK = "blank"
"""The spelling of a vote that --map =LABEL made of a blank answer."""


class VoteParser:
    makes_votes = True

    def __init__(self, file: InputFile, scheme: Scheme) -> None:
        self.file = file
        self.scheme = scheme
        options = file.options
        self._no_vote = {label_key(spelling) for spelling, to in options.mapping.items() if not to}
        self.blank_label = scheme.require(to) if (to := options.mapping.get("")) else None
        self.may_leave_blanks: Callable[[str], bool] = lambda name: True
        """Whether, in a grid of posts and raters, this rater's empty cell may be an answer."""
        self._has_blanks = False
        self._others: set[str] = set()
        self._labels: dict[str, str] = {}
        self._named: dict[tuple[str, Role], Rater] = {}
        self._abstentions: Counter[tuple[str, Role]] = Counter()
        self._words = rater_words(options)
        self._unmatched = dict.fromkeys(word for word, _ in self._words)
        self._renamed: dict[str, None] = {}
        self.file_role = (
            Role.MODEL if options.model_per_file else Role.HUMAN if options.rater_per_file else None
        )
        """With a rater per file, the role of the file's own rater."""

    def finish(self) -> None:
        """Once the file is read, refuse an option that names nobody in it, and add remarks."""
        file = self.file
        # A rater may have answered only some of the file's questions.
        for word in () if file.names_columns or file.is_further else self._unmatched:
            if word not in file.raters:
                names = listed_some(map(quoted, file.raters), most=20)
                raise file.error(
                    None, f"no rater is named {quoted(word)}. It has {names or 'none'}."
                )
        for key, answers in self._abstentions.items():
            if rater := self._named.get(key):
                file.abstentions[rater.name] += answers
        if self.blank_label and not self._has_blanks:
            file.remarks.append(
                f"No blank was read as {self.blank_label}. It has none, or does not tell a blank "
                "answer from a post that the rater was never shown."
            )
        if len(self._renamed) > 1:
            file.remarks.append(
                f"It names {listed_some(map(quoted, self._renamed))}, and all of them were read "
                f"as {quoted(file.rater_name)}."
            )
        spellings = {cell.strip(): label for cell, label in self._labels.items()}
        label = spellings.get("None")
        if label and label_key(label) != "none" and label_key(label) in map(label_key, spellings):
            file.remarks.append(
                f'It has both {label} and "None", which was read as {label} too. If None means no '
                "vote, as Python writes it, import into a new project with --map None=."
            )

    def rater(self, line: int | None, name: str, role: Role) -> Rater:
        """With a rater per file, whoever a reader names becomes the file's rater.

        The reference stays, and so do the models in a person's file and the people that --rater
        names in a model's.
        """
        own = self.file_role
        is_unnamed_human = role is Role.HUMAN and not self.file.options.raters
        if own and (role in (own, Role.UNKNOWN) or is_unnamed_human):
            if len(self._renamed) < limits.RATERS:
                self._renamed[name] = None
            name, role = self.file.rater_name, own
        raters = self.file.raters
        if name not in raters:
            try:
                rater_name(name)
            except InputError as error:
                message = f"{str(error)[0].lower()}{str(error)[1:]} Fix it, or delete the vote."
                raise self.file.error(line, message) from error
            if name.startswith(UNKNOWN_RATERS) and role is not Role.UNKNOWN:
                raise self.file.error(line, f"no rater can be named {quoted(name)}. Rename it.")
            if len(raters) == limits.RATERS:
                raise self.file.error(
                    line, f"it has more than {limits.RATERS:,} raters. Check the rater column."
                )
            raters[name] = Rater(name, role)
        elif raters[name].role is not role:
            raise self.file.error(
                line, f"{quoted(name)} is both a {raters[name].role} and a {role} rater."
            )
        return raters[name]

    def unknown_rater(self) -> Rater:
        """Whoever gave the votes in `Record.unknown`."""
        return self.file.raters.get(UNKNOWN_RATERS) or self.rater(
            None, UNKNOWN_RATERS, Role.UNKNOWN
        )

    def named_rater(self, line: int, name: object, role: Role = Role.HUMAN) -> Rater:
        """A rater that a row names. There, --reference, --rater and --predictions name raters."""
        key = cell_text(name).strip(), role
        if (rater := self._named.get(key)) is None:
            rater = self.rater(line, *self._as_options_say(*key))
            if len(self._named) < limits.RATERS:
                self._named[key] = rater
        return rater

    def _as_options_say(self, given: str, role: Role) -> tuple[str, Role]:
        """A name that is given outright wins over a pattern."""
        found = [
            (given != column, word, name.replace("*", wild or "") or given, its_role)
            for word, its_role in self._words
            for name, column in readings(word)
            if (wild := wild_part(column, given) if is_pattern(column) else None) is not None
            or given == column
        ]
        for _, word, _, _ in found:
            self._unmatched.pop(word, None)
        if not found:
            return given, role
        _, _, name, its_role = min(found, key=lambda match: match[0])
        return name, its_role

    def find(self, spelling: str) -> str | None:
        """The answer that a spelling stands for, if any."""
        # pandas writes 1.0 for 1 in a column that has gaps.
        return self.scheme.find(spelling) or self.scheme.find(spelling.strip().removesuffix(".0"))

    def is_known(self, spelling: str) -> bool:
        """Whether it is a label, or is mapped to no vote."""
        return bool(self.find(spelling)) or label_key(spelling) in self._no_vote

    def are_mostly_labels(self, answers: Sequence[str]) -> bool:
        others = {x: count for x, count in Counter(answers).items() if self.find(x) is None}
        # A column of counts can share most of its numbers with labels that are numbers.
        return 2 * sum(others.values()) < len(answers) and not any(map(str.isdigit, others))

    def means_no_vote(self, line: int, cell: str) -> bool:
        """Whether --map says so of this very spelling. Each such cell is counted."""
        if found := label_key(cell) in self._no_vote:
            self.file.notice(line, f"{quoted(cell.strip())} was read as no vote.")
        return found

    def label(self, line: int, cell: str) -> str | None:
        """The answer that a cell spells; None if it stands for no vote."""
        if cell in self._labels:
            return self._labels[cell]
        self.file.check_length(line, "a label", cell)
        spelling = cell.strip()
        if not spelling:
            return None
        if self._was_not_asked(spelling):
            self.file.unanswered[spelling] += 1
            return None
        if self.means_no_vote(line, spelling):
            return None
        if not self.scheme.multi:
            found = [self._one_label(line, spelling)]
        elif is_spans(spelling):
            raise self.file.error(line, SPANS)
        else:
            parts = spellings_in_set(self.scheme, spelling)
            if not parts and not spelling.startswith(("[", "(")):
                return None
            found = [
                None if self.means_no_vote(line, x) else self._one_label(line, x) for x in parts
            ]
        if not (labels := list(filter(None, found))) and found:
            return None
        answer = self.scheme.answer_of(labels) if self.scheme.multi else labels[0]
        # What was left out of an answer is counted each time.
        if all(found) and len(self._labels) < limits.REMEMBERED_CELLS:
            self._labels[cell] = answer
        return answer

    def remembers(self, cell: str) -> bool:
        """Whether reading this cell again would count nothing, so that a reader may spare it."""
        return cell in self._labels

    def _was_not_asked(self, spelling: str) -> bool:
        """In a set, "none" may as well be the empty one, so there it takes --map."""
        key, options = label_key(spelling), self.file.options
        is_none = key == "none" and (key in self._no_vote or not self.scheme.multi)
        return bool(options.if_) and (is_none or key in NOT_ASKED) and not self.find(spelling)

    def _is_abstention(self, cell: str) -> bool:
        """Whether a cell that gave no vote is still an answer, as "unsure" is."""
        is_blank = cell.strip() == "None" or label_key(cell) in BLANKS
        return not (is_blank or self._was_not_asked(cell.strip()))

    def _one_label(self, line: int, spelling: str) -> str | None:
        if label := self.find(spelling):
            return label
        if _ANY_OTHER in self._no_vote:
            if len(self._others) < _OTHERS_NAMED:
                self._others.add(spelling)
            what = quoted(spelling) if spelling in self._others else "yet another spelling"
            self.file.notice(line, f"{what} was read as no vote.")
            return None
        raise self.file.error(line, self._unknown(spelling))

    def _unknown(self, spelling: str) -> str:
        if is_spans(spelling):
            return SPANS
        if keys := list(members(spelling)):
            return (
                f"{quoted(spelling)} is not a label, but has the keys "
                f"{listed_some(map(quoted, keys))}. Name one as COLUMN.KEY, or all as 'COLUMN.*'."
            )
        labels, key = self.scheme.labels, label_key(spelling)
        problem = f"label {quoted(spelling)} is not {listed(labels)}."
        parts = spellings_in_set(self.scheme, spelling)
        is_short_list = ";" in spelling and len(spelling) <= 40
        if len(parts) > 1 and (is_short_list or all(map(self.find, parts))):
            if self.file.sheet_votes is not None:
                return f"{problem} Keep one of them."
            return f"{problem} If it is one rater's set of labels, pass --multi."
        if self.scheme.multi and key == "none":
            return f"{problem} If no label fits, pass --map '{spelling}={EMPTY_SET}'."
        if len(spelling) > 40:
            return f"{problem} Check that this is the right column."
        if key in NO_ANSWERS:
            return f"{problem} If it means no vote, pass --map {shlex.quote(spelling + '=')}."
        if (_number(spelling) or 0) % 1:
            return f"{problem} Scores or shares do not say how each rater voted."
        if near := slip_for(key, {label_key(label): label for label in labels}):
            return f"{problem} Fix it or pass --map {shlex.quote(f'{spelling}={near}')}."
        return f"{problem} Fix it, or say what it means with --map."

    def vote(self, line: int, rater: Rater, cell: str) -> Vote | None:
        label = self.label(line, cell)
        if label is None and self._is_abstention(cell):
            self.file.abstentions[rater.name] += 1
        return None if label is None else Vote(rater, label, cell.strip())

    def blank_votes(self, line: int, name: object, role: Role = Role.HUMAN) -> tuple[Vote, ...]:
        """The vote, if --map gives one, of a rater who was asked and chose nothing."""
        if not (self.blank_label and cell_text(name).strip()):
            return ()
        self._has_blanks = True
        return (Vote(self.named_rater(line, name, role), self.blank_label, BLANK),)

    def is_blank_answer(self, line: int, name: str, cell: str) -> bool:
        """Whether --map gives a vote for a grid's cell. Only the user knows who was asked there."""
        if cell.strip() or cell is ABSENT or not (self.blank_label and self.may_leave_blanks(name)):
            return False
        self._has_blanks = True
        self.file.notice(
            line,
            f"an empty cell was read as a vote for {self.blank_label}. That is right only if "
            "each rater was asked about every post.",
        )
        return True

    def cell_of(self, line: int, name: object, answer: object) -> str:
        """An answer as one cell. An empty list is the empty set, and None is no answer."""
        if not isinstance(answer, list):
            return cell_text(answer)
        if len(answer) > 1 and is_spans(answer):
            raise self.file.error(line, SPANS)
        if self.scheme.multi:
            return ";".join(map(cell_text, answer)) if answer else EMPTY_SET
        if len(answer) > 1:
            several = listed_some(quoted(cell_text(choice)) for choice in answer)
            raise self.file.error(
                line,
                f"rater {quoted(cell_text(name))} chose {several}, but a vote is one label. "
                "Keep one of them, or pass --multi.",
            )
        return cell_text(answer[0]) if answer else ""

    def named_votes(
        self, line: int, name: object, answer: object, role: Role = Role.HUMAN
    ) -> tuple[Vote, ...]:
        """The vote, if any, in an answer that is a cell or a list of labels."""
        cell = answer if type(answer) is str else self.cell_of(line, name, answer)
        label = self.label(line, cell)
        if label is None:
            if not cell.strip():
                if votes := self.blank_votes(line, name, role):
                    return votes
                if not self.file.options.if_:
                    remedy = _NOT_ALWAYS if self.file.is_further else _NO_LABEL
                    remedy = _NO_SET if self.scheme.multi else remedy
                    self.file.notice(line, remedy if cell_text(name).strip() else _NO_ANSWER)
            elif self._is_abstention(cell):
                self._abstentions[cell_text(name).strip(), role] += 1
            return ()
        return (Vote(self.named_rater(line, name, role), label, cell.strip()),)

    def probabilities(
        self, line: int, rater: Rater, cells: Sequence[tuple[int, str]]
    ) -> tuple[float, ...]:
        """From (label's position, cell) pairs. Columns for aliases of one label add up."""
        shares = [0.0] * len(self.scheme.labels)
        for position, cell in cells:
            share = _number(cell)
            if share is None or not 0 <= share <= 1 + 1e-6:
                raise self.file.error(
                    line,
                    f"{quoted(cell)} is not a probability from 0 to 1 for {quoted(rater.name)}. "
                    "Fill in all of its probabilities, or none.",
                )
            shares[position] += share
        if self.scheme.multi:
            return tuple(min(share, 1.0) for share in shares)
        if abs(sum(shares) - 1) > _SUM_TOLERANCE:
            raise self.file.error(
                line,
                f"the probabilities of {quoted(rater.name)} add up to {sum(shares):.3g}, not 1. "
                "Normalise them, or remove their columns.",
            )
        return tuple(shares)


def spellings_in_set(scheme: Scheme, cell: str) -> list[str]:
    """Also of a list as Python or NumPy writes it, and of a crowd platform's line for each."""
    if cell[:1] + cell[-1:] in ("[]", "()") and not scheme.find_label(cell):
        return list(filter(None, split_cell(cell)))
    return scheme.spellings_in(cell.replace("\n", ";"))


def _number(cell: str) -> float | None:
    # A probability has no thousands, so a comma can only be a decimal one.
    text = cell.strip().replace(",", ".")
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None
