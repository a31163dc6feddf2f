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
    admin BIGINT NOT NULL,
    disabled BIGINT NOT NULL DEFAULT 0,
    git_identity TEXT
);

-- Who a user is to an OpenID Connect provider.
CREATE TABLE identities (
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    PRIMARY KEY (issuer, subject)
);

-- Browser logins and API tokens.
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    -- An API token has a name and no expiry, a login the reverse.
    name TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);

CREATE TABLE invitations (
    hash TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    -- Set for a link that resets a password.
    user_id TEXT REFERENCES users ON DELETE CASCADE,
    admin BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Each ends with the login that made it.
CREATE TABLE push_subscriptions (
    endpoint TEXT PRIMARY KEY,
    token_hash TEXT NOT NULL REFERENCES tokens ON DELETE CASCADE,
    sealed_subscription TEXT NOT NULL
);

CREATE TABLE audit (
    at BIGINT NOT NULL,
    area TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (at);

CREATE TABLE connected_models (
    id TEXT PRIMARY KEY,
    owner_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    model TEXT NOT NULL,
    private BIGINT NOT NULL,
    sealed_key TEXT NOT NULL,
    created_at BIGINT NOT NULL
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

-- The owner is not listed.
CREATE TABLE members (
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    PRIMARY KEY (bot_id, user_id)
);

CREATE TABLE mcp_servers (
    id TEXT PRIMARY KEY,
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    folded_name TEXT NOT NULL,
    private BIGINT NOT NULL,
    sealed_server TEXT NOT NULL,
    UNIQUE (bot_id, folded_name)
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
    worktree TEXT,
    kind TEXT NOT NULL,
    agent TEXT NOT NULL,
    -- The role as it was when the chat began.
    role TEXT NOT NULL,
    title TEXT NOT NULL,
    -- Set once a person has named it, which the agent then leaves alone.
    renamed BIGINT NOT NULL,
    active_at BIGINT NOT NULL,
    archived BIGINT NOT NULL DEFAULT 0,
    -- The log up to here is packed, and its text is in `passages`.
    packed_seq BIGINT NOT NULL DEFAULT 0,
    -- The log up to `state_seq`, reduced; `status` and `unfinished` follow from it.
    state TEXT NOT NULL,
    state_seq BIGINT NOT NULL,
    status TEXT NOT NULL,
    unfinished BIGINT NOT NULL,
    -- The agent's session, and what it has yet to be told.
    memory TEXT NOT NULL
);
CREATE INDEX chats_by_activity ON chats (bot_id, active_at);
CREATE INDEX chats_by_status ON chats (status);
CREATE INDEX chats_by_project ON chats (project_id);

-- A row is one event as JSON, or a pack of them that ends at `seq`.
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

-- The distinct words of each message, folded for search.
CREATE TABLE passages (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    words TEXT NOT NULL,
    PRIMARY KEY (chat_id, seq)
);

-- The built-in agent's session.
CREATE TABLE agent_records (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    place BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (chat_id, place)
);

CREATE TABLE schedules (
    id TEXT PRIMARY KEY,
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    owner_id TEXT NOT NULL REFERENCES users,
    project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    schedule TEXT NOT NULL,
    next_at BIGINT,
    created_at BIGINT NOT NULL
);

CREATE TABLE runs (
    -- The chat is made after this row, and may be deleted before it.
    chat_id TEXT PRIMARY KEY,
    schedule_id TEXT NOT NULL REFERENCES schedules ON DELETE CASCADE,
    started_at BIGINT NOT NULL,
    outcome TEXT
);
CREATE INDEX runs_by_schedule ON runs (schedule_id, started_at);

-- The folder before and after a turn or a rewind that changed it.
CREATE TABLE snapshots (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    before_id TEXT,
    after_id TEXT,
    -- Names the folder for as long as the turn runs.
    open_in TEXT,
    shared BIGINT NOT NULL,
    changes TEXT,
    PRIMARY KEY (chat_id, seq)
);
CREATE INDEX open_snapshots ON snapshots (open_in) WHERE open_in IS NOT NULL;

CREATE TABLE git_tokens (
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    origin TEXT NOT NULL,
    user_name TEXT NOT NULL,
    private BIGINT NOT NULL,
    sealed_token TEXT NOT NULL,
    PRIMARY KEY (bot_id, origin)
);
