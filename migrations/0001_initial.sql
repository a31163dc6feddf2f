-- Only TEXT and BIGINT, which SQLite and PostgreSQL read alike. Times are Unix milliseconds.

-- Facts about the installation itself.
CREATE TABLE facts (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL UNIQUE,
    password_hash TEXT NOT NULL,
    admin BIGINT NOT NULL
);

-- Browser logins and API tokens.
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);

CREATE TABLE roles (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    name TEXT NOT NULL,
    instructions TEXT NOT NULL
);

CREATE TABLE remembered_efforts (
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    agent TEXT NOT NULL,
    model TEXT NOT NULL,
    effort TEXT NOT NULL,
    PRIMARY KEY (user_id, agent, model)
);

CREATE TABLE model_notes (
    agent TEXT NOT NULL,
    model TEXT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (agent, model)
);

CREATE TABLE bots (
    id TEXT PRIMARY KEY,
    owner_id TEXT NOT NULL REFERENCES users,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL,
    settings TEXT NOT NULL,
    UNIQUE (owner_id, folded_name)
);

CREATE TABLE agent_setups (
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    agent TEXT NOT NULL,
    setup TEXT NOT NULL,
    sealed_secrets TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (bot_id, agent)
);

CREATE TABLE catalogs (
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    agent TEXT NOT NULL,
    catalog TEXT NOT NULL,
    -- The adapter version and setup that every model was looked at with.
    surveyed_with TEXT NOT NULL,
    PRIMARY KEY (bot_id, agent)
);

CREATE TABLE commands (
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    agent TEXT NOT NULL,
    -- Empty for the commands that the agent has outside any project.
    project_id TEXT NOT NULL,
    commands TEXT NOT NULL,
    PRIMARY KEY (bot_id, agent, project_id)
);

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL,
    source TEXT NOT NULL,
    state TEXT NOT NULL,
    trusted BIGINT NOT NULL,
    UNIQUE (bot_id, folded_name)
);

CREATE TABLE rules (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    rule TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX rules_by_project ON rules (project_id);

CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    owner_id TEXT NOT NULL REFERENCES users,
    project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    kind TEXT NOT NULL,
    agent TEXT NOT NULL,
    -- The role as it was when the chat began.
    role TEXT NOT NULL,
    title TEXT NOT NULL,
    -- Set once a person has named it, which the agent then leaves alone.
    renamed BIGINT NOT NULL,
    active_at BIGINT NOT NULL,
    -- The log up to `state_seq`, reduced; `status` and `unfinished` follow from it.
    state TEXT NOT NULL,
    state_seq BIGINT NOT NULL,
    status TEXT NOT NULL,
    unfinished BIGINT NOT NULL,
    -- The agent's session, and what it has yet to be told.
    memory TEXT NOT NULL
);
CREATE INDEX chats_by_activity ON chats (bot_id, active_at);
CREATE INDEX chats_by_project ON chats (project_id);

CREATE TABLE events (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    at BIGINT NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (chat_id, seq)
);

-- Where a feed can begin.
CREATE TABLE turns (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    PRIMARY KEY (chat_id, seq)
);

-- Every message ever accepted, so that a repeated send is recognised.
CREATE TABLE messages (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    id TEXT NOT NULL,
    PRIMARY KEY (chat_id, id)
);

CREATE TABLE attachments (
    id TEXT PRIMARY KEY,
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    owner_id TEXT NOT NULL REFERENCES users,
    -- NULL until it is sent.
    chat_id TEXT REFERENCES chats ON DELETE CASCADE,
    attachment TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX attachments_by_chat ON attachments (chat_id);
