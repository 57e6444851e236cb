"""A post's questions side by side, each with its answer or its standing."""

from collections.abc import Sequence

from hsadjudicate.review.answers import PostAnswer, Standing
from hsadjudicate.review.session import Session
from hsadjudicate.tui.spans import Line, Span, cut, fit, flow, label_style, spoken

_WORDS = {
    Standing.OPEN: ("open", "open", "warning"),
    Standing.CONFLICT: ("! conflict", "!", "warning"),
    Standing.EXCLUDED: ("excluded", "✗", "muted"),
    Standing.NOT_APPLICABLE: ("not applicable", "n/a", "muted"),
    Standing.HIDDEN: ("hidden", "?", "muted"),
    Standing.WAITING: ("waits", "waits", "muted"),
}
"""For a standing with no answer: its words, those where room is short, and their style."""
_WIDTHS = 32, 24, 16, 11, 7
_USUAL_LINES = 3


def until_shown(session: Session) -> str:
    """How long a blind review hides what would give votes away."""
    return "until your last answer" if len(session.viewer.asked) > 1 else "until you choose"


def _standing(each: PostAnswer, width: int) -> Span:
    if each.standing in _WORDS:
        words, short, style = _WORDS[each.standing]
        return Span(words if len(words) <= width else short, style)
    if each.answer is None:
        return Span("no votes", "muted")
    answer = fit(spoken(each.answer), width).rstrip()
    settled = f"= {answer}" if width < _WIDTHS[0] else f"{answer} (settled)"
    style = label_style(each.question.scheme.labels, each.answer)
    return Span(f"✓ {answer}" if each.standing is Standing.DECIDED else settled, style)


def question_lines(answers: Sequence[PostAnswer], in_hand: str, width: int) -> list[Line]:
    """Names and answers are cut until all fit a few lines. The one in hand is cut last."""
    names = [each.question.name for each in answers]

    def item(place: int, each: PostAnswer, longest: int) -> Line:
        name, click = each.question.name, f"take_up({place})"
        if name == in_hand:
            head = Span(f"▶ {cut(name, max(longest, 16), names)} ", "title cap", click)
        else:
            style = "" if each.standing.applies else "muted"
            head = Span(f"{cut(name, longest, names)}:", style, click)
        return [head, Span(" "), _standing(each, longest)._replace(action=click)]

    for longest in _WIDTHS:
        lines = flow((item(*each, longest) for each in enumerate(answers)), width, gap=" │ ")
        if len(lines) <= _USUAL_LINES:
            break
    return lines
