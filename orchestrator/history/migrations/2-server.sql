-- The password is argon2's PHC string. Tokens and sessions are random, so their SHA-256 is enough.
CREATE TABLE accounts (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    password TEXT,
    created INTEGER NOT NULL
) STRICT;

CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL COLLATE NOCASE REFERENCES accounts ON DELETE CASCADE,
    label TEXT NOT NULL,
    sha256 TEXT NOT NULL UNIQUE,
    created INTEGER NOT NULL
) STRICT;

CREATE TABLE sessions (
    sha256 TEXT PRIMARY KEY,
    account TEXT NOT NULL COLLATE NOCASE REFERENCES accounts ON DELETE CASCADE,
    expires INTEGER NOT NULL
) STRICT;

-- A mail is done with when `due` is NULL.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    regression INTEGER NOT NULL REFERENCES regressions,
    recipient TEXT NOT NULL COLLATE NOCASE,
    message BLOB NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    due INTEGER,
    error TEXT,
    UNIQUE (regression, recipient)
) STRICT;

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository TEXT NOT NULL,
    pull_request INTEGER NOT NULL,
    commit_id TEXT NOT NULL,
    -- With spaces between them.
    targets TEXT NOT NULL,
    requester TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    attempts INTEGER NOT NULL DEFAULT 0,
    created INTEGER NOT NULL,
    finished INTEGER,
    -- Markdown.
    report TEXT,
    error TEXT
) STRICT;

-- The comments that asked for jobs, so that a delivery which is repeated asks for nothing.
CREATE TABLE requests (comment INTEGER PRIMARY KEY) STRICT;

-- Our comment on each pull request. It is up to date when `due` is NULL.
CREATE TABLE replies (
    repository TEXT NOT NULL,
    pull_request INTEGER NOT NULL,
    comment INTEGER,
    version INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    due INTEGER,
    error TEXT,
    PRIMARY KEY (repository, pull_request)
) STRICT;
