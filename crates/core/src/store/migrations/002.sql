-- Set once the user has linked this row's folder to another project.
ALTER TABLE projects ADD COLUMN linked_to TEXT;
-- Its repository's remotes, as a JSON list.
ALTER TABLE projects ADD COLUMN remotes TEXT NOT NULL DEFAULT '[]';
-- When it took the place of another project in its folder. Older transcripts there are that one's.
ALTER TABLE projects ADD COLUMN arrived_at BIGINT NOT NULL DEFAULT 0;

-- From which time on a transcript's evidence and its turns were kept; NULL if none were.
ALTER TABLE transcripts ADD COLUMN evidence_from BIGINT;
ALTER TABLE transcripts ADD COLUMN turns_from BIGINT;
ALTER TABLE transcripts ADD COLUMN is_transcript BIGINT NOT NULL DEFAULT 1;

-- A waiting exchange expires some time after this. Those from before format 2 count from its arrival.
ALTER TABLE exchanges ADD COLUMN queued_at BIGINT NOT NULL DEFAULT 0;

-- For a revision that was found in a skill's file, when the file was written.
ALTER TABLE revisions ADD COLUMN written_at BIGINT;
CREATE INDEX revisions_from_files ON revisions (written_at) WHERE written_at IS NOT NULL;

-- When some agent was at work on this machine, so that a file that changed then is not taken for the user's.
CREATE TABLE work_periods (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    started_at BIGINT NOT NULL,
    ended_at BIGINT NOT NULL,
    PRIMARY KEY (account_id, started_at)
);

-- A new skill that takes a deleted one's name goes on in its row. Its own evidence and uses start here.
ALTER TABLE skills ADD COLUMN first_generation BIGINT NOT NULL DEFAULT 1;
UPDATE skills SET first_generation = coalesce((
    SELECT max(later.generation) FROM revisions later
    JOIN revisions earlier ON earlier.skill_id = later.skill_id AND earlier.generation = later.generation - 1
    WHERE later.skill_id = skills.id AND later.action IN ('create', 'import')
        AND earlier.state = 'archived' AND later.state <> 'archived'
), 1) WHERE generation > 1;
CREATE INDEX revisions_by_proposal ON revisions (proposal_id) WHERE proposal_id IS NOT NULL;

-- What `sync` knows of each skill, as JSON. A row outlives its skill, and a personal one has no project.
CREATE TABLE sync_states (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (account_id, project_id, name)
);

-- What an administrator may read of a review: our own words, never a provider's or a conversation's.
ALTER TABLE log ADD COLUMN summary TEXT NOT NULL DEFAULT '';

-- This table only saves reading each transcript's first lines again, so it can start afresh.
DELETE FROM transcript_folders;
ALTER TABLE transcript_folders ADD COLUMN remote TEXT;
ALTER TABLE transcript_folders ADD COLUMN branch TEXT;

-- Where the worker's next reading of a transcript can start.
ALTER TABLE transcripts ADD COLUMN bookmark TEXT;
-- Set on the one run of a scripted prompt that is reviewed.
ALTER TABLE transcripts ADD COLUMN script_key TEXT;
CREATE INDEX transcripts_by_script ON transcripts (account_id, project_id, script_key) WHERE script_key IS NOT NULL;
CREATE INDEX transcripts_by_marker ON transcripts (account_id, marker);

-- The evidence from before a transcript's bookmark, so that a new turn need not rewrite it.
-- `transcripts.evidence` holds the rest.
CREATE TABLE settled_evidence (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    project_id TEXT NOT NULL,
    marker TEXT NOT NULL,
    position BIGINT NOT NULL,
    evidence TEXT NOT NULL,
    PRIMARY KEY (account_id, project_id, marker, position)
);

-- The skill was sent unasked, and the agent did not follow it.
ALTER TABLE uses ADD COLUMN was_ignored BIGINT NOT NULL DEFAULT 0;
-- For a revision that gave a skill another name, the name before.
ALTER TABLE revisions ADD COLUMN renamed_from TEXT;
