-- The approved recipe of a project's environment.
ALTER TABLE projects ADD COLUMN recipe TEXT;
-- Digests of the proposals that its owner has seen.
ALTER TABLE projects ADD COLUMN seen_proposals TEXT NOT NULL DEFAULT '[]';
-- Why submodules or Git LFS files are missing.
ALTER TABLE projects ADD COLUMN incomplete TEXT;

ALTER TABLE chats ADD COLUMN time_zone TEXT;

-- The latest set-up of each folder.
CREATE TABLE environment_runs (
    project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- Empty for the project's own folder.
    worktree TEXT NOT NULL,
    bot_id TEXT NOT NULL,
    run TEXT NOT NULL,
    -- Of the recipe and the files that it reads. Empty while it runs.
    fingerprint TEXT NOT NULL,
    opens_public BIGINT NOT NULL,
    PRIMARY KEY (project_id, worktree)
);

-- Those that a project's clone and set-up have used.
CREATE TABLE project_hosts (
    project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    host TEXT NOT NULL,
    bot_id TEXT NOT NULL,
    PRIMARY KEY (project_id, host)
);

CREATE TABLE variables (
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    -- NULL for all of the bot's projects.
    project_id TEXT REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL,
    private BIGINT NOT NULL,
    sealed_variable TEXT NOT NULL
);
CREATE INDEX variables_by_bot ON variables (bot_id);

-- A person's instructions, skills, slash commands and subagents.
CREATE TABLE skills (
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    skill TEXT NOT NULL,
    -- Changes with every save.
    version TEXT NOT NULL,
    -- The files beside a skill's text.
    files TEXT NOT NULL,
    PRIMARY KEY (user_id, kind, name)
);
