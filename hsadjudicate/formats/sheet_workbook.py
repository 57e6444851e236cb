"""The workbook that an annotator fills in: a row for each post, and then the guidelines."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.dimensions import RowDimension
from openpyxl.worksheet.properties import PageSetupProperties
from rich.cells import cell_len

from hsadjudicate.formats.layouts.sheet import COMMENT, ID, MARK, TEXT, word_for_none
from hsadjudicate.formats.xlsx import MAX_CHARS, escaped, save_workbook
from hsadjudicate.question import Question
from hsadjudicate.text import listed, one_line, shortened

_GUIDELINES = "guidelines"
_CUT = " […cut here, as a cell holds no more]"
_LIST_CHARS = 255
"""The most that Excel takes in a list of choices, or in a hint."""
_LINE_POINTS, _ROW_POINTS = 15, 409
"""The heights of a line, and of Excel's tallest row."""
_HOW = (
    "Answer in the yellow columns of the first sheet. An empty cell is no answer. A comment is "
    "kept with the answers in its row.",
    f"Sort and filter as you like, but keep each row together, and leave the columns {ID} and "
    f"{MARK} as they are. Send back this workbook, or its first sheet as CSV in UTF-8.",
)


@dataclass(frozen=True)
class AskedColumn:
    """A question, and its guidelines in Markdown."""

    question: Question
    guidelines: str


def write_workbook(
    path: Path,
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    asked: Mapping[str, AskedColumn],
) -> None:
    """`asked` has the questions by their names in the `header`."""
    book = openpyxl.Workbook()
    _add_styles(book)
    posts, guide = book.worksheets[0], book.create_sheet(_GUIDELINES)
    posts.title = "posts"
    choices = _write_guidelines(guide, title, asked)
    for column, name in enumerate(header, 1):
        letter, cells = get_column_letter(column), [row[column - 1] for row in rows]
        style = "answer" if name in (*asked, COMMENT) else "aside" if name == MARK else "wrapped"
        _put(posts, 1, column, name, "header")
        for number, text in enumerate(cells, 2):
            _put(posts, number, column, text, style)
        if name in asked:
            drop_down = _drop_down(asked[name].question, choices[name])
            drop_down.add(f"{letter}2:{letter}{max(len(rows), 1) + 1}")
            posts.add_data_validation(drop_down)
            cells = _choices(asked[name].question)
        posts.column_dimensions[letter].width = _width(name, cells, name in asked)
    posts.freeze_panes, posts.print_title_rows = "A2", "1:1"
    posts.auto_filter.ref = posts.dimensions
    for sheet in (posts, guide):
        _fit_rows(sheet)
        sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
        sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
    save_workbook(book, path)


def _add_styles(book: openpyxl.Workbook) -> None:
    line = Side(style="thin", color="D0D0D0")
    box = Border(line, line, line, line)
    plain, bold = Font("Calibri", 11), Font("Calibri", 11, bold=True)
    for name, font, border, colour in (
        ("wrapped", plain, box, None),
        ("answer", plain, box, "FFF9E0"),
        ("header", bold, box, "E4E4E4"),
        ("aside", Font("Calibri", 8, color="808080"), box, None),
        ("paragraph", plain, Border(), None),
        ("lead", bold, Border(), None),
    ):
        style = NamedStyle(name, font, border=border)
        style.alignment, style.number_format = Alignment(vertical="top", wrap_text=True), "@"
        if colour:
            style.fill = PatternFill("solid", fgColor=colour)
        book.add_named_style(style)


def _put(sheet: Any, row: int, column: int, text: str, style: str) -> None:
    # Excel counts an emoji as two characters.
    while len(escaped(text).encode("utf-16-le")) > 2 * MAX_CHARS:
        text = text[: min(len(text), MAX_CHARS) * 19 // 20] + _CUT
    cell = sheet.cell(row, column)
    cell.style = style
    if text:
        cell.value, cell.data_type = escaped(text), "s"


def _width(name: str, cells: Sequence[str], is_asked: bool) -> int:
    """In characters. The header needs room for its filter's button."""
    longest = max(map(len, cells), default=0)
    in_tallest_row = longest * _LINE_POINTS // _ROW_POINTS
    least = 70 if name == TEXT else 30 if name == COMMENT else 16 if is_asked else 6
    return max(least, min(max(longest + 3, len(name) + 5), 36), min(in_tallest_row, 140))


class _FittedRow(RowDimension):
    """Its height is no fixed one, so a spreadsheet may fit it again after a sort or an edit."""

    customHeight = False


def _fit_rows(sheet: Any) -> None:
    """LibreOffice does not fit a row without a height to its text."""
    widths = [int(column.width) for column in sheet.column_dimensions.values()]
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        lines = max(_lines(text or "", width) for text, width in zip(row, widths, strict=True))
        height = min(_LINE_POINTS * lines + 3, _ROW_POINTS)
        sheet.row_dimensions[number] = _FittedRow(sheet, number, ht=height)


def _lines(text: str, width: int) -> int:
    """It errs high: a column's width is in digits, and capitals and emoji are wider."""
    lines = 0
    for line in text.split("\n"):
        needed = cell_len(line) + sum(map(str.isupper, line)) / 3
        lines += 1 if needed <= width - 2 else math.ceil(needed / (0.85 * width))
    return lines


def _choices(question: Question) -> list[str]:
    scheme = question.scheme
    return [*scheme.labels, word_for_none(scheme)] if scheme.multi else list(scheme.labels)


def _hint(question: Question) -> str:
    scheme, hint = question.scheme, "Choose one label."
    if scheme.multi:
        hint = (
            f"Choose one label, or type several, as in {'; '.join(scheme.labels[:2])}. If no "
            f"label fits, choose {word_for_none(scheme)}."
        )
    if condition := question.condition:
        return f"Only if {condition.parent} is {listed(condition.labels)}. {hint}"
    return hint


def _drop_down(question: Question, listed_at: str) -> DataValidation:
    """It never blocks: Excel minds letter case, which an import does not, and a set is typed."""
    inline = ",".join(_choices(question))
    is_plain = all(re.fullmatch(r"\w[\w /-]*", label) for label in _choices(question))
    return DataValidation(
        type="list",
        # A list in the cell still works if the first sheet is copied to another workbook.
        formula1=f'"{inline}"' if is_plain and len(inline) < _LIST_CHARS else listed_at,
        allow_blank=True,
        prompt=shortened(one_line(_hint(question)), _LIST_CHARS),
        showInputMessage=bool(question.condition or question.scheme.multi),
        error="That is not one of the labels. Choose one from the list.",
        errorStyle="warning",
        showErrorMessage=not question.scheme.multi,
    )


def _write_guidelines(sheet: Any, title: str, asked: Mapping[str, AskedColumn]) -> dict[str, str]:
    """Gives the range of each question's choices."""
    lines = [("", title, "lead"), *(("", line, "paragraph") for line in _HOW)]
    ranges = {}
    for name, column in asked.items():
        question, choices = column.question, _choices(column.question)
        lines += [("", "", "paragraph"), (name, _hint(question), "header")]
        ranges[name] = f"{_GUIDELINES}!$A${len(lines) + 1}:$A${len(lines) + len(choices)}"
        for label in choices:
            otherwise = "" if label in question.scheme.labels else "No label fits."
            lines.append((label, question.scheme.definitions.get(label, otherwise), "wrapped"))
        for line in ["", *column.guidelines.strip().splitlines()] if column.guidelines else ():
            heading = re.match(r"#+ +(.*)", line)
            lines.append(("", heading[1], "lead") if heading else ("", line, "paragraph"))
    for number, (left, right, style) in enumerate(lines, 1):
        _put(sheet, number, 1, left, style)
        _put(sheet, number, 2, right, style)
    sheet.column_dimensions["A"].width, sheet.column_dimensions["B"].width = 24, 110
    sheet.sheet_view.showGridLines = False
    return ranges
