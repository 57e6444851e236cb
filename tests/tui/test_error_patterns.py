"""The list of error patterns, and a pattern's posts."""

import threading
import time

import pytest
from rich.cells import cell_len

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.report.error_patterns import ErrorPattern
from hsadjudicate.review import pattern_search
from hsadjudicate.state.filters import ListedPattern, Order, Status
from hsadjudicate.tui.bindings import Keys
from hsadjudicate.tui.settings import Settings
from hsadjudicate.tui.spans import cut_error
from tests.questions import vote
from tests.sample import DB, decided, make_project, write_csv

MODEL = "[/]m"
ZEBRAS = [f"p{n}" for n in range(0, 120, 6)]


def make_errors():
    """A model calls posts with "zebra" HATE, and another those with "白熊" OFFN."""
    rows = [[f"p{n}", f"a w{n}", "NOT" if n < 120 else "HATE", "NOT", "NOT"] for n in range(130)]
    for n in range(0, 120, 6):
        rows[n][3], rows[n + 1][4] = "HATE", "OFFN"
        rows[n][1] = f"A ZEBRA &amp; w{n}{' zebras,' if n == 0 else ''}\nzebra"
        rows[n + 1][1] = f"白熊 w{n + 1}"
    with hsadjudicate.create(DB) as project:
        table = write_csv("posts.csv", ["id", "text", "expert", MODEL, "m2"], rows)
        project.import_files(table, reference="expert", predictions=[MODEL, "m2"])


def marked(reviewer):
    pane = reviewer.app.main.post
    segments = (each for y in range(pane.size.height) for each in pane.render_line(y))
    return [each.text for each in segments if each.style.reverse]


@pytest.fixture
def searches(monkeypatch):
    """Each search's `abandoned`. It runs only while `searches.may_end` is set."""

    class Searches(list):
        may_end = threading.Event()

    def find(*given, abandoned):
        found.append(abandoned)
        deadline = time.monotonic() + 60
        while not (found.may_end.wait(0.02) or abandoned() or time.monotonic() > deadline):
            pass
        return real(*given, abandoned=abandoned)

    found, real = Searches(), pattern_search.find_error_patterns
    monkeypatch.setattr(pattern_search, "find_error_patterns", find)
    return found


async def test_enter_lists_a_patterns_posts_and_escape_goes_back(reviewing, searches):
    make_errors()
    searches.may_end.set()
    conditions = {"status": Status.UNDECIDED, "order": Order.FILE}
    settings = Settings(Keys({"patterns": ["E"], "mask": ["Z"]}), masked_words=("zebra",))
    async with reviewing(size=(80, 24), settings=settings, **conditions) as reviewer:
        before = reviewer.listed
        await reviewer.press("j", "j", "E")
        await reviewer.sees("Base rate")
        rows = [line for line in reviewer.lines if "20/20" in line]
        assert [row.strip("│ ").split() for row in rows] == [
            [MODEL, "NOT", "→", "HATE", '"▒▒▒▒▒"', "20/20", "100%", "20/120", "17%"],
            ["m2", "NOT", "→", "OFFN", '"白熊"', "20/20", "100%", "20/120", "17%"],
        ]
        assert len({cell_len(row[: row.index("20/20")]) for row in rows}) == 1
        await reviewer.press("Z")
        await reviewer.sees('"zebra"')
        assert "ZEBRA" in reviewer.pane("post")
        await reviewer.press("enter")
        assert reviewer.listed == ZEBRAS
        assert marked(reviewer) == ["ZEBRA", "zebra"]
        assert f"E errors of {MODEL}, NOT → HATE:" in reviewer.pane("filters")
        assert '"zebra"' in reviewer.pane("filters")
        await reviewer.press("Z")
        assert marked(reviewer) == ["▒▒▒▒▒"] * 2
        assert "zebra" not in reviewer.screen.lower().replace("zebras", "")
        await reviewer.press("E", "escape")
        assert len(searches) == 1
        await reviewer.press("2", "2", "o")
        assert decided() == {"p0": "HATE", "p6": "HATE"}
        await reviewer.press("E")
        await reviewer.sees("18/18")
        await reviewer.press("down", "enter")
        assert marked(reviewer) == ["白熊"]
        await reviewer.press("escape")
        assert (reviewer.listed, reviewer.post, marked(reviewer)) == (before, "p6", [])


async def test_the_search_can_be_left_to_run_or_stopped_and_ends_on_quitting(reviewing, searches):
    make_errors()
    async with reviewing(size=(80, 24), order=Order.FILE) as reviewer:

        async def start(number):
            await reviewer.press("E")
            await reviewer.sees("Searching for")
            while len(searches) < number:
                await reviewer.pilot.pause(0.03)

        await start(1)
        await reviewer.press("down", "enter")
        assert searches[0]()
        await start(2)
        await reviewer.press("escape", "2")
        assert decided() == {"p0": "HATE"}
        searches.may_end.set()
        await reviewer.sees("The search has ended")
        await reviewer.press("E")
        assert "20/120" in reviewer.screen
        assert "before the latest decisions" in reviewer.screen
        searches.may_end.clear()
        await reviewer.press("escape")
        await start(3)
        assert not searches[2]()
    assert searches[2]()


@pytest.mark.parametrize(
    ("votes", "reference", "sentence"),
    [
        (["NHHH", "HHHN"], True, "No word, column value, tag or spelling was found"),
        (["_HHN", "_NNH"], False, "None of these posts has a label to score"),
        (["NNNN", "_NNH"], False, "Left out for m1, m2 and m3: there is no reference, and"),
    ],
)
async def test_with_nothing_to_list_a_sentence_says_why(reviewing, votes, reference, sentence):
    make_project(votes, reference=reference)
    async with reviewing(size=(200, 24)) as reviewer:
        await reviewer.press("E")
        await reviewer.sees(sentence)
        assert reviewer.app.main.takes_keys


@pytest.mark.parametrize("keywords", [{"blind": True}, {"annotate": {}}])
async def test_the_key_is_refused_where_votes_are_hidden(reviewing, keywords):
    make_project()
    async with reviewing(size=(80, 24), **keywords) as reviewer:
        await reviewer.press("E")
        assert "would give votes away" in reviewer.screen
        assert "patterns" not in reviewer.app.main.available()


def test_no_search_starts_in_an_audit_or_a_shard_or_without_models():
    with hsadjudicate.open(make_project()) as project:
        project.audit(4)
        for keywords, why in [
            ({"audit": True}, "votes away"),
            ({"shard": "1/2"}, "other people's decisions"),
            ({"raters": "expert"}, "no models"),
        ]:
            with pytest.raises(InputError, match=why):
                project.review(**keywords).pattern_finder()


def test_long_labels_are_cut_on_both_sides_of_the_arrow():
    errors = ErrorPattern("m", "not hateful at all", "仇恨言论很严重", None, "x", 9, 9, 99, 9)
    assert cut_error(errors, 80) == "not hateful at all → 仇恨言论很严重"
    assert cut_error(errors, 17) == "not…all → 仇恨言…"


def found_by(session):
    return session.pattern_finder()(lambda: False)


def test_the_next_review_opens_the_list_before_a_pattern():
    make_errors()
    with hsadjudicate.open(DB) as project:
        session = project.review(wrong="m2", raters=f"expert,{MODEL}", order="file")
        session.worklist.go_to_row(3)
        (errors,) = found_by(session).patterns
        session.visit(pattern=ListedPattern(session.question.id, errors))
        session.decide("HATE")
        again = project.review()
        assert (again.selection.wrong, again.worklist.current) == (("m2",), 19)


def test_a_withheld_score_gives_its_reason_and_no_pattern():
    make_errors()
    with hsadjudicate.open(DB) as project:
        project.decide("p2", "NOT", adjudicator=MODEL)
        found = found_by(project.review())
        withheld = project.stats()["resolved"]["accuracy"][MODEL]["reason"]
    assert [each.model for each in found.patterns] == ["m2"]
    assert found.doubts[MODEL][0].withheld == withheld


def test_a_later_questions_pattern_opens_on_that_question():
    with hsadjudicate.create(DB, ["NOT", "HATE"]) as project:
        rows = [[f"p{n}", f"{'zebra' if n % 4 == 1 else 'plain'} w{n}"] for n in range(100)]
        project.import_files(write_csv("more.csv", ["id", "text"], rows))
        project.add_question("target", ["race", "women"], multi=True, if_="label=HATE")
        vote(project, "label", expert=["HATE"] * 100, bert=["HATE"] * 100, llm=["NOT"] * 100)
        said = ["race;women" if n % 4 == 1 else "race" for n in range(100)]
        vote(project, "target", expert=["race"] * 100, bert=said)
        session = project.review(order="file")
        session.take_up("target")
        (errors,) = found_by(session).patterns
        assert (errors.label, errors.value) == ("women", "zebra")
        session.visit(pattern=ListedPattern(session.question.id, errors))
        assert session.worklist.posts.tolist() == list(range(1, 100, 4))
        assert session.question.name == "target"
