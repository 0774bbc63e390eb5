-- The unusual conditions under which a run was measured, as in `sequential,unpinned`. They are NULL
-- for a run that was stored before they were kept, which is taken to have had the usual ones.
ALTER TABLE runs ADD COLUMN conditions TEXT;

-- They are part of a series' identity, and SQLite changes a constraint only by making the table anew.
PRAGMA defer_foreign_keys = ON;
CREATE TABLE old_series AS SELECT * FROM series;
DROP TABLE series;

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
    conditions TEXT NOT NULL,
    UNIQUE (benchmark, phase, event, engine, flags, machine, conditions, builder, digest)
) STRICT;

INSERT INTO series SELECT *, '' FROM old_series;
DROP TABLE old_series;
