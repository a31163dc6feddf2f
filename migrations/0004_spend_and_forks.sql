-- What a chat's model requests used in a quarter of an hour. It outlives the chat, or deleting
-- that would undo a month's budget.
CREATE TABLE spend (
    chat_id TEXT NOT NULL,
    period BIGINT NOT NULL,
    model TEXT NOT NULL,
    -- priced, unpriced or subscribed
    billing TEXT NOT NULL,
    bot_id TEXT NOT NULL,
    project_id TEXT NOT NULL,
    user_id TEXT NOT NULL,
    input BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    output BIGINT NOT NULL,
    nano_dollars BIGINT NOT NULL,
    PRIMARY KEY (chat_id, period, model, billing)
);
CREATE INDEX spend_by_bot ON spend (bot_id, period);
CREATE INDEX spend_by_period ON spend (period);

CREATE TABLE prices (
    model TEXT PRIMARY KEY,
    price TEXT NOT NULL
);

CREATE TABLE budgets (
    scope TEXT PRIMARY KEY,
    bot_id TEXT NOT NULL REFERENCES bots ON DELETE CASCADE,
    budget TEXT NOT NULL
);

-- The chats that a schedule's budget holds for. The chat is made after this row.
CREATE TABLE scheduled_chats (
    chat_id TEXT PRIMARY KEY,
    schedule_id TEXT NOT NULL REFERENCES schedules ON DELETE CASCADE
);

CREATE TABLE last_choices (
    user_id TEXT NOT NULL REFERENCES users,
    project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- An agent's id for its model, or empty for the access mode.
    agent TEXT NOT NULL,
    choice TEXT NOT NULL,
    PRIMARY KEY (user_id, project_id, agent)
);

-- What the agent knew before the turn, and which agent that was. NULL for older turns.
ALTER TABLE turns ADD COLUMN checkpoint TEXT;
ALTER TABLE turns ADD COLUMN agent TEXT;

-- The whole folder as a turn found it and as it left it, for a fork.
CREATE TABLE turn_folders (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    first_id TEXT NOT NULL,
    last_id TEXT NOT NULL,
    PRIMARY KEY (chat_id, seq)
);

-- A fork shows its source's attachments, and takes them over when that is deleted.
CREATE TABLE shared_attachments (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    attachment_id TEXT NOT NULL REFERENCES attachments ON DELETE CASCADE,
    PRIMARY KEY (attachment_id, chat_id)
);
