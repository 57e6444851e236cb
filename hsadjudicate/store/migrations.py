"""The steps from an empty file to today's format. Step N makes format N.

To add a format, add a function below the last. All the steps that a file lacks run in one
transaction, with foreign keys checked at its end, and `outcomes` is worked out again after them.
A step must do the same in every later release, so it uses SQL and none of the package's code.
"""

from importlib.resources import files

from sqlite_utils import Database, Migrations

APPLICATION_ID = 0x48534144  # "HSAD"

MIGRATIONS = Migrations("hsadjudicate")


def _move_rows(db: Database, name: str, definition: str) -> None:
    # Without this, views and foreign keys would follow the table to its temporary name.
    db.execute("PRAGMA legacy_alter_table = ON")
    db.execute(f"ALTER TABLE {name} RENAME TO replaced")
    db.execute("PRAGMA legacy_alter_table = OFF")
    db.execute(definition)
    old, new = (
        [column for (column,) in db.execute("SELECT name FROM pragma_table_xinfo(?)", [table])]
        for table in ("replaced", name)
    )
    kept = [f'"{column}"' for column in old if column in new]
    without_rowid = db.execute(
        "SELECT max(wr) FROM pragma_table_list WHERE name IN ('replaced', ?)", [name]
    )
    columns = ", ".join(kept if without_rowid.fetchall() == [(1,)] else ["rowid", *kept])
    # An AUTOINCREMENT table must not hand out the id of a row that was deleted.
    db.execute("UPDATE sqlite_sequence SET name = ? WHERE name = 'replaced'", [name])
    db.execute(f"INSERT INTO {name} ({columns}) SELECT {columns} FROM replaced")
    db.execute("DROP TABLE replaced")


def rebuild_table(db: Database, name: str, definition: str) -> None:
    """Give a table a new `CREATE TABLE` statement, for a change that ALTER TABLE cannot make.

    It keeps its rows and their order, its indexes and triggers, and whatever refers to it. Columns
    are matched by name, and a new one gets its default.
    """
    attached = db.execute(
        "SELECT sql FROM sqlite_schema WHERE tbl_name = ? AND type != 'table' AND sql NOT NULL",
        [name],
    ).fetchall()
    used = f"SELECT 1 FROM {name} UNION ALL SELECT 1 FROM sqlite_sequence WHERE name = ? LIMIT 1"
    if db.execute(used, [name]).fetchall():
        _move_rows(db, name, definition)
    else:  # Renaming a table is slow, and every new project takes these steps.
        db.execute(f"DROP TABLE {name}")
        db.execute(definition)
    for (statement,) in attached:
        db.execute(statement)


@MIGRATIONS(name="001_schema")
def _schema(db: Database) -> None:
    db.executescript(files("hsadjudicate.store").joinpath("schema.sql").read_text("utf-8"))
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")


@MIGRATIONS(name="002_bulk_actions_and_removed_raters")
def _bulk_actions_and_removed_raters(db: Database) -> None:
    db.executescript("""
CREATE INDEX bulk_actions ON events (batch) WHERE mode = 'bulk';

CREATE TABLE removed_raters (
    -- The keys of removed raters, which the log may still name, so no new rater takes one.
    key TEXT PRIMARY KEY
) STRICT;
""")


@MIGRATIONS(name="003_annotators")
def _annotators(db: Database) -> None:
    rebuild_table(
        db,
        "raters",
        """CREATE TABLE raters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    -- An unknown rater is nobody: it holds the nth vote of each post whose file names no rater.
    role TEXT NOT NULL CHECK (role IN ('reference', 'human', 'unknown', 'model')),
    key TEXT NOT NULL UNIQUE,  -- its first name, by which the log knows it after a rename
    provenance TEXT,  -- JSON: where a model's votes came from
    excluded INTEGER NOT NULL DEFAULT 0  -- its votes are kept, but count in no figure or rule
) STRICT""",
    )
    db.executescript("""
CREATE TABLE rater_changes (
    -- Each exclusion, inclusion and merge of raters, oldest first. Not merged between copies.
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('exclude', 'include', 'merge')),
    rater INTEGER NOT NULL,  -- it may have been removed since
    name TEXT NOT NULL,  -- as it was then
    votes INTEGER NOT NULL,
    why TEXT NOT NULL DEFAULT '',
    other TEXT,  -- who was joined into the rater
    differing INTEGER NOT NULL DEFAULT 0,  -- posts to which the two gave different labels
    kept TEXT,  -- whose votes count where both voted
    made_at TEXT NOT NULL  -- UTC
) STRICT;

CREATE TABLE set_aside_votes (
    -- Where two merged raters both voted on a post, the vote that no longer counts.
    change INTEGER NOT NULL REFERENCES rater_changes (id),
    post INTEGER NOT NULL REFERENCES posts (number),
    rater TEXT NOT NULL,
    label TEXT NOT NULL REFERENCES labels (name),
    spelling TEXT NOT NULL
) STRICT;

CREATE TABLE guideline_versions (
    -- Each wording that the definitions and guidelines have had, here or in a merged copy.
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,  -- a hash of the wording, which a decision's basis names
    definitions TEXT NOT NULL,  -- JSON, by label
    markdown TEXT NOT NULL,
    kept_at TEXT NOT NULL  -- UTC
) STRICT;

-- Whether a current decision was made under other guidelines than the present ones.
ALTER TABLE outcomes ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0;
""")


@MIGRATIONS(name="004_reasons_and_columns")
def _reasons_and_columns(db: Database) -> None:
    db.executescript("""
-- An annotator's comment on a vote, or a model's explanation of it.
ALTER TABLE votes ADD COLUMN reason TEXT;
ALTER TABLE set_aside_votes ADD COLUMN reason TEXT;

CREATE TABLE post_columns (
    -- Derived from posts: each key of `extra`, so that listing them reads few posts.
    name TEXT PRIMARY KEY,
    first_post INTEGER NOT NULL REFERENCES posts (number)
) STRICT;
INSERT INTO post_columns SELECT key, min(number) FROM posts, json_each(extra) GROUP BY key;
""")


@MIGRATIONS(name="005_excluded_posts_and_tags")
def _excluded_posts_and_tags(db: Database) -> None:
    rebuild_table(
        db,
        "events",
        """CREATE TABLE events (
    -- The decision log. Nothing depends on its row order or on created_at.
    uuid TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN (
        'decision', 'exclude', 'include', 'tag', 'untag', 'note', 'flag', 'unflag', 'undo', 'redo'
    )),
    batch TEXT NOT NULL,  -- shared by the events of one action
    adjudicator TEXT NOT NULL,
    created_at TEXT NOT NULL,  -- UTC
    post INTEGER REFERENCES posts (number),
    label TEXT REFERENCES labels (name),
    mode TEXT,  -- open, blind, revised, copied, bulk, tie-break or imported
    note TEXT NOT NULL,
    supersedes TEXT NOT NULL,  -- JSON: a list of event UUIDs
    basis TEXT,  -- JSON: the text's hash, the votes and what else was in view
    target TEXT,  -- an undo names a batch, and a redo names an undo
    tag TEXT,
    why TEXT,  -- the reason for an exclusion
    CHECK ((kind = 'decision') = (label IS NOT NULL)),
    CHECK ((kind IN ('decision', 'exclude')) = (mode IS NOT NULL)),
    CHECK ((kind IN ('tag', 'untag')) = (tag IS NOT NULL)),
    CHECK ((kind IN ('undo', 'redo')) = (target IS NOT NULL AND post IS NULL))
) STRICT""",
    )
    rebuild_table(
        db,
        "outcomes",
        """CREATE TABLE outcomes (
    -- Derived from events: where each post that has any now stands.
    post INTEGER PRIMARY KEY REFERENCES posts (number),
    label TEXT REFERENCES labels (name),  -- null unless the current decisions agree on one
    -- Null if the post is undecided.
    source TEXT CHECK (source IN ('adjudicated', 'bulk', 'conflict', 'excluded')),
    stale INTEGER NOT NULL,
    flagged INTEGER NOT NULL,
    answered INTEGER NOT NULL,  -- given a label in a way that the audit can use
    blind INTEGER NOT NULL,
    revision INTEGER NOT NULL,  -- log_revision when the row was last written
    outdated INTEGER NOT NULL DEFAULT 0  -- decided under other guidelines than the present ones
) STRICT""",
    )
    db.execute("CREATE INDEX events_by_tag ON events (tag) WHERE kind = 'tag'")


@MIGRATIONS(name="006_non_votes")
def _non_votes(db: Database) -> None:
    db.executescript("""
CREATE TABLE non_votes (
    -- Where a language model was asked about a post and gave no vote.
    post INTEGER NOT NULL REFERENCES posts (number),
    rater INTEGER NOT NULL REFERENCES raters (id),
    kind TEXT NOT NULL CHECK (kind IN ('refused', 'unreadable')),
    answer TEXT NOT NULL,  -- what came in place of a label, shortened
    PRIMARY KEY (post, rater)
) STRICT, WITHOUT ROWID;
""")


_QUESTION = "question INTEGER NOT NULL DEFAULT 1 REFERENCES questions (id)"
_BY_QUESTION = {
    "labels": f"""(
    {_QUESTION},
    position INTEGER NOT NULL,  -- from 0, in the scheme's order
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (question, position),
    UNIQUE (question, name)
) STRICT, WITHOUT ROWID""",
    "aliases": f"""(
    {_QUESTION},
    alias TEXT NOT NULL,  -- another spelling, in lower case
    label TEXT NOT NULL,
    UNIQUE (question, alias)
) STRICT""",
    "votes": f"""(
    {_QUESTION},
    post INTEGER NOT NULL REFERENCES posts (number),
    rater INTEGER NOT NULL REFERENCES raters (id),
    label TEXT NOT NULL,  -- for a set, its labels as a;b, or []
    spelling TEXT NOT NULL,  -- as in the source
    probabilities TEXT,  -- JSON: a list in the scheme's order
    source INTEGER REFERENCES sources (id),  -- null for a vote that infer made
    line INTEGER,
    reason TEXT,  -- an annotator's comment, or a model's explanation
    PRIMARY KEY (question, post, rater)
) STRICT, WITHOUT ROWID""",
    "non_votes": f"""(
    -- Where a language model was asked about a post and gave no vote.
    {_QUESTION},
    post INTEGER NOT NULL REFERENCES posts (number),
    rater INTEGER NOT NULL REFERENCES raters (id),
    kind TEXT NOT NULL CHECK (kind IN ('refused', 'unreadable')),
    answer TEXT NOT NULL,  -- what came in place of a label, shortened
    PRIMARY KEY (question, post, rater)
) STRICT, WITHOUT ROWID""",
    "heads": f"""(
    -- The linear head that gives an encoder's votes, kept so that later posts get the same one.
    {_QUESTION},
    rater INTEGER NOT NULL REFERENCES raters (id),
    weights BLOB NOT NULL,
    PRIMARY KEY (question, rater)
) STRICT, WITHOUT ROWID""",
    "set_aside_votes": f"""(
    -- Where two merged raters both voted on a post, the vote that no longer counts.
    {_QUESTION},
    change INTEGER NOT NULL REFERENCES rater_changes (id),
    post INTEGER NOT NULL REFERENCES posts (number),
    rater TEXT NOT NULL,
    label TEXT NOT NULL,
    spelling TEXT NOT NULL,
    reason TEXT
) STRICT""",
    "guideline_versions": f"""(
    -- Each wording that the definitions and guidelines have had, here or in a merged copy.
    id INTEGER PRIMARY KEY,
    {_QUESTION},
    key TEXT NOT NULL,  -- a hash of the wording, which a decision's basis names
    definitions TEXT NOT NULL,  -- JSON, by label
    markdown TEXT NOT NULL,
    kept_at TEXT NOT NULL,  -- UTC
    UNIQUE (question, key)
) STRICT""",
    "places": f"""(
    -- Where each adjudicator left each review screen. Not merged.
    {_QUESTION},
    adjudicator TEXT NOT NULL,
    screen TEXT NOT NULL,
    post INTEGER REFERENCES posts (number),
    filters TEXT NOT NULL,  -- JSON
    PRIMARY KEY (question, adjudicator, screen)
) STRICT""",
    "patterns": f"""(
    -- Derived from votes: each combination that a post has had.
    {_QUESTION},
    id INTEGER NOT NULL,  -- from 0 with no gaps
    -- "1:0 2:1" means rater 1 voted label 0, and rater 2 label 1. A set has a bit for each label.
    votes TEXT NOT NULL,
    PRIMARY KEY (question, id),
    UNIQUE (question, votes)
) STRICT, WITHOUT ROWID""",
    "post_index": f"""(
    -- Derived from posts and votes: what the queue and the statistics load. Each question has a
    -- row for every post.
    {_QUESTION},
    post INTEGER NOT NULL REFERENCES posts (number),
    split INTEGER NOT NULL REFERENCES splits (id),
    pattern INTEGER NOT NULL,  -- an id in patterns
    score INTEGER NOT NULL,  -- the queue's default order, lowest first
    lot INTEGER NOT NULL,  -- a hash of split and id, for shards and the random order
    PRIMARY KEY (question, post)
) STRICT, WITHOUT ROWID""",
    "outcomes": f"""(
    -- Derived from events: where each post that has any now stands, whatever a follow-up's parent
    -- says.
    {_QUESTION},
    post INTEGER NOT NULL REFERENCES posts (number),
    label TEXT,  -- null unless the current decisions agree on one
    -- Null if the post is undecided.
    source TEXT CHECK (source IN ('adjudicated', 'bulk', 'conflict', 'excluded')),
    stale INTEGER NOT NULL,
    flagged INTEGER NOT NULL,
    answered INTEGER NOT NULL,  -- given a label in a way that the audit can use
    blind INTEGER NOT NULL,
    revision INTEGER NOT NULL,  -- log_revision when the row was last written
    outdated INTEGER NOT NULL DEFAULT 0,  -- decided under other guidelines than the present ones
    PRIMARY KEY (question, post)
) STRICT, WITHOUT ROWID""",
    "events": """(
    -- The decision log. Nothing depends on its row order or on created_at.
    uuid TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN (
        'decision', 'exclude', 'include', 'tag', 'untag', 'note', 'flag', 'unflag', 'undo', 'redo'
    )),
    batch TEXT NOT NULL,  -- shared by the events of one action
    adjudicator TEXT NOT NULL,
    created_at TEXT NOT NULL,  -- UTC
    post INTEGER REFERENCES posts (number),
    label TEXT,
    mode TEXT,  -- open, blind, revised, copied, bulk, tie-break or imported
    note TEXT NOT NULL,
    supersedes TEXT NOT NULL,  -- JSON: a list of event UUIDs
    basis TEXT,  -- JSON: the text's hash, the votes and what else was in view
    target TEXT,  -- an undo names a batch, and a redo names an undo
    tag TEXT,
    why TEXT,  -- the reason for an exclusion
    question INTEGER REFERENCES questions (id),  -- a decision's; the rest belong to the post
    CHECK ((kind = 'decision') = (label IS NOT NULL)),
    CHECK ((kind = 'decision') = (question IS NOT NULL)),
    CHECK ((kind IN ('decision', 'exclude')) = (mode IS NOT NULL)),
    CHECK ((kind IN ('tag', 'untag')) = (tag IS NOT NULL)),
    CHECK ((kind IN ('undo', 'redo')) = (target IS NOT NULL AND post IS NULL))
) STRICT""",
    "raters": """(
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL UNIQUE,  -- its first name, by which the log knows it after a rename
    excluded INTEGER NOT NULL DEFAULT 0  -- its votes are kept, but count in no figure or rule
) STRICT""",
}


@MIGRATIONS(name="007_questions")
def _questions(db: Database) -> None:
    db.executescript("""
CREATE TABLE questions (
    id INTEGER PRIMARY KEY,  -- in the order of asking, so a parent's is below its follow-ups'
    key TEXT NOT NULL UNIQUE,  -- what copies know it by: its first name, or '' for label
    name TEXT UNIQUE,  -- null once it is removed, as the log may still hold its decisions
    multi INTEGER NOT NULL DEFAULT 0,  -- whether an answer is a set of labels
    parent INTEGER REFERENCES questions (id),
    opened_by TEXT  -- JSON: the parent's labels after which it applies
) STRICT;
INSERT INTO questions (id, key, name) VALUES (1, '', 'label');

CREATE TABLE roles (
    -- The raters of each question, in order of arrival.
    arrival INTEGER PRIMARY KEY,
    question INTEGER NOT NULL REFERENCES questions (id),
    rater INTEGER NOT NULL REFERENCES raters (id),
    -- An unknown rater is nobody: it holds the nth vote of each post whose file names no rater.
    role TEXT NOT NULL CHECK (role IN ('reference', 'human', 'unknown', 'model')),
    provenance TEXT,  -- JSON: where a model's votes came from
    UNIQUE (rater, question)
) STRICT;
INSERT INTO roles SELECT id, 1, id, role, provenance FROM raters;
DROP INDEX one_reference;
CREATE UNIQUE INDEX one_reference ON roles (question) WHERE role = 'reference';

ALTER TABLE events ADD COLUMN question INTEGER AS (iif(kind = 'decision', 1, NULL));
DROP VIEW named_votes;
DROP INDEX outcomes_by_revision;
""")
    for name, definition in _BY_QUESTION.items():
        rebuild_table(db, name, f"CREATE TABLE {name} {definition}")
    db.executescript("""
CREATE INDEX outcomes_by_revision ON outcomes (question, revision);

CREATE VIEW question_votes AS
SELECT questions.name AS question, posts.split, posts.id, raters.name AS rater, roles.role,
    votes.label, votes.spelling, votes.probabilities
FROM questions JOIN votes ON votes.question = questions.id JOIN posts ON posts.number = votes.post
JOIN raters ON raters.id = votes.rater
JOIN roles ON roles.rater = votes.rater AND roles.question = votes.question;

CREATE VIEW named_votes AS
SELECT split, id, rater, role, label, spelling, probabilities FROM question_votes
WHERE question = (SELECT name FROM questions WHERE name NOT NULL ORDER BY id LIMIT 1);
""")


_VOTE_COLUMNS = (
    "round INTEGER NOT NULL DEFAULT 0",
    "guidelines TEXT /* the key of the version that it was cast under, if that is known */",
    "extra TEXT /* JSON: its own columns */",
    "annotated INTEGER NOT NULL DEFAULT 0 /* derived from a vote event */",
)


@MIGRATIONS(name="008_rounds_assignments_and_splits")
def _rounds_assignments_and_splits(db: Database) -> None:
    for column in _VOTE_COLUMNS:
        db.execute(f"ALTER TABLE votes ADD COLUMN {column}")
    rebuild_table(
        db,
        "events",
        """CREATE TABLE events (
    -- The log of decisions, and of votes cast in the terminal. Nothing depends on its row order or
    -- on created_at.
    uuid TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN (
        'decision', 'exclude', 'include', 'tag', 'untag', 'note', 'flag', 'unflag', 'undo', 'redo',
        'vote'
    )),
    batch TEXT NOT NULL,  -- shared by the events of one action
    adjudicator TEXT NOT NULL,
    created_at TEXT NOT NULL,  -- UTC
    post INTEGER REFERENCES posts (number),
    label TEXT,
    mode TEXT,  -- open, blind, revised, copied, bulk, tie-break or imported
    note TEXT NOT NULL,
    supersedes TEXT NOT NULL,  -- JSON: a list of event UUIDs
    basis TEXT,  -- JSON: the text's hash, what else was in view, and a vote's rater and round
    target TEXT,  -- an undo names a batch, and a redo names an undo
    tag TEXT,
    why TEXT,  -- the reason for an exclusion
    question INTEGER REFERENCES questions (id),  -- an answer's; the rest belong to the post
    CHECK ((kind IN ('decision', 'vote')) = (label IS NOT NULL)),
    CHECK ((kind IN ('decision', 'vote')) = (question IS NOT NULL)),
    CHECK ((kind IN ('decision', 'exclude')) = (mode IS NOT NULL)),
    CHECK ((kind IN ('tag', 'untag')) = (tag IS NOT NULL)),
    CHECK ((kind IN ('undo', 'redo')) = (target IS NOT NULL AND post IS NULL))
) STRICT""",
    )
    db.executescript("""
CREATE INDEX vote_events ON events (post) WHERE kind = 'vote';
ALTER TABLE undo_stack ADD COLUMN voter INTEGER NOT NULL DEFAULT 0 /* a rater's id, for votes */;
ALTER TABLE set_aside_votes ADD COLUMN round INTEGER NOT NULL DEFAULT 0;

CREATE TABLE rounds (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    position INTEGER NOT NULL  -- of a rater's votes on a post, that of the highest counts
) STRICT;
INSERT INTO rounds VALUES (0, '', 0);

CREATE TABLE earlier_votes (
    -- The votes that no longer count, as their rater voted again in a later round. See votes.
    question INTEGER NOT NULL REFERENCES questions (id),
    post INTEGER NOT NULL REFERENCES posts (number),
    rater INTEGER NOT NULL REFERENCES raters (id),
    label TEXT NOT NULL,
    spelling TEXT NOT NULL,
    probabilities TEXT,
    source INTEGER REFERENCES sources (id),
    line INTEGER,
    reason TEXT,
    round INTEGER NOT NULL REFERENCES rounds (id),
    guidelines TEXT,
    extra TEXT,
    annotated INTEGER NOT NULL,
    PRIMARY KEY (question, post, rater, round)
) STRICT, WITHOUT ROWID;
CREATE VIEW all_votes AS SELECT * FROM votes UNION ALL SELECT * FROM earlier_votes;

CREATE TABLE voters (
    -- Whose vote each vote event is in this copy. Not merged.
    uuid TEXT PRIMARY KEY REFERENCES events (uuid),
    rater INTEGER REFERENCES raters (id),  -- null once the vote was removed or set aside
    round INTEGER NOT NULL REFERENCES rounds (id)
) STRICT, WITHOUT ROWID;

CREATE TABLE rater_columns (
    -- What is known of each annotator, such as their country.
    rater INTEGER NOT NULL REFERENCES raters (id),
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (rater, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE assignments (
    -- The posts that each person was given. Not merged.
    rater INTEGER NOT NULL REFERENCES raters (id),
    round INTEGER NOT NULL REFERENCES rounds (id),
    post INTEGER NOT NULL REFERENCES posts (number),
    PRIMARY KEY (rater, round, post)
) STRICT, WITHOUT ROWID;

CREATE TABLE draws (
    -- The runs of assign. Not merged.
    id INTEGER PRIMARY KEY,
    round INTEGER NOT NULL REFERENCES rounds (id),
    keywords TEXT NOT NULL,  -- JSON: its options, with how many people it wanted for each post
    people TEXT NOT NULL,  -- JSON: the ids of those who were named, who may have left since
    UNIQUE (round, keywords, people)
) STRICT;

CREATE TABLE drawn (
    -- Each round's posts, even if all who had one have left, with the last run that chose them.
    round INTEGER NOT NULL REFERENCES rounds (id),
    post INTEGER NOT NULL REFERENCES posts (number),
    draw INTEGER NOT NULL REFERENCES draws (id),
    PRIMARY KEY (round, post)
) STRICT, WITHOUT ROWID;

CREATE TABLE handed_files (
    -- The sheets and copies that assign wrote, so that running it again adds only what is lacking.
    path TEXT NOT NULL UNIQUE,
    rater INTEGER NOT NULL REFERENCES raters (id),
    round INTEGER NOT NULL REFERENCES rounds (id),
    contents TEXT NOT NULL,  -- a hash of its questions, guidelines and shown columns
    posts BLOB NOT NULL  -- the gaps between their numbers, as compressed 64-bit integers
) STRICT;

CREATE TABLE sheets (
    -- Each sheet that was handed out.
    key TEXT PRIMARY KEY,
    rater INTEGER NOT NULL REFERENCES raters (id),
    round INTEGER NOT NULL REFERENCES rounds (id),
    guidelines TEXT NOT NULL,  -- JSON: the key of the version that it shows, by the question's id
    name TEXT NOT NULL,  -- the rater's, when it was handed out
    headers TEXT NOT NULL,  -- JSON: its columns, each with its question's id or null
    overruled INTEGER NOT NULL DEFAULT 0  -- its rater was merged, and the other's votes were kept
) STRICT;

CREATE TABLE former_names (
    -- Each split and id that `split` has taken from a post. No other post ever gets that pair.
    id TEXT NOT NULL,
    split TEXT NOT NULL,
    post INTEGER NOT NULL REFERENCES posts (number),
    is_first INTEGER NOT NULL,  -- whether the post came with it
    PRIMARY KEY (id, split)
) STRICT, WITHOUT ROWID;
CREATE INDEX former_names_by_post ON former_names (post, is_first);

CREATE TABLE splittings (
    -- Each run of `split` that moved posts. Not merged between copies.
    number INTEGER PRIMARY KEY,  -- from 1 with no gaps
    request TEXT NOT NULL,  -- JSON: the shares, seed and groups
    placed_all INTEGER NOT NULL,  -- if so, nothing is left of the earlier ones
    posts INTEGER NOT NULL,  -- that the project then had
    names_before TEXT NOT NULL,  -- JSON: the splits until then
    splits_before BLOB NOT NULL  -- each post's place among those, as 32 bits, under zlib
) STRICT;
""")


@MIGRATIONS(name="009_model_rule")
def _model_rule(db: Database) -> None:
    db.executescript("""
CREATE TABLE model_rules (
    -- The model whose most confident labels are final, by `rule model`. Not merged.
    question INTEGER PRIMARY KEY REFERENCES questions (id),
    rater INTEGER NOT NULL REFERENCES raters (id),
    details TEXT NOT NULL  -- JSON: the bound, the threshold, and which posts it was tried on
) STRICT;

CREATE TABLE model_labels (
    -- Its votes when that rule was set. Each is final while no person votes on or decides its post.
    question INTEGER NOT NULL REFERENCES questions (id),
    post INTEGER NOT NULL REFERENCES posts (number),
    label TEXT NOT NULL,
    PRIMARY KEY (question, post)
) STRICT, WITHOUT ROWID;
""")


with Database(memory=True, execute_plugins=False) as _empty:
    FORMAT = len(MIGRATIONS.pending(_empty))
