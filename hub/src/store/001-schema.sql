-- Instants are seconds since 1970 in UTC. Days are numbers like 20250303.

CREATE TABLE state (
    -- Random, so that a mirror or index made from another store is recognised.
    lineage TEXT NOT NULL,
    -- The number of the latest change.
    seq INTEGER NOT NULL,
    -- The number and the hash of the record's last entry.
    record_length INTEGER NOT NULL,
    record_head TEXT NOT NULL
) STRICT;
INSERT INTO state VALUES (lower(hex(randomblob(8))), 0, 0, '');

CREATE TABLE sources (
    key INTEGER PRIMARY KEY,
    -- The owner's name for a standing source, or the path of an import.
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    standing INTEGER NOT NULL,
    -- For a health export: the time of its latest sample, and whether it is only a piece of the whole.
    as_of INTEGER,
    is_piece INTEGER NOT NULL DEFAULT 0,
    last_success INTEGER,
    error TEXT
) STRICT;
CREATE INDEX sources_watched ON sources (name) WHERE standing OR error IS NOT NULL;

-- Where a collector stopped, in a form of its own. Some are large, and every answer reads `sources`.
CREATE TABLE cursors (
    source INTEGER PRIMARY KEY,
    cursor TEXT
) STRICT;

-- One mirror file each. A document with nothing in it tells the mirror to delete its path.
CREATE TABLE documents (
    key INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    -- Set for documents that are found by name: task lists and months of metrics.
    name TEXT,
    seq INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX documents_by_name ON documents (name) WHERE name IS NOT NULL;
CREATE INDEX documents_by_seq ON documents (seq);

CREATE TABLE signals (
    key INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    identity BLOB NOT NULL,
    seq INTEGER NOT NULL,
    kind TEXT NOT NULL,
    document INTEGER NOT NULL,
    removed INTEGER NOT NULL DEFAULT 0,
    -- Of the original bytes.
    format TEXT NOT NULL,
    size INTEGER NOT NULL,
    sha256 BLOB NOT NULL,
    -- Null for what never changes. It leaves out noise such as DTSTAMP, unlike sha256.
    version INTEGER,
    -- The rest is derived from the original, by this version of the parsers.
    derivation INTEGER NOT NULL,
    date INTEGER,
    utc_offset INTEGER,
    -- When an event series begins and is over. All time for an open task or a birthday; otherwise null.
    current_from INTEGER,
    current_until INTEGER,
    title TEXT NOT NULL,
    details TEXT NOT NULL
) STRICT;
CREATE INDEX signals_by_seq ON signals (seq);
CREATE INDEX signals_by_document ON signals (document, date, id);
CREATE INDEX signals_by_date ON signals (kind, date);
CREATE INDEX signals_by_derivation ON signals (derivation);
CREATE INDEX signals_current ON signals (kind, current_until, current_from)
    WHERE current_until IS NOT NULL;

-- Compressed with zstd. The body comes first, so reading it skips the attachments in the original.
-- A body that starts with the byte 1 has its small original as its dictionary.
CREATE TABLE contents (
    signal INTEGER PRIMARY KEY,
    body BLOB NOT NULL,
    original BLOB NOT NULL
) STRICT;

-- Compressed with zstd. Null while a mail's documents are waiting to be read.
CREATE TABLE attachment_texts (
    signal INTEGER PRIMARY KEY,
    text BLOB
) STRICT;
CREATE INDEX attachment_texts_unread ON attachment_texts (signal) WHERE text IS NULL;

CREATE TABLE places (
    source INTEGER NOT NULL,
    -- The signal's name in its source: a file name, a UID.
    locator TEXT NOT NULL,
    signal INTEGER NOT NULL,
    -- The version last seen here, so that an old copy does not undo a newer one.
    version INTEGER,
    -- One a line.
    labels TEXT NOT NULL,
    gone INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (source, locator)
) STRICT, WITHOUT ROWID;
CREATE INDEX places_by_signal ON places (signal);

-- Which mail first used a Message-ID: as its own (with its topic) or as a reference (topic 0).
CREATE TABLE thread_links (
    message_id INTEGER NOT NULL,
    topic INTEGER NOT NULL,
    signal INTEGER NOT NULL,
    PRIMARY KEY (message_id, topic)
) STRICT, WITHOUT ROWID;

CREATE TABLE metrics (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    unit TEXT,
    -- The unit the owner last gave, which a bare number is taken to be in.
    given_unit TEXT,
    combine TEXT NOT NULL
) STRICT;

-- One source's samples of one day.
CREATE TABLE samples (
    metric INTEGER NOT NULL,
    day INTEGER NOT NULL,
    source INTEGER NOT NULL,
    -- Set once its source no longer holds the day.
    gone INTEGER NOT NULL,
    count INTEGER NOT NULL,
    -- Compressed with zstd: `count` times, each in seconds after the one before and the first after
    -- the owner's midnight (i32), then `count` values (f64), all little-endian.
    readings BLOB NOT NULL,
    UNIQUE (metric, day, source)
) STRICT;
CREATE INDEX samples_by_source ON samples (source);

-- Each day's one value, so that reading a year never depends on how many samples it has.
CREATE TABLE metric_days (
    metric INTEGER NOT NULL,
    day INTEGER NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (metric, day)
) STRICT, WITHOUT ROWID;

-- The mail that attention looks at: what was news when it arrived, until nothing in it is open.
CREATE TABLE watched (
    signal INTEGER PRIMARY KEY,
    arrived INTEGER NOT NULL,
    -- It came with an import or a first sync, so the owner may have dealt with it long before.
    is_backlog INTEGER NOT NULL
) STRICT;

-- Who has ever written to whom, as hashes of their addresses. Only people's mail counts.
CREATE TABLE correspondence (
    sender INTEGER NOT NULL,
    recipient INTEGER NOT NULL,
    PRIMARY KEY (sender, recipient)
) STRICT, WITHOUT ROWID;

-- The senders of the mail in Sent folders.
CREATE TABLE own_addresses (address TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE decisions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    -- done, snooze or mute.
    action TEXT NOT NULL,
    -- Of a thread, its newest mail at the time.
    signal INTEGER NOT NULL,
    -- item, sender or list.
    scope TEXT NOT NULL,
    -- The sender's address, the list's id, or which occurrence of a task or event is meant.
    subject TEXT NOT NULL,
    until INTEGER,
    is_reminder INTEGER NOT NULL
) STRICT;
CREATE INDEX decisions_by_signal ON decisions (signal);
CREATE INDEX decisions_by_subject ON decisions (subject);

-- A model's opinions, by the SHA-256 of what it was shown.
CREATE TABLE opinions (
    digest BLOB PRIMARY KEY,
    -- JSON.
    opinion TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- How often a model was shown something and gave no usable answer.
CREATE TABLE model_failures (
    digest BLOB NOT NULL,
    model TEXT NOT NULL,
    times INTEGER NOT NULL,
    PRIMARY KEY (digest, model)
) STRICT, WITHOUT ROWID;

-- A row is written before its call, with the most that the call could cost.
CREATE TABLE model_calls (
    key INTEGER PRIMARY KEY,
    day INTEGER NOT NULL,
    job TEXT NOT NULL,
    backend TEXT NOT NULL,
    model TEXT NOT NULL,
    -- Whether it counts against the budget. A model on the owner's own machine does not.
    is_metered INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    -- Null if the price is not known.
    dollars REAL,
    failed INTEGER NOT NULL
) STRICT;
CREATE INDEX model_calls_by_day ON model_calls (day);

CREATE TABLE report_versions (
    slug TEXT PRIMARY KEY,
    digest BLOB NOT NULL,
    version INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Each day's morning briefing, as Markdown.
CREATE TABLE past_briefings (
    day INTEGER PRIMARY KEY,
    markdown TEXT NOT NULL
) STRICT;

-- Each form that was taken in. Its row commits with its effect, so none has two.
CREATE TABLE submissions (
    id TEXT PRIMARY KEY,
    received INTEGER NOT NULL,
    -- Tells a double tap on a page that gives no ids.
    digest INTEGER NOT NULL,
    -- Set while it is set aside: why it could not be applied, and all of it.
    error TEXT,
    body TEXT,
    -- Of one that failed its signature: the worker's id, time and signature, as JSON.
    proof TEXT
) STRICT;
CREATE INDEX submissions_by_digest ON submissions (digest, received);
CREATE INDEX submissions_set_aside ON submissions (received) WHERE error IS NOT NULL;

-- The latest changes to what the owner has captured, for `undo`.
CREATE TABLE edits (
    key INTEGER PRIMARY KEY,
    signal INTEGER NOT NULL,
    -- Its original before the change. Null if the change made it.
    before BLOB,
    after_decision INTEGER NOT NULL
) STRICT;

CREATE TABLE bookings (
    signal INTEGER PRIMARY KEY,
    last_day INTEGER,
    -- A JSON list. It is empty where a model has found none.
    bookings TEXT NOT NULL
) STRICT;

-- A hash is the SHA-256 of the previous hash and the other columns, each after its length.
CREATE TABLE record (
    number INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,
    hash TEXT NOT NULL
) STRICT;

-- What verbs have declared to cost.
CREATE TABLE charges (day INTEGER NOT NULL, verb TEXT NOT NULL, dollars REAL NOT NULL) STRICT;
CREATE INDEX charges_by_day ON charges (day);

-- A hash for each thing that the owner has erased, which is never stored again.
CREATE TABLE forgotten (mark BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;
