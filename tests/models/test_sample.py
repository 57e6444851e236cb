"""`infer --split` and `--sample`: which posts get a vote, and when its scores are plain."""

import json
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.inference import kinds
from hsadjudicate.inference.training_set import read_posts
from hsadjudicate.inference.voter import ModelNonVote, ModelVote
from hsadjudicate.records import NoVote
from tests.models.test_kinds import WordVoter
from tests.sample import sql, write_csv

HEADER = ["split", "id", "text", "label", "topic"]
ROWS = [
    [("dev", "test")[n % 2], n, f"p{n}", "HATE" if n >= 84 else "NOT", "abc"[n % 3]]
    for n in range(120)
]
MISSING = "no vote on some of these posts"


class NumberVoter(WordVoter):
    """It votes by the number in a post, or gives what `replies` has for that number."""

    is_prompted = True

    def vote(self, store, posts, record):
        for post in read_posts(store, posts):
            self.asked.add(number := int(post.text[1:]))
            usual = "HATE" if number >= 70 and number % 7 else "NOT"
            if reply := self.replies.get(number, usual):
                is_vote = reply is not NoVote.REFUSED
                record([(ModelVote if is_vote else ModelNonVote)(post, reply, reply)])


@pytest.fixture(autouse=True)
def model(run, monkeypatch):
    run("import", write_csv("posts.csv", HEADER, ROWS))
    kind = type("Model", (NumberVoter,), {"asked": set(), "replies": {}})
    monkeypatch.setattr(kinds, "KINDS", [*kinds.KINDS, kind])
    return kind


@pytest.fixture
def ask(run, model):
    """Runs a model, and gives the numbers of the posts that it was asked about."""

    def ask(*more, name="llm"):
        model.asked = set()
        ask.told = run("infer", "--model", f"{name}=word:{name}", *more)
        return model.asked

    return ask


@pytest.fixture
def warning(run):
    """What is said against the model's kappa."""

    def warning(*scope, view="original"):
        figures = json.loads(run("stats", "--json", *scope).stdout)
        return figures[view]["kappa"]["llm"].get("warning") or ""

    return warning


def test_a_split_narrows_a_run_unless_it_names_a_files_split(run, ask):
    assert "The splits are dev" in run("infer", "--split", "tset", code=2).stderr
    assert ask("--split", "dev", "--limit", 10) == set(range(0, 20, 2))
    assert "`hsadjudicate infer --split dev` for the other 50 posts" in ask.told.stdout
    with hsadjudicate.open() as project:
        assert project.infer(split="dev")[0].votes == 50
    more = write_csv("more.csv", ["id", "text"], [[200, "p200"]])
    assert ask(more, "--split", "new") == {200, *range(1, 120, 2)}
    assert sql("SELECT split FROM posts WHERE id = '200'") == [("new",)]


def test_a_sample_is_the_same_whatever_the_model_the_votes_and_the_copy(run, ask):
    drawn = ask("--sample", 30)
    assert (len(drawn), ask("--sample", 30), ask("--sample", 10)) == (30, set(), set())
    first = ask("--limit", 20, name="other")
    assert ask("--sample", 30, "--seed", 0, name="other") == drawn - first
    assert len(more := ask("--sample", 45)) == 15
    run("import", write_csv("copy.csv", HEADER, ROWS[::-1]), "--db", "copy.db")
    assert ask("--sample", 45, "--db", "copy.db") == drawn | more
    assert len(ask("--sample", 30, "--seed", 1, name="third") & drawn) < 15
    assert len(ask("--sample", 500)) == 75


def test_a_server_gets_only_the_sample_and_the_user_is_told_its_size(run, llm):
    told = run("infer", "--model", "llm=api:m", "--split", "dev", "--sample", 4, input="y\n").output
    expected = ("has 4 of 60 posts (split dev)", "send 4 posts", "4 posts in", "added 4 votes")
    assert ([x for x in expected if x not in told], len(llm.requests)) == ([], 4)


def test_no_exclusion_split_or_question_changes_a_sample(run, ask, warning):
    drawn = ask("--sample", 30, name="first")
    run("decide", min(drawn), "--exclude")
    run("split", "train=50", "held=50", "--yes")
    assert ask("--sample", 30) == drawn - {min(drawn)}
    assert "30 of 120 posts (all splits), less 1 excluded" in ask.told.stderr
    assert MISSING not in warning() + warning("--split", "held")
    run("question", "add", "again", "--labels", "NOT,HATE")
    assert ask("--sample", 30, "--question", "again") == drawn - {min(drawn)}


def test_a_sample_is_not_that_of_another_command_with_the_same_seed(run, ask):
    drawn = ask("--sample", 30, "--seed", 5)
    with hsadjudicate.open() as project:
        shuffled = project.queue(order="random", seed=5, disagreement="all", limit=30).id
        project.assign("ana", sample=30, seed=5, per_post=1, out="sheets")
    assigned = sql("SELECT id FROM posts JOIN assignments ON post = number")
    for other in (set(map(int, shuffled)), {int(id_) for (id_,) in assigned}):
        assert (len(other), len(other & drawn) < 15) == (30, True)


def test_scores_on_a_sample_are_plain_and_say_so(run, ask, warning):
    ask("--sample", 30)
    assert warning() == warning("--split", "dev") == warning("--where", "topic=a") == ""
    ask("--sample", 30, "--seed", 1)
    ((votes,),) = sql("SELECT count(*) FROM named_votes WHERE rater = 'llm'")
    run("report", "r.md")
    for output in (
        *(run("stats", x).stdout for x in ("--brief", "--full")),
        Path("r.md").read_text("utf-8"),
    ):
        words = " ".join(output.split())
        assert f"The scores of llm are on a random sample of {votes} posts" in words
        assert "no vote on" not in words
    assert json.loads(run("stats", "--json").stdout)["non_votes"]["llm"]["sample"] == votes
    ask()
    assert "random sample of" not in run("stats").stdout


@pytest.mark.parametrize("more", [("--limit", 5), ("--where", "topic=a")])
def test_votes_beside_a_sample_mark_its_scores(ask, warning, more):
    ask("--sample", 30)
    ask(*more)
    assert MISSING in warning()


def test_a_sample_of_one_split_is_plain_only_there(ask, warning):
    assert all(post % 2 == 0 for post in ask("--sample", 20, "--split", "dev"))
    assert (warning("--split", "dev"), MISSING in warning()) == ("", True)


def test_the_methods_and_the_card_give_each_samples_split_and_seed(run, ask, tmp_path):
    ask("--split", "dev", "--sample", 20, "--seed", 7)
    run("report", "report.md")
    run("release", "dataset")
    for file in "report.md", "dataset/README.md":
        said = (tmp_path / file).read_text()
        assert "In the split dev, llm voted on a random sample of 20 posts (seed 7)" in said
        assert "In the split test" not in said


def test_a_sample_of_the_labelled_posts_is_plain_beside_unlabelled_ones(run, ask, warning):
    ask("--sample", 30)
    run("import", write_csv("raw.csv", ["id", "text"], [[n, f"p{n}"] for n in range(200, 240)]))
    assert warning() == ""


@pytest.mark.parametrize("reply", [NoVote.REFUSED, None])
def test_a_post_of_the_sample_without_a_vote_marks_its_scores(ask, model, warning, reply):
    ask("--sample", 29)
    (last,) = ask("--sample", 30, name="other") - ask("--sample", 29, name="third")
    model.replies = {last: reply}
    size = 30 if reply else 35  # Without the last, the votes are still those of the sample of 29.
    ask("--sample", size)
    assert MISSING in warning()
    model.replies = {}
    assert ask("--sample", size, "--retry") == {last}
    assert warning() == ""


def test_a_sample_that_was_cut_short_is_marked_until_it_is_finished(ask, warning):
    first = ask("--sample", 30, "--seed", 2, "--limit", 25)
    assert "`hsadjudicate infer --sample 30 --seed 2` for the other 5 posts" in ask.told.stdout
    assert MISSING in warning()
    assert len(first | ask("--sample", 30, "--seed", 2)) == 30
    assert warning() == ""


def test_later_posts_mark_a_sample_and_do_not_bring_a_full_run(run, ask, warning):
    ask("--sample", 30)
    later = [["dev", n, f"p{n}", "NOT", "a"] for n in range(200, 240)]
    assert "missing votes" not in run("import", write_csv("later.csv", HEADER, later)).next_step
    assert MISSING in warning()
    run("infer", "--sample", 60)
    assert warning() == ""
    run("infer")
    assert (
        "missing votes" in run("import", write_csv("x.csv", ["id", "text"], [[1, "p1"]])).next_step
    )


def test_a_follow_up_is_asked_where_the_samples_own_votes_open_it(run, ask, model, warning):
    run("question", "add", "kind", "--labels", "a,b", "--if", "label=HATE")
    kinds = [[*row[:3], "ab"[row[1] % 2]] for row in ROWS[84:]]
    file = write_csv("kinds.csv", [*HEADER[:3], "expert"], kinds)
    run("import", file, "--question", "kind", "--reference", "expert")
    drawn = ask("--sample", 60)
    model.replies = {n: "ab"[n % 3 % 2] for n in range(120)}
    assert ask("--sample", 60, "--question", "kind") == {n for n in drawn if n >= 70 and n % 7}
    assert MISSING not in warning("--question", "kind")
    assert MISSING not in warning("--question", "kind", view="with_not_applicable")
    model.replies = {}
    ask()  # Now its "not applicable" is on every post, and its other answers are not.
    assert MISSING in warning("--question", "kind", view="with_not_applicable")


def test_an_estimate_says_that_it_is_about_the_sample(run, ask, warning):
    ask("--sample", 60)
    with hsadjudicate.open() as project:
        project.audit(120)
    run("decide", "--from", write_csv("d.csv", HEADER[:4], [row[:4] for row in ROWS]), "--blind")
    assert "are about that sample" in warning(view="estimated")
    assert not json.loads(run("stats", "--json").stdout)["estimated"]["fleiss"].get("warning")


def test_a_sample_is_plain_on_each_label_of_a_set(run, ask, model):
    run("question", "add", "target", "--labels", "a,b", "--multi")
    sets = [[*row[:3], ("a", "a;b", "b")[row[1] % 3]] for row in ROWS]
    file = write_csv("sets.csv", [*HEADER[:3], "expert"], sets)
    run("import", file, "--question", "target", "--reference", "expert")
    model.replies = {n: ("a", "a;b")[n % 2] for n in range(120)}
    ask("--question", "target", "--sample", 30)
    told = " ".join(run("stats", "--question", "target", "--brief").stdout.split())
    assert ("random sample of 30 posts" in told, MISSING in told) == (True, False)
    ask("--question", "target", "--limit", 5)
    assert MISSING in run("stats", "--question", "target", "--json").stdout


@pytest.mark.parametrize(
    ("keywords", "words"),
    [({"seed": 1}, "so give one"), ({"sample": 0}, "from 1 up"), ({"sample": 0.5}, "from 1 up")],
)
def test_a_sample_that_cannot_be_drawn_is_refused(keywords, words):
    with hsadjudicate.open() as project, pytest.raises(InputError, match=words):
        project.infer(models={"llm": "api:m"}, **keywords)
