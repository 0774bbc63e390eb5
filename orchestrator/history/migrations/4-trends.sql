-- What a run was measured with, where its file says. `system` is the host's kernel and CPU count.
ALTER TABLE runs ADD COLUMN system TEXT;
ALTER TABLE runs ADD COLUMN image TEXT;
ALTER TABLE runs ADD COLUMN method TEXT;
ALTER TABLE runs ADD COLUMN reference TEXT;

-- Detection passes over a time that its run has as a ratio too.
ALTER TABLE points ADD COLUMN is_watched INTEGER NOT NULL DEFAULT 1;

-- The kind is part of a series' identity. Any but a measured one has a machine with no processor.
PRAGMA defer_foreign_keys = ON;
CREATE TABLE old_series AS SELECT * FROM series;
DROP TABLE series;

CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    machine INTEGER NOT NULL REFERENCES machines,
    engine TEXT NOT NULL,
    builder TEXT NOT NULL,
    flags TEXT NOT NULL,
    -- A geomean has its suite here.
    benchmark TEXT NOT NULL,
    -- It covers the workload and the method too.
    digest TEXT NOT NULL,
    phase TEXT NOT NULL,
    event TEXT NOT NULL,
    is_small INTEGER NOT NULL,
    higher_is_better INTEGER NOT NULL,
    -- Whether detection has yet to see it as it is.
    is_stale INTEGER NOT NULL DEFAULT 1,
    conditions TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- How much its commits scatter, as detection last found.
    deviation REAL,
    freedom INTEGER,
    UNIQUE (benchmark, phase, event, engine, flags, machine, conditions, builder, digest, is_small, kind)
) STRICT;

INSERT INTO series SELECT *, 'measured', NULL, NULL FROM old_series;
DROP TABLE old_series;
UPDATE series SET is_stale = 1;

-- Detection watches the failures that a commit of the engine could cause.
CREATE TABLE failures (
    run INTEGER NOT NULL REFERENCES runs,
    series INTEGER NOT NULL REFERENCES series,
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    is_watched INTEGER NOT NULL,
    PRIMARY KEY (series, run)
) STRICT;
CREATE INDEX failures_of_run ON failures (run);

-- Detection fills these two. A series is failing if its latest run is, and has been since a revision.
CREATE TABLE failing (
    series INTEGER PRIMARY KEY REFERENCES series,
    run INTEGER NOT NULL,
    since INTEGER NOT NULL REFERENCES revisions,
    has_passed INTEGER NOT NULL
) STRICT;

-- A geomean's latest level over that of a month before, or of its start if that is later.
CREATE TABLE trends (
    series INTEGER PRIMARY KEY REFERENCES series,
    benchmarks INTEGER NOT NULL,
    ratio REAL NOT NULL,
    -- Whether that stands out from the noise.
    is_change INTEGER NOT NULL,
    since INTEGER NOT NULL REFERENCES revisions,
    latest INTEGER NOT NULL REFERENCES revisions
) STRICT;

-- A cause is what changed besides the engine: the host, the image or the method.
ALTER TABLE changes ADD COLUMN kind TEXT NOT NULL DEFAULT 'step';
ALTER TABLE changes ADD COLUMN cause TEXT;

-- The scope stands in for a title. The weight grows with a regression's size and breadth.
ALTER TABLE regressions ADD COLUMN scope TEXT NOT NULL DEFAULT '';
ALTER TABLE regressions ADD COLUMN weight REAL NOT NULL DEFAULT 0;
UPDATE regressions SET scope = coalesce(
    (SELECT concat(phase, ' of ', benchmark) FROM changes c JOIN series s ON s.id = series WHERE c.id = largest), '');

-- Revisions with what their repositories say of them.
CREATE VIEW described AS
SELECT r.id, r.engine, r.name, r.position, r.place, coalesce(c.date, r.date) AS date, c.author, c.subject,
       (SELECT value FROM marks WHERE name = 'commit pages ' || r.engine) || r.commit_id AS url
FROM revisions r LEFT JOIN commits c ON (c.engine, c.id) = (r.engine, r.commit_id);
