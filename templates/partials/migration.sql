-- On SQLite, the only database of version 1. No comment here may hold a semicolon.

-- The old events, each with its place in its run.
CREATE TEMP TABLE old_trace AS
SELECT run_id, ROW_NUMBER() OVER (PARTITION BY run_id ORDER BY id) AS seq, {{ "line" if stack in ["rust", "python"] else "record AS line" }}
FROM old_events;
CREATE INDEX old_trace_by_run ON old_trace (run_id, seq);

-- The old runs, each with its outcome or what there was of one.
CREATE TEMP TABLE old_state AS
{%- if stack == "rust" %}
SELECT id, rowid AS number, goal, created_at AS created, COALESCE(outcome, json_object(
    'run_id', id, 'status', status, 'answer', '', 'error', NULL,
    'tokens_spent', tokens_spent, 'token_budget', token_budget, 'wall_ms', 0
{%- if "agent-team" in capabilities %},
    'dropped', json_array(), 'workers', json_array()
{%- endif %}
)) AS outcome
{%- elif stack == "python" %}
SELECT id, rowid AS number, goal, record AS outcome, COALESCE(
    -- No time was kept for a run, so the nearest event stands in.
    (SELECT json_extract(line, '$.ts') FROM old_trace WHERE run_id = old_runs.id AND seq = 1),
    (SELECT json_extract(line, '$.ts') FROM old_events ORDER BY id DESC LIMIT 1),
    CURRENT_TIMESTAMP
) AS created
{%- else %}
SELECT id, rowid AS number, goal, created_at AS created, state AS outcome
{%- endif %}
FROM old_runs;

-- Their callers were told that a crash fails them, and their writes were not recorded.
UPDATE old_state
SET outcome = json_set(outcome, '$.status', 'failed', '$.error', 'the service stopped before the run ended')
WHERE json_extract(outcome, '$.status') IN ('queued', 'running');

-- The fields that version 2 has added, with nothing in them.
UPDATE old_state SET outcome = json_insert(
    outcome, '$.result', NULL, '$.cost_usd', NULL, '$.pending', json_array(), '$.denied', json_array()
);
UPDATE old_state SET outcome = json_replace(outcome, '$.workers', json((
    SELECT json_group_array(json_insert(
        value, '$.cost_usd', NULL, '$.usage.cache_read_tokens', 0, '$.usage.cache_write_tokens', 0
    ))
    FROM json_each(outcome, '$.workers')
)));
UPDATE old_trace SET line = CASE json_extract(line, '$.event')
    WHEN 'turn' THEN json_insert(
        line, '$.reservation', '', '$.model', '', '$.cost_usd', NULL,
        -- Zero, or null like the other counts of a turn whose cost is unknown.
        '$.cache_read_tokens', 0 * json_extract(line, '$.input_tokens'),
        '$.cache_write_tokens', 0 * json_extract(line, '$.input_tokens')
    )
    WHEN 'tool_call' THEN json_insert(
        line, '$.call_id', '', '$.output', json_object('text', '', 'sources', NULL)
    )
    WHEN 'sandbox' THEN json_insert(line, '$.call_id', '', '$.arguments', json_object())
    ELSE line
END;

INSERT INTO runs (
    id, number, created_at, origin, account, terms, status, last_seq, tokens_spent, cost, wall_ms, outcome
)
SELECT id, number, strftime('%s', created) * 1000, 'service', '',
    json_object(
        'kind', CASE WHEN json_type(outcome, '$.workers') IS NULL THEN 'agent' ELSE 'team' END,
        'goal', goal, 'after', NULL, 'account', NULL, 'offline', json('false'), 'workspace', NULL,
        'budget', json_object(
            'tokens', json_extract(outcome, '$.token_budget'), 'usd', NULL,
            'setting', CASE WHEN json_type(outcome, '$.workers') IS NULL
                THEN 'AGENT_MAX_TOTAL_TOKENS' ELSE 'AGENTS_RUN_TOKEN_BUDGET' END
        ),
        'limits', json_object()
    ),
    json_extract(outcome, '$.status'),
    (SELECT COUNT(*) FROM old_trace WHERE run_id = old_state.id),
    json_extract(outcome, '$.tokens_spent'), NULL, json_extract(outcome, '$.wall_ms'), outcome
FROM old_state;
UPDATE runs SET ended_at = created_at + wall_ms;

-- The trace has no messages, so its jobs get names that no job goes on from.
INSERT INTO journal
SELECT run_id, seq, json_insert(
    line, '$.job', 'old-' || COALESCE(json_extract(line, '$.task_id'), json_extract(line, '$.role'))
)
FROM old_trace;

-- A request that was in flight is in a run's total and in no turn. It counts if the run is resumed.
CREATE TEMP TABLE old_losses AS
SELECT id, created_at, last_seq + 1 AS seq, tokens_spent - (
    SELECT COALESCE(SUM(json_extract(line, '$.charged')), 0) FROM old_trace WHERE run_id = runs.id
) AS tokens
FROM runs;
DELETE FROM old_losses WHERE tokens <= 0;
INSERT INTO journal
SELECT id, seq, json_object(
    'ts', strftime('%Y-%m-%dT%H:%M:%fZ', created_at / 1000, 'unixepoch'), 'run_id', id,
    'job', '', 'role', '', 'task_id', NULL, 'event', 'reserved', 'reservation', id, 'model', '',
    'reserved_input', tokens, 'reserved_output', 0, 'reserved_usd', NULL
)
FROM old_losses;
UPDATE runs SET last_seq = last_seq + 1 WHERE id IN (SELECT id FROM old_losses);

DROP TABLE old_losses;
DROP TABLE old_state;
DROP TABLE old_trace;
DROP TABLE old_events;
DROP TABLE old_runs;
-- The service of version 1 reads this, and then refuses the file.
PRAGMA user_version = 2;
