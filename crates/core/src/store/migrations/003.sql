-- Reviews, limits and skills that pages address by identity.

-- Web forms that have been sent, so that a repeat gets the first answer. The answer is encrypted.
CREATE TABLE submissions (
    marker TEXT PRIMARY KEY,
    sent_at BIGINT NOT NULL,
    answer BYTEA
);
CREATE INDEX submissions_by_time ON submissions (sent_at);
CREATE INDEX answered_submissions ON submissions (sent_at) WHERE answer IS NOT NULL;

-- A disabled account keeps all that it has, and none of its credentials works.
ALTER TABLE members ADD COLUMN is_disabled BIGINT NOT NULL DEFAULT 0;
-- At least the bytes that count towards its quota. NULL until they have been measured.
ALTER TABLE accounts ADD COLUMN stored_at_most BIGINT;

-- API tokens that an administrator made for an account. A row outlives its token, so that the owner hears of it.
CREATE TABLE given_tokens (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    token_id TEXT NOT NULL,
    label TEXT NOT NULL,
    made_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    is_seen BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (account_id, token_id)
);

-- Set on a waiting exchange whose tool calls have paid for a review that had no room for it.
ALTER TABLE exchanges ADD COLUMN is_passed_over BIGINT NOT NULL DEFAULT 0;
-- PostgreSQL cannot index a long value, and a client could once give a model's name of any length.
UPDATE exchanges SET origin = '{"host":"api","provider":"","model":""}'
WHERE length(origin) > 600 AND account_id IN (SELECT account_id FROM members);
-- All that is needed to tell whether a review is due.
CREATE INDEX counted_exchanges ON exchanges (account_id, project_id, origin, claim_id, at, calls, sign)
WHERE turn IS NOT NULL AND is_passed_over = 0;

-- On a server, each skill's part of the search index. It is derived data: a missing part is made again.
CREATE TABLE index_parts (
    skill_id TEXT PRIMARY KEY REFERENCES skills ON DELETE CASCADE,
    generation BIGINT NOT NULL,
    part BYTEA NOT NULL
);

-- Upkeep looks at the learned skills after each use, and they may be few among thousands.
CREATE INDEX learned_skills ON skills (account_id, scope, project_id, name) WHERE owner = 'agent' AND state = 'active';
