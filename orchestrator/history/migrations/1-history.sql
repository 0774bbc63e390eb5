-- Times are milliseconds since 1970, in UTC. A text that is part of a key is empty where it is unknown.

CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

CREATE TABLE machines (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    arch TEXT NOT NULL,
    processor TEXT NOT NULL,
    UNIQUE (name, arch, processor)
) STRICT;

-- The tracked branch of each engine's repository, parents first.
CREATE TABLE commits (
    engine TEXT NOT NULL,
    place INTEGER NOT NULL,
    id TEXT NOT NULL,
    date INTEGER NOT NULL,
    author TEXT NOT NULL,
    email TEXT NOT NULL,
    subject TEXT NOT NULL,
    -- It came in by a merge, and so lacks what the branch had gained meanwhile.
    is_side INTEGER NOT NULL,
    PRIMARY KEY (engine, place),
    UNIQUE (engine, id)
) STRICT;

-- What was measured, under the name that its results gave it.
CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    engine TEXT NOT NULL,
    name TEXT NOT NULL,
    date INTEGER,
    commit_id TEXT,
    -- Of the commit, or of the one that a release branched from.
    place INTEGER,
    -- Uncommitted changes, or a commit off the tracked branch.
    is_aside INTEGER NOT NULL,
    -- In the engine's order, which names of one commit share. NULL keeps it out of every series, and -1 is new.
    position INTEGER DEFAULT -1,
    UNIQUE (engine, name)
) STRICT;

-- A file. A resumed run keeps its identity, and has more trials.
CREATE TABLE uploads (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL UNIQUE,
    trials INTEGER NOT NULL,
    name TEXT NOT NULL,
    format TEXT NOT NULL,
    imported INTEGER NOT NULL,
    actor TEXT NOT NULL
) STRICT;

-- One engine's part of a file.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    upload INTEGER NOT NULL REFERENCES uploads,
    machine INTEGER NOT NULL REFERENCES machines,
    revision INTEGER NOT NULL REFERENCES revisions,
    flags TEXT NOT NULL,
    started INTEGER,
    points INTEGER NOT NULL
) STRICT;
CREATE INDEX runs_of_upload ON runs (upload);
CREATE INDEX runs_of_revision ON runs (revision);

-- JSON: [[series, [a value for each trial]], ...]
CREATE TABLE samples (run INTEGER PRIMARY KEY REFERENCES runs, body TEXT NOT NULL) STRICT;

-- JSON, as in a run file.
CREATE TABLE profiles (
    run INTEGER NOT NULL REFERENCES runs,
    benchmark TEXT NOT NULL,
    digest TEXT NOT NULL,
    phase TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, benchmark, phase)
) STRICT;
CREATE INDEX profiles_of_benchmark ON profiles (benchmark, digest, phase, run);

CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    machine INTEGER NOT NULL REFERENCES machines,
    engine TEXT NOT NULL,
    builder TEXT NOT NULL,
    flags TEXT NOT NULL,
    benchmark TEXT NOT NULL,
    -- It covers the workload and the method too.
    digest TEXT NOT NULL,
    phase TEXT NOT NULL,
    event TEXT NOT NULL,
    is_small INTEGER NOT NULL,
    higher_is_better INTEGER NOT NULL,
    -- Whether detection has yet to see it as it is.
    is_stale INTEGER NOT NULL DEFAULT 1,
    UNIQUE (benchmark, phase, event, engine, flags, machine, builder, digest)
) STRICT;

-- The median of a run's samples, laid out so that a series is read in one sweep.
CREATE TABLE points (
    series INTEGER NOT NULL,
    run INTEGER NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (series, run)
) STRICT, WITHOUT ROWID;

CREATE TABLE regressions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    engine TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'detected',
    title TEXT,
    assignee TEXT,
    merged_into INTEGER REFERENCES regressions,
    -- What its series show, and the state that it left by itself when they last showed something else.
    condition TEXT NOT NULL DEFAULT 'open',
    left_state TEXT,
    -- The range that most of its changes share, and the largest of them.
    good INTEGER REFERENCES revisions,
    bad INTEGER REFERENCES revisions,
    largest INTEGER REFERENCES changes,
    is_split_off INTEGER NOT NULL DEFAULT 0,
    created INTEGER NOT NULL
) STRICT;

CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    series INTEGER NOT NULL REFERENCES series,
    -- It most likely lies between the first two, and nearly surely between the second two.
    previous INTEGER NOT NULL REFERENCES revisions,
    revision INTEGER NOT NULL REFERENCES revisions,
    good INTEGER NOT NULL REFERENCES revisions,
    bad INTEGER NOT NULL REFERENCES revisions,
    before REAL NOT NULL,
    after REAL NOT NULL,
    is_worse INTEGER NOT NULL,
    is_recovered INTEGER NOT NULL,
    -- Detection no longer finds it. It is kept, so that decisions hold if it comes back.
    is_withdrawn INTEGER NOT NULL DEFAULT 0,
    regression INTEGER REFERENCES regressions
) STRICT;
CREATE INDEX changes_of_series ON changes (series);
CREATE INDEX changes_of_regression ON changes (regression);

CREATE TABLE links (
    regression INTEGER NOT NULL REFERENCES regressions,
    url TEXT NOT NULL,
    PRIMARY KEY (regression, url)
) STRICT;

-- The actor is NULL for what Etalon did by itself.
CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    regression INTEGER NOT NULL REFERENCES regressions,
    time INTEGER NOT NULL,
    actor TEXT,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX log_of_regression ON log (regression);
