-- Instants are seconds since 1970 in UTC.

-- Small facts by name, such as "telegram cursor".
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- What the owner sent. A row stays without its content once it is handled, so that it cannot come twice.
CREATE TABLE inbox (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    content TEXT,
    tries INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX inbox_open ON inbox (key) WHERE content IS NOT NULL;

CREATE TABLE outbox (
    key INTEGER PRIMARY KEY,
    service TEXT NOT NULL,
    -- A message with a name that is here already takes the old one's place, by an edit if that was sent.
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    at INTEGER NOT NULL,
    -- After this it is of no use, and is not sent.
    expires INTEGER NOT NULL,
    -- Null once it is delivered.
    part TEXT,
    -- The service's id for it, which is what "delivered" means.
    remote TEXT,
    tries INTEGER NOT NULL DEFAULT 0,
    UNIQUE (service, name, number)
) STRICT;
CREATE INDEX outbox_open ON outbox (service, key) WHERE part IS NOT NULL;

-- What each button does. Its message carries only the id.
CREATE TABLE actions (
    id TEXT PRIMARY KEY,
    service TEXT NOT NULL,
    message TEXT NOT NULL,
    words TEXT NOT NULL,
    is_approval INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    -- The tap that used it up.
    tap TEXT
) STRICT, WITHOUT ROWID;

CREATE TABLE conversation (key INTEGER PRIMARY KEY, at INTEGER NOT NULL, said TEXT NOT NULL, answered TEXT NOT NULL) STRICT;
