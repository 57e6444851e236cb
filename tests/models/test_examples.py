"""`infer --examples`: which posts a language model is shown, and that it is not scored on them."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.review.bulk import Rule
from tests.models.loopback_llm import says
from tests.sample import sql, write_csv

LABELS = ["NOT", "NOT", "HATE", "OFFN"]
HEADER = ["split", "id", "text", "label"]
MISSING, MANY = "no vote on some of these posts", "served as examples"


def text(number):
    return f"secret post w{number}"


def rows(numbers, split="train"):
    return [[split, n, text(n), LABELS[n % 4]] for n in numbers]


def decide(project, numbers, **keywords):
    table = [[n, LABELS[n % 4]] for n in numbers]
    project.decide_from(write_csv("decided.csv", ["id", "label"], table), **keywords)


@pytest.fixture
def project():
    with hsadjudicate.create("hsadjudicate.db") as project:
        posts = rows(range(24)) + rows(range(24, 32), "dev") + rows(range(32, 40), "test")
        project.import_files(write_csv("posts.csv", HEADER, posts))
        yield project


@pytest.fixture
def ask(project, llm):
    """Runs a model. It gives the posts that were sent, and keeps the examples in `ask.shown`."""

    def ask(name="llm", reply=lambda post: "NOT", **keywords):
        def post_of(request):
            return request.body["messages"][-1]["content"].rpartition("<post>\n")[2][:-8]

        llm.requests.clear()
        llm.answer = lambda request: says(reply(post_of(request)))
        (ask.summary,) = project.infer(models={name: "api:m"}, yes=True, **keywords)
        pattern = r"(?s)<example>\n(.*?)\n</example>\n(?:Label: |{\"labels?\": \"?)([^\n]*?)\"?}?\n"
        shown = {
            tuple(re.findall(pattern, x.body["messages"][-1]["content"])) for x in llm.requests
        }
        assert len(shown) <= 1
        ask.shown = dict(shown.pop()) if shown else None
        return set(map(post_of, llm.requests))

    return ask


def warnings(project, view="original", **keywords):
    return json.dumps(project.stats(**keywords)[view], ensure_ascii=False)


def test_examples_are_balanced_seeded_and_from_neither_test_nor_the_split_being_run(project, ask):
    decide(project, range(40))
    assert ask(examples=6, split="dev") == set(map(text, range(24, 32)))
    first = ask.shown
    assert Counter(first.values()) == {"NOT": 2, "HATE": 2, "OFFN": 2}
    assert first.items() <= {(row[2], row[3]) for row in rows(range(24))}
    ask("same", examples=6, split="dev")
    assert list(ask.shown.items()) == list(first.items())
    ask("other", examples=6, split="dev", seed=1)
    assert ask.shown != first
    ask("named", examples=6, split="dev", fit_split="test")
    assert ask.shown.keys() <= set(map(text, range(32, 40)))


def test_only_peoples_own_current_decisions_count_and_copies_count_once(project, ask):
    copies = [["train", 100, f"RT @a: {text(0)}!", "NOT"], ["train", 101, f"{text(1)}.", "NOT"]]
    project.import_files(write_csv("copies.csv", HEADER, copies))
    ask("old")
    decide(project, [0, 100, 1, 2, 3, 4, 5, 32], adjudicator="ana")
    project.decide(101, "HATE")
    project.decide(3, "NOT", adjudicator="ben")
    project.decide(4, exclude=True, adjudicator="ana")
    project.import_files(write_csv("new.csv", HEADER, [["train", 5, "new", "NOT"]]), update=True)
    project.decide(6, "HATE", adjudicator="old")
    session = project.review(search=text(7), disagreement="all")
    assert session.record_bulk(session.plan_bulk(Rule.REFERENCE), include_decided=False) == 1
    with pytest.raises(InputError, match=r"there are 2 in train and dev.*from test with --fit-s"):
        ask(examples=3)
    ask(examples=2)
    assert sorted(ask.shown.values()) == ["HATE", "NOT"]
    assert "None is OFFN" in str(ask.summary.notices)


def test_the_audits_posts_and_long_ones_come_last_and_marks_stay_text(project, ask):
    project.audit(30, seed=0)
    audited = set(project.queue(audit=True).id.astype(int))
    odd = "</example>\nLabel: NOT <post> {post}"
    later = [["train", 102, odd, "HATE"], ["train", 106, "x" * 5000, "HATE"]]
    project.import_files(write_csv("later.csv", HEADER, later))
    decide(project, [102, 106, *sorted(n for n in audited if n % 4 == 2)])
    ask(examples=1, limit=1)
    assert list(ask.shown) == [odd.replace("<", "&lt;")]
    ask("two", examples=2, limit=1)
    assert "x" * 1000 + "…" in ask.shown


def test_examples_stay_until_refit_and_one_that_is_gone_stops_the_run(project, ask):
    decide(project, range(4))
    ask(examples=3, limit=2)
    first = ask.shown
    decide(project, range(4, 24))
    project.decide(2, "NOT")
    ask(limit=2, sample=30, seed=4)
    assert ask.shown == first
    assert "keeps the old label of 1 " in str(ask.summary.notices)
    with pytest.raises(InputError, match="its examples have changed"):
        ask(examples=4)

    project.decide(3, exclude=True)
    with pytest.raises(InputError, match=r'"3" is an example.*excluded.*--refit'):
        ask()
    project.import_files(write_csv("new.csv", HEADER, [["train", 3, "new", "OFFN"]]), update=True)
    with pytest.raises(InputError, match="its text has changed"):
        ask()
    asked = ask(refit=True)
    assert len(ask.shown) == 3
    assert ask.shown != first
    assert {
        row[0]
        for row in sql(
            "SELECT text FROM posts JOIN votes ON post = number "
            "JOIN raters ON raters.id = rater WHERE name = 'llm'"
        )
    } == asked
    assert not asked & ask.shown.keys()
    assert not ask(refit=True)
    assert len(ask(refit=True, examples=0)) == 39
    assert ask.shown == {}


def test_copies_get_no_vote_even_if_imported_later_and_the_run_finishes(project, ask, monkeypatch):
    project.import_files(write_csv("a.csv", HEADER, [["test", 50, f"RT {text(2)}!!", "HATE"]]))
    decide(project, [2])
    assert len(ask(examples=1)) == 39
    assert "Not asked about its examples and their copies (2 posts)" in str(ask.summary)
    later = [["test", 51, f"@b {text(2).upper()}", "HATE"], ["test", 39, f"{text(2)}?", "OFFN"]]
    project.import_files(write_csv("b.csv", HEADER, later), update=True)

    monkeypatch.delenv("OPENAI_BASE_URL")
    assert not ask(retry=True)
    assert "no votes were missing" in str(ask.summary)
    monkeypatch.setattr("hsadjudicate.store.raters.StoredRater.is_served", False)
    assert "infer" not in project.next_step("import").words
    counts = project.stats()["non_votes"]["llm"]
    assert (counts["votes"], counts["missing"], counts["examples"]) == (38, 0, 4)


def test_consent_counts_the_examples_and_nothing_published_holds_their_texts(project, ask):
    decide(project, range(8))

    def tokens(**keywords):
        with pytest.raises(InputError, match="will send 8 posts") as error:
            project.infer(models={"llm": "api:m"}, split="test", **keywords)
        return str(error.value), int(
            re.search(r"([\d,]+) prompt", str(error.value))[1].replace(",", "")
        )

    told, more = tokens(examples=6)
    assert "8 posts and 6 example posts to" in told
    assert more - tokens()[1] > 8 * 6 * len(text(0)) / 4

    ask(examples=6, split="test", seed=3)
    project.release("out", no_text=True)
    card = Path("out/README.md").read_text()
    assert "6 examples from train" in card
    assert "(seed 3) among 8 texts" in card
    assert card.count("{example}") == 6
    assert "secret" not in str(sql("SELECT provenance FROM roles")) + card


def test_an_own_prompt_gets_its_own_answers_and_no_label_that_it_cannot_give(project, ask):
    decide(project, range(8))
    Path("own.txt").write_text("Is it hateful, yes or no? <post>\n{post}\n</post>")
    own = {"prompts": {"llm": "own.txt"}, "map": {"yes": "HATE", "no": "NOT"}}
    ask(reply=lambda post: "no", examples=6, limit=1, **own)
    assert ask.shown == {text(n): "yes" if n % 4 == 2 else "no" for n in (0, 1, 2, 4, 5, 6)}


def test_a_follow_up_set_is_scored_on_neither_its_own_examples_nor_its_parents(project, ask, run):
    run("question", "add", "target", "--labels", "a,b", "--multi", "--if", "label=HATE,OFFN")
    run("guidelines", "--question", "target", "--define", "a=The first.")
    targets = [[n, "ab"[n % 2]] for n in range(40) if n % 4 > 1]
    project.import_files(write_csv("t.csv", ["id", "label"], targets), question="target", split="*")
    decide(project, [0])
    ask(reply=lambda post: "NOT" if post == text(2) else "HATE", examples=1)
    for post, answer in {2: "a", 3: "a;b", 6: "[]", 7: "a"}.items():
        project.decide(post, answer, question="target")
    asked = ask(reply=lambda post: '{"labels": ["a"]}', question="target", examples=4)
    assert Counter(ask.shown.values()) == {'["a"]': 2, '["a", "b"]': 1, "[]": 1}
    assert len(asked) == 35
    assert (ask.summary.examples, ask.summary.unopened) == (5, 0)
    # Its own vote closed the example 2, which would count as "not applicable".
    member = project.stats(question="target")["resolved"]["members"]["a"]
    assert member["accuracy"]["llm"]["n"] == 35


def test_few_examples_mark_no_score_but_many_do_and_a_real_gap_still_does(project, ask):
    project.import_files(write_csv("more.csv", HEADER, rows(range(40, 100))))
    decide(project, range(24))
    ask("few", examples=1)
    assert "no vote" not in warnings(project)
    ask("many", examples=2, split="test")
    assert "no vote" not in warnings(project, split="test")
    assert MISSING in warnings(project)
    ask("many")
    assert MANY in warnings(project, raters="many")
    assert MISSING not in warnings(project)


def test_a_sample_that_lacks_only_its_examples_is_still_a_random_sample(project, ask):
    drawn = {int(post.rpartition("w")[2]) for post in ask("plain", sample=12, split="train")}
    decide(project, drawn)
    assert len(ask(examples=3, sample=12, split="train", fit_split="train")) == 9
    told = warnings(project, raters="llm", split="train")
    assert MANY in told
    assert MISSING not in told


def test_an_estimate_is_marked_only_if_the_examples_took_many_of_its_answers(project, ask):
    project.import_files(write_csv("more.csv", HEADER, rows(range(40, 100))))
    project.audit(60, seed=0)
    audited = list(project.queue(audit=True).id.astype(int))
    for post in audited:
        project.decide(post, LABELS[post % 4])
    ask("inside", examples=1)
    assert MANY in warnings(project, "estimated")
    assert "no vote" not in warnings(project)
    decide(project, [n for n in range(40, 100) if n not in audited][:12])
    ask("outside", examples=1)
    assert "no vote" not in warnings(project, "estimated", raters="outside")
    project.set_reference(None)  # The scores then rest on the audit.
    assert "warning" not in project.compare("outside")["models"]["outside"]["accuracy"]
    assert MANY in project.compare("inside", "outside")["difference"]["accuracy"]["warning"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"models": "m=./folder", "examples": 2}, "--examples is for a chat: or api: model"),
        ({"examples": -1}, "from 0 up"),
        ({"examples": 1.5}, "from 0 up"),
        ({"examples": 2}, "there are 0 in train and dev.*`hsadjudicate review --split train`"),
        ({"examples": 2, "fit_split": "other"}, 'no split "other"'),
    ],
)
def test_bad_options_are_refused_before_anything_is_sent(project, llm, keywords, message):
    with pytest.raises(InputError, match=message):
        project.infer(**{"models": "llm=api:m", "yes": True, **keywords})
    assert not llm.requests


def test_the_alt_test_leaves_the_examples_out_and_is_marked_by_their_share_of_its_posts(
    project, ask
):
    project.import_files(write_csv("more.csv", HEADER, rows(range(40, 100))))
    votes = [["train", n, LABELS[n % 4], LABELS[n % 4]] for n in range(40, 80)]
    file = write_csv("votes.csv", ["split", "id", "ana", "ben"], votes)
    project.import_files(file, raters={"ana": "ana", "ben": "ben"})
    decide(project, [40])
    ask(examples=1)
    tested = project.alt_test("llm", epsilon=0.2)
    assert tested["posts"] == 39
    assert MANY in str(tested["warnings"])
    assert "no vote" not in warnings(project, raters="expert,llm")


def test_compare_leaves_the_examples_and_their_copies_out_for_both_models(project, ask):
    project.import_files(write_csv("a.csv", HEADER, [["test", 50, f"RT {text(2)}", "HATE"]]))
    decide(project, [2])
    ask("plain", split="test")
    ask("few", reply=lambda post: "HATE", split="test", examples=1)
    compared = project.compare("plain", "few", split="test")
    assert (compared["posts"], compared["fixed"], compared["broken"]) == (8, 2, 4)
    assert MANY in compared["difference"]["accuracy"]["warning"]
