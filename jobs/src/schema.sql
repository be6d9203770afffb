-- Instants are seconds since 1970 in UTC.

-- Each job that a daemon has seen on its schedule.
CREATE TABLE jobs (name TEXT PRIMARY KEY, known INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE runs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    job TEXT NOT NULL,
    started INTEGER NOT NULL,
    -- Null while it runs.
    seconds REAL,
    error TEXT,
    -- The end of what it printed.
    log TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX runs_by_job ON runs (job, key);

CREATE TABLE problems (
    name TEXT PRIMARY KEY,
    says TEXT NOT NULL,
    since INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    alerted INTEGER,
    reminded INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

-- When a daemon last looked at the clock.
CREATE TABLE pulse (only INTEGER PRIMARY KEY, at INTEGER NOT NULL) STRICT;

CREATE TABLE work (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    is_active INTEGER NOT NULL,
    -- By the system's clock.
    changed INTEGER NOT NULL,
    -- JSON.
    work TEXT NOT NULL
) STRICT;
CREATE INDEX work_active ON work (number) WHERE is_active;
