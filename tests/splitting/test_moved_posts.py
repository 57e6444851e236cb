"""After `split`, whatever knew a post by its old split still finds it."""

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.inference.precomputed import Precomputed, load_precomputed, read_precomputed
from hsadjudicate.text import text_hash
from tests.sample import DB, VOTES, command, decided, make_project, queued, sql, write_csv

TEXTS = [f"text number {n}" for n in range(1, 31)]
LABELS = ["NOT", "HATE", "OFFN"] * 10


def split_twice(db=DB, *options):
    command("split", "a=50", "b=50", "--db", db, "--yes", *options)
    command("split", "70/10/20", "--db", db, "--yes", "--seed", 1, *options)


def votes_of(rater):
    query = f"""SELECT text, label FROM named_votes JOIN posts USING (split, id)
        WHERE rater = '{rater}' ORDER BY number"""
    return sql(query)


def test_copies_merge_in_every_direction_however_each_was_split():
    make_project(VOTES * 5)
    for copy in ("old.db", "other.db"):
        command("backup", copy)
    split_twice()
    command("split", "80/20", "--db", "other.db")
    copies = {DB: "p1", "old.db": "p2", "other.db": "p3"}
    for db, post in copies.items():
        command("decide", post, "HATE", "--db", db)
    for db, other in [(DB, "old.db"), (DB, "other.db"), ("old.db", DB), ("other.db", DB)]:
        command("merge", other, "--db", db)
    assert all(decided(db) == dict.fromkeys(copies.values(), "HATE") for db in copies)


def test_older_files_find_their_posts_and_bring_back_no_split(run):
    make_project(VOTES * 5)
    command("split", "x=50", "y=50")
    command("export", "between.csv")
    command("export", "long.csv", "--long")
    split_twice()
    make_project(VOTES * 5)
    run("import", "between.csv")
    run("import", "long.csv")
    more = write_csv("more.csv", ["id", "ana"], [[f"p{n + 1}", x] for n, x in enumerate(LABELS)])
    run("import", more, "--rater", "ana")
    run("import", more, "--rater", "ben=ana", "--split", "*")
    by_text = write_csv("cy.csv", ["text", "label"], list(zip(TEXTS, LABELS, strict=True))[::-1])
    run("import", by_text, "--rater-per-file")
    run("decide", "--from", write_csv("d.csv", ["split", "id", "label"], [["all", "p7", "NOT"]]))
    for rater in ("ana", "ben", "cy"):
        assert votes_of(rater) == list(zip(TEXTS, LABELS, strict=True))
    assert (decided(), sql("SELECT count(*) FROM posts")) == ({"p7": "NOT"}, [(30,)])
    assert sql("SELECT name FROM splits ORDER BY id") == [("train",), ("dev",), ("test",)]


def test_a_file_of_texts_finds_the_posts_of_a_new_split(run):
    make_project(VOTES * 5)
    split_twice()
    rows = sql("SELECT text, 'HATE' FROM posts WHERE split = 'test' ORDER BY number")
    run("import", write_csv("cy.csv", ["text", "label"], rows), "--rater-per-file", "--split=test")
    assert (votes_of("cy"), sql("SELECT count(*) FROM posts")) == (rows, [(30,)])


def test_rows_pair_up_with_the_posts_as_they_came_or_not_at_all(run):
    run("import", write_csv("posts.csv", ["text"], zip(TEXTS)), "--split", "train")
    split_twice()
    whole, part = (
        write_csv("m.csv", ["m"], zip(LABELS)),
        write_csv("n.csv", ["n"], zip(LABELS[:21])),
    )
    told = run("import", whole, "--predictions", "m", "--split", "train").output
    assert 'paired with the posts that came in split "train"' in told
    assert votes_of("m") == list(zip(TEXTS, LABELS, strict=True))
    for split in ("train", "test"):
        refused = run("import", part, "--predictions", "n", "--split", split, code=2)
        assert "Add an id column" in refused.stderr


def test_precomputed_votes_find_their_posts_and_their_head_is_known_to_have_seen_them():
    make_project(VOTES * 5, splits=["train"] * 20 + ["test"] * 10)
    shipped = read_precomputed("hasoc2019", "light")
    row = next(iter(shipped.rows.values()))
    rows = {(s, i, text_hash(t)): row for s, i, t in sql("SELECT split, id, text FROM posts")}
    split_twice()
    with hsadjudicate.open() as project:
        load_precomputed(project.store, Precomputed(rows, shipped.provenance, shipped.heads))
        assert project.stats(split="test")["fitted_on"]["bert"]["these_posts"]
    assert len(votes_of("bert")) == 30


def test_shards_the_random_order_and_the_audit_stay_as_they_were():
    make_project(VOTES * 5)
    command("audit", 10)
    lists = [["--shard", "1/3"], ["--order", "random"], ["--audit"]]
    before = [queued(*options) for options in lists]
    split_twice()
    assert [queued(*options) for options in lists] == before


def test_shared_ids_are_refused_until_they_get_a_prefix_and_old_pairs_keep_their_posts(run):
    rows = [[split, n, f"{split} {n}"] for split in ("train", "test") for n in range(15)]
    source = write_csv("posts.csv", ["split", "id", "text"], rows)
    run("import", source)
    run("backup", "old.db")
    assert "--prefix-ids" in run("split", "80/20", "--yes", code=2).stderr
    run("split", "train=80", "dev=20", "--split", "train", "--yes")
    # No two posts would be in one split with one id, but old files mean another by it.
    in_dev = [[post, "train"] for (post,) in sql("SELECT id FROM posts WHERE split = 'dev'")]
    taking = ["split", "--from", write_csv("take.csv", ["id", "split"], in_dev), "--yes"]
    assert "--prefix-ids" in run(*taking, "--split", "test", code=2).stderr
    split_twice(DB, "--prefix-ids")
    assert all(x == text.replace(" ", "-") for x, text in sql("SELECT id, text FROM posts"))
    run("import", source)
    assert sql("SELECT count(*) FROM posts") == [(30,)]
    assert "Say which with --split" in run("decide", 3, "NOT", code=2).stderr
    run("decide", 3, "NOT", "--split", "test")
    run("decide", 4, "HATE", "--split", "train", "--db", "old.db")
    run("merge", "old.db")
    run("merge", DB, "--db", "old.db")
    assert decided() == {"test-3": "NOT", "train-4": "HATE"}
    assert decided("old.db") == {"3": "NOT", "4": "HATE"}


def test_a_review_of_a_split_that_is_gone_goes_on_with_all_posts():
    make_project(VOTES * 5, splits=["old"] * 10 + ["older"] * 20)
    with hsadjudicate.open() as project:
        session = project.review(split="old")
        session.save_place()
        split_twice()
        assert session.votes_changed()
        session.replace_state(session.reloader()())
        assert (session.scope.split, session.state.posts) == (None, 30)
        assert project.review().state.posts == 30
        with pytest.raises(InputError, match="The splits are train, dev and test"):
            project.stats(split="old")
