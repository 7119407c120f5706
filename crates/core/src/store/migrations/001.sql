-- One text serves SQLite and PostgreSQL: keep to TEXT, BIGINT and BYTEA.

CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    created_at BIGINT NOT NULL,
    -- Rises with each change to its skills, so that a server can tell when its index is out of date.
    changes BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE projects (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    root TEXT NOT NULL,
    -- What the repository is known by after a move, and where it used to be; JSON lists.
    marks TEXT NOT NULL,
    former_roots TEXT NOT NULL,
    PRIMARY KEY (account_id, id)
);
CREATE INDEX projects_by_root ON projects (account_id, root);

-- A skill's current state, copied from its last revision so that listing reads one table.
CREATE TABLE skills (
    id TEXT PRIMARY KEY,
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    scope TEXT NOT NULL,
    project_id TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    problem TEXT,
    owner TEXT NOT NULL,
    state TEXT NOT NULL,
    generation BIGINT NOT NULL,
    digest TEXT NOT NULL,
    is_flat BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    touched_at BIGINT NOT NULL,
    -- Scripts, targets and paths that it names and that have been seen to exist; JSON.
    relies_on TEXT NOT NULL,
    -- What is on disk. A crash can leave it behind `generation`.
    published_generation BIGINT NOT NULL DEFAULT 0,
    published_stamp TEXT NOT NULL DEFAULT '',
    UNIQUE (account_id, scope, project_id, name)
);

CREATE INDEX unpublished_skills ON skills (account_id) WHERE published_generation <> generation;

CREATE TABLE revisions (
    skill_id TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
    generation BIGINT NOT NULL,
    scope TEXT NOT NULL,
    project_id TEXT NOT NULL,
    owner TEXT NOT NULL,
    state TEXT NOT NULL,
    action TEXT NOT NULL,
    actor TEXT NOT NULL,
    reason TEXT NOT NULL,
    proposal_id TEXT,
    -- The generation that this one brings back, for an undo or a revert.
    restores BIGINT,
    created_at BIGINT NOT NULL,
    is_flat BIGINT NOT NULL,
    -- A package's other files, by path, as JSON; their bytes are in `attachments`.
    attachments TEXT NOT NULL,
    file BYTEA NOT NULL,
    PRIMARY KEY (skill_id, generation)
);

CREATE TABLE attachments (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    digest TEXT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (account_id, digest)
);

CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    position BIGINT NOT NULL,
    content TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    decided_at BIGINT
);
CREATE INDEX proposals_by_project ON proposals (account_id, project_id, position);
CREATE UNIQUE INDEX one_open_proposal ON proposals (account_id, project_id, name) WHERE status = 'open';

-- Transcripts are known by a SHA-256 marker of their path.
CREATE TABLE transcript_folders (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    marker TEXT NOT NULL,
    folder TEXT NOT NULL,
    PRIMARY KEY (account_id, marker)
);

CREATE TABLE transcripts (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    marker TEXT NOT NULL,
    stamp TEXT NOT NULL,
    -- Last, so that SQLite reads the stamps without touching it. NULL for a file that is no transcript.
    evidence TEXT,
    PRIMARY KEY (account_id, project_id, marker)
);

-- Small named values of a project: counters and cursors.
CREATE TABLE notes (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (account_id, project_id, name)
);

CREATE TABLE log (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    position BIGINT NOT NULL,
    at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (account_id, project_id, position)
);

-- A review's hold on some exchanges.
CREATE TABLE claims (
    id TEXT PRIMARY KEY,
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    generation BIGINT NOT NULL DEFAULT 0,
    attempts BIGINT NOT NULL DEFAULT 0,
    lease_until BIGINT NOT NULL DEFAULT 0,
    parked_because TEXT,
    -- The job and its receipt, while someone outside this process works on it.
    job TEXT
);

CREATE TABLE exchanges (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    id TEXT NOT NULL,
    session TEXT NOT NULL,
    position BIGINT NOT NULL,
    at BIGINT NOT NULL,
    origin TEXT NOT NULL,
    -- Successful tool calls; NULL if it did not finish.
    calls BIGINT,
    sign TEXT,
    promise BIGINT NOT NULL,
    chars BIGINT NOT NULL,
    claim_id TEXT,
    -- The transcript's path and the guarded turn. Both are erased once it is reviewed.
    source TEXT NOT NULL,
    turn TEXT,
    -- On a server, the provider request that a `replay` review goes on from. Erased with the turn.
    replay TEXT,
    PRIMARY KEY (account_id, project_id, id)
);
CREATE INDEX waiting_exchanges ON exchanges (account_id, project_id) WHERE turn IS NOT NULL;
CREATE INDEX claimed_exchanges ON exchanges (claim_id) WHERE claim_id IS NOT NULL;

CREATE TABLE receipts (
    id TEXT PRIMARY KEY,
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    at BIGINT NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX receipts_by_time ON receipts (account_id, at);

-- What another tool had counted for a skill before it was imported.
CREATE TABLE imported_counts (
    skill_id TEXT PRIMARY KEY REFERENCES skills ON DELETE CASCADE,
    invocations BIGINT NOT NULL,
    successes BIGINT NOT NULL
);

CREATE TABLE uses (
    skill_id TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
    id TEXT NOT NULL,
    session TEXT NOT NULL,
    host TEXT NOT NULL,
    at BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    -- NULL if it counts for nothing.
    succeeded BIGINT,
    why TEXT NOT NULL,
    is_overruled BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (skill_id, id)
);

-- Completed sessions in which skills were on offer, by marker.
CREATE TABLE sessions (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    marker TEXT NOT NULL,
    host TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (account_id, project_id, marker)
);

-- The accounts of a server. The local user and the instance itself are not among them.
CREATE TABLE members (
    account_id TEXT PRIMARY KEY REFERENCES accounts ON DELETE CASCADE,
    name TEXT NOT NULL UNIQUE,
    is_admin BIGINT NOT NULL,
    learning BIGINT NOT NULL DEFAULT 0,
    -- A salted hash; NULL until an invitation is taken up.
    password TEXT
);

-- API tokens, browser sessions and invitations, by the SHA-256 of their secret.
CREATE TABLE credentials (
    digest TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX credentials_by_account ON credentials (account_id);

-- Recent tries at a password, by a marker of the name that was given.
CREATE TABLE sign_ins (
    marker TEXT PRIMARY KEY,
    attempts BIGINT NOT NULL,
    since BIGINT NOT NULL
);

-- Projects whose review is due, and the replica that works on each.
CREATE TABLE due_reviews (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    not_before BIGINT NOT NULL,
    holder TEXT NOT NULL DEFAULT '',
    held_until BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (account_id, project_id)
);
CREATE INDEX reviews_by_time ON log (at) WHERE kind = 'review';
