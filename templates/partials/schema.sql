-- The store, on SQLite and on PostgreSQL. Times are milliseconds since 1970, and money is
-- billionths of a dollar. No comment here may hold a semicolon, as statements are split at them.

-- One row. Tests move the store's clock through the offset.
CREATE TABLE meta (
    version BIGINT NOT NULL,
    clock_offset_ms BIGINT NOT NULL
);
INSERT INTO meta VALUES (2, 0);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    -- Counts up, and so orders the list of runs.
    number BIGINT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    origin TEXT NOT NULL,
    account TEXT NOT NULL,
    idempotency_key TEXT,
    -- JSON: the goal, and all else that is fixed when a run is accepted.
    terms TEXT NOT NULL,
    status TEXT NOT NULL,
    holder TEXT,
    lease_until BIGINT NOT NULL DEFAULT 0,
    cancel_requested BIGINT NOT NULL DEFAULT 0,
    last_seq BIGINT NOT NULL DEFAULT 0,
    -- Lets a holder that never heard of its commit tell whether it happened.
    last_append TEXT,
    -- Requests in flight count with their worst case.
    tokens_spent BIGINT NOT NULL DEFAULT 0,
    cost BIGINT DEFAULT 0,
    wall_ms BIGINT NOT NULL DEFAULT 0,
    ended_at BIGINT,
    outcome TEXT
);
CREATE UNIQUE INDEX runs_by_key ON runs (account, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_under_way ON runs (origin, number) WHERE status IN ('queued', 'running');

CREATE TABLE journal (
    run_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run_id, seq)
);

-- Calls that wait for a person, or whose verdict the run has not acted on yet.
CREATE TABLE approvals (
    run_id TEXT NOT NULL,
    call_id TEXT NOT NULL,
    verdict TEXT,
    PRIMARY KEY (run_id, call_id)
);

-- Requests that have not been settled. One whose holder is gone is charged in full.
CREATE TABLE reservations (
    id TEXT PRIMARY KEY,
    run_id TEXT NOT NULL,
    holder TEXT NOT NULL,
    day TEXT NOT NULL,
    account TEXT NOT NULL,
    cost BIGINT NOT NULL,
    is_charged BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX open_reservations ON reservations (day) WHERE is_charged = 0;

-- Running totals, which outlive their runs. The scope is day, month or account-day.
CREATE TABLE spending (
    scope TEXT NOT NULL,
    period TEXT NOT NULL,
    account TEXT NOT NULL,
    cost BIGINT NOT NULL,
    PRIMARY KEY (scope, period, account)
);
