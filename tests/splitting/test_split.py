"""How `split` shares out posts, and what it asks first."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.state.copy_groups import copies_across_splits
from hsadjudicate.state.loading import load_state
from hsadjudicate.store.splits import list_splittings
from tests.questions import make_posts, vote
from tests.sample import exported, sql, write_csv

SHARES = {"train": 70, "dev": 10, "test": 20}
LABELS = ["NOT"] * 14 + ["OFFN"] * 3 + ["HATE"] + [""] * 2


def posts(number=200, first=0, **columns):
    rows = [
        {"id": f"p{n}", "text": f"text number {n}", "label": LABELS[n % 20]}
        for n in range(first, first + number)
    ]
    return pd.DataFrame(rows).assign(**columns)


def study(table=None, db="hsadjudicate.db"):
    project = hsadjudicate.create(db)
    project.import_frame(posts() if table is None else table)
    return project


def places(project):
    return project.final_labels().set_index("id").split.to_dict()


def test_each_split_gets_its_share_of_each_label_and_excluded_posts_do_not_count(run):
    with study(posts(230)) as project:
        write_csv("out.csv", ["id"], [[f"p{n}"] for n in range(200, 230)])
        project.decide_from("out.csv", exclude=True)
    lines = [line.split() for line in run("split", "70/10/20").stdout.splitlines()]
    assert lines[:3] == [
        list(SHARES),
        ["posts", "140", "20", "40"],
        ["share", "70.0%", "10.0%", "20.0%"],
    ]
    assert ["HATE", "7", "1", "2"] in lines
    assert ["no", "final", "label", "14", "2", "4"] in lines
    assert ["excluded", "21", "3", "6"] in lines
    splits, labels = exported("split"), exported()
    assert Counter(splits[x] for x in labels if labels[x] == "OFFN") == {
        "train": 21,
        "dev": 3,
        "test": 6,
    }
    assert sql("SELECT * FROM splits") == [(0, "train"), (1, "dev"), (2, "test")]
    assert sql("PRAGMA foreign_key_check") == []


def test_several_questions_are_all_balanced_unless_one_is_named():
    rng = np.random.default_rng(0)
    targets = ["race", "women", "faith", "age", "class"]
    with make_posts(600, ["NOT", "HATE"]) as project:
        project.add_question("target", targets, multi=True, if_="label=HATE")
        project.add_question("tone", ["calm", "angry", "mocking"])
        sets = [";".join(x for x in targets if rng.random() < 0.2) or "[]" for _ in range(600)]
        vote(project, "label", expert=rng.choice(["NOT", "HATE"], 600))
        vote(project, "target", expert=sets)
        vote(project, "tone", expert=rng.choice(["calm", "angry", "mocking"], 600))
        assert list(project.split(SHARES, question="tone", dry_run=True).labels) == ["tone"]
        assert set(places(project).values()) == {"all"}
        project.split(SHARES)
        for question in project.question_names:
            finals = project.final_labels(question=question).dropna()
            each = finals.assign(final=finals.final.str.split(";")).explode("final")
            table = pd.crosstab(each.final.to_numpy(), each.split.to_numpy())
            for split, share in SHARES.items():
                assert (table[split] - table.sum(axis=1) * share / 100).abs().max() < 1.5


@pytest.mark.parametrize("seed", range(3))
def test_copies_and_groups_stay_together_through_each_other_and_blanks_join_nothing(seed):
    table = posts(author="", thread="")
    table.loc[(table.index >= 100) & (table.label != ""), "text"] = ""
    table.loc[1, "text"] = "RT @ana: Text, number 0!"
    table.loc[1:2, "author"], table.loc[2:9, "thread"] = "ana", "t1"
    with study(table) as project:
        summary = project.split(SHARES, group=["author", "thread"], seed=seed)
        assert len({places(project)[f"p{n}"] for n in range(10)}) == 1
        assert (summary.posts, summary.notices) == ({"train": 140, "dev": 20, "test": 40}, ())
        (made,) = list_splittings(project.store)
        assert f"(seed {seed}) into train (70%), dev (10%) and test (20%)" in made.sentence()
        assert made.sentence().endswith("with the same author or thread.")


def test_large_groups_go_where_they_fit_and_the_seed_matters():
    authors = ["ana"] * 60 + ["ben"] * 60 + [f"a{n // 4}" for n in range(80)]
    with study(posts(author=authors)) as project:
        drawn = set()
        for seed in range(3):
            summary = project.split(SHARES, group="author", seed=seed, yes=True)
            assert summary.posts == {"train": 140, "dev": 20, "test": 40}
            drawn.add(tuple(places(project).values()))
        assert len(drawn) == 3


def test_a_group_that_is_too_large_is_named(run):
    study(posts(author=["ana"] * 170 + [""] * 30)).close()
    told = run("split", "70/10/20", "--group", "Author").stderr
    assert "A large group kept the splits from the sizes asked: train has 85.0% for 70%" in told
    assert 'has 170 posts, which stay together: author "ana".' in told


def test_the_same_seed_gives_the_same_splits_in_any_order_and_spelling():
    table = posts(author=[f"a{n * n % 61}" for n in range(200)])
    spellings = [SHARES, ["test=0.2", "dev=0.1", "train=0.7"], "70%/10%/20%"]
    found = []
    for number, shares in enumerate(spellings):
        with study(table.sample(frac=1, random_state=number), f"{number}.db") as project:
            project.split(shares, group="author", seed=5)
            found.append(places(project))
    assert found[0] == found[1] == found[2]


def test_bad_requests_change_nothing(run):
    study(posts(20)).close()
    write_csv("unknown.csv", ["id", "split"], [["p1", "test"], ["x", "test"]])
    write_csv("twice.csv", ["id", "split"], [["p1", "test"], ["p1", "dev"]])
    write_csv("blank.csv", ["id", "split"], [["p1", ""]])
    write_csv("other.csv", ["id", "fold"], [["p1", "test"]])
    for words, message in {
        "": "Give either shares",
        "train=70 test=20": "add up to 90",
        "train=50 train=50": "named twice",
        "train=nan test=20": "must be a number above 0",
        "train": "NAME=SHARE",
        "*=50 b=50": "cannot name a split",
        "80/20 --group author": 'no column "author"',
        "80/20 --split train": 'no split "train"',
        "--from twice.csv --group author": "no --group",
        "--from unknown.csv": 'line 3: There is no post with id "x"',
        "--from twice.csv": "line 3: Line 2 puts",
        "--from blank.csv": "line 2: it has no split",
        "--from other.csv": "has the columns id and split",
    }.items():
        assert message in run("split", *words.split(), code=2).stderr
    assert sql("SELECT DISTINCT split FROM posts") == [("all",)]


def test_it_asks_before_posts_leave_a_split_that_they_came_with_or_were_given(run):
    with study(posts(split=["train"] * 150 + ["test"] * 50)) as project:
        before = places(project)
        with pytest.raises(InputError, match=r"came with their splits.*yes=True"):
            project.split(SHARES)
        assert "pass --yes" in run("split", "70/10/20", code=2).stderr
        assert "would move" in run("split", "70/10/20", "--dry-run").stdout
        assert places(project) == before
        run("split", "70/10/20", "--yes")
        assert "split before" in run("split", "70/10/20", "--seed", 1, code=2).stderr


def test_posts_that_come_while_it_asks_stop_it():
    with study(posts(split="old")) as project:
        with pytest.raises(InputError, match="meanwhile"):
            project.split(SHARES, confirm=lambda _: project.import_frame(posts(1, 200)))
        assert set(places(project).values()) == {"old", "all"}


@pytest.mark.parametrize("options", [{}, {"split": "all", "seed": 9}])
def test_new_posts_are_placed_unasked_beside_their_copies_and_the_rest_stay(options):
    with study() as project:
        project.split(SHARES)
        before, new = places(project), posts(100, 200)
        in_dev = [post for post, split in before.items() if split == "dev"][:5]
        new.loc[:4, "text"] = [f"RT text number {post[1:]}." for post in in_dev]
        project.import_frame(new)
        with pytest.raises(InputError, match="--split all places only"):
            project.split("80/20")
        summary = project.split(SHARES, **options)
        assert places(project).items() >= before.items()
        assert {places(project)[f"p{n}"] for n in range(200, 205)} == {"dev"}
        assert summary.posts == {"train": 210, "dev": 30, "test": 60}
        assert [each.posts for each in list_splittings(project.store)] == [200, 100]
        project.decide("p0", "HATE")
        assert project.split(SHARES).moved == {}


def test_one_split_is_divided_alone_and_a_leak_that_is_left_is_counted():
    table = posts(split=["train"] * 150 + ["test"] * 50)
    table.loc[199, "text"] = "text number 0?"
    with study(table) as project:
        summary = project.split({"train": 80, "dev": 20}, split="train", yes=True)
        assert summary.posts == {"train": 120, "test": 50, "dev": 30}
        assert summary.copies == {places(project)["p0"]: 1, "test": 1}


def test_a_table_gives_splits_and_its_leaks_are_counted(run):
    table = posts(6)
    table.text = ["one", "RT one!", "One.", "", "", "two"]
    with study(table) as project:
        Path("given.csv").write_text("ID;Split\np0;train\np1;test\np2;test\np3;train\np4;test\n")
        result = run("split", "--from", "given.csv")
        assert "Posts with a copy in another split: 1 in train and 2 in test." in result.stdout
        assert "not moved: 1 post" in result.stderr
        assert list(places(project).values()) == ["train", "test", "test", "train", "test", "all"]
        state, every = load_state(project.store), np.ones(6, bool)
        assert copies_across_splits(project.store, state, every) == {"train": 1, "test": 2}
        assert copies_across_splits(project.store, state, np.arange(6) > 0) == {}


@pytest.mark.real_data
def test_no_test_post_of_davidson_has_a_copy_in_train(run, corpora):
    run("import", corpora / "davidson2017/labeled_data.csv", "--guess")
    with hsadjudicate.open() as project:
        table = project.final_labels()
        table.split = np.random.default_rng(0).choice(list(SHARES), len(table), p=[0.7, 0.1, 0.2])
        table.to_csv("random.csv", index=False)
        assert project.split(from_="random.csv", dry_run=True).copies["test"] > 140
        assert project.split(SHARES).copies == {}


def test_dividing_one_split_again_moves_nothing_into_another():
    def arrive(prefix):
        rows = [[f"{prefix}{n}", f"{prefix} post {n}", f"author {n}"] for n in range(40)]
        project.import_files(write_csv(f"{prefix}.csv", ["id", "text", "author"], rows))
        first = project.split(["train=80", "test=20"], yes=True)
        within = project.split(["train=90", "val=10"], split="train", group="author", yes=True)
        assert within.posts["test"] == first.posts["test"]

    with hsadjudicate.create("hsadjudicate.db") as project:
        arrive("old")
        arrive("new")
        anew = project.split(["train=50", "test=50"], yes=True)
    assert "Unlike an earlier split, this has no --group author." in anew.notices
