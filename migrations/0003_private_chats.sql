-- Work outside the database that has begun, and that the next start finishes or undoes.
CREATE TABLE intents (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    intent TEXT NOT NULL,
    PRIMARY KEY (kind, id)
);

-- Agents' sessions and snapshots leave each bot's home.
INSERT INTO intents (kind, id, intent) SELECT 'upgrade_home', id, '{"bot":"' || id || '"}' FROM bots;
INSERT INTO intents (kind, id, intent)
SELECT 'old_session', id, '{"bot":"' || bot_id || '","chat":"' || id || '","resume":' || memory || '}'
FROM chats WHERE kind = 'acp_agent';

-- Free pages may hold what was deleted.
INSERT INTO facts (name, value) SELECT DISTINCT 'needs_vacuum', 'yes' FROM users;

-- What a stretch of a turn, or a rewind, changed. `snapshots` keeps each turn's summary.
CREATE TABLE spans (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    position BIGINT NOT NULL,
    before_id TEXT NOT NULL,
    after_id TEXT NOT NULL,
    -- Why it may not be the agent's.
    doubt TEXT NOT NULL,
    PRIMARY KEY (chat_id, seq, position)
);

CREATE TABLE open_spans (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    before_id TEXT NOT NULL,
    began_at BIGINT NOT NULL,
    background BIGINT NOT NULL,
    doubt TEXT NOT NULL,
    PRIMARY KEY (chat_id, seq)
);

INSERT INTO spans (chat_id, seq, position, before_id, after_id, doubt)
SELECT chat_id, seq, 0, before_id, after_id, CASE WHEN shared = 1 THEN '"other_chat"' ELSE 'null' END
FROM snapshots WHERE after_id IS NOT NULL;
INSERT INTO open_spans (chat_id, seq, before_id, began_at, background, doubt)
SELECT chat_id, seq, before_id, 0, 0, CASE WHEN shared = 1 THEN '"other_chat"' ELSE 'null' END
FROM snapshots WHERE open_in IS NOT NULL;
DELETE FROM snapshots WHERE changes IS NULL;
DROP INDEX open_snapshots;
ALTER TABLE snapshots DROP COLUMN open_in;
ALTER TABLE snapshots DROP COLUMN before_id;
ALTER TABLE snapshots DROP COLUMN after_id;

-- The text of an approved or denied action, which goes with its chat.
CREATE TABLE audit_actions (
    id TEXT PRIMARY KEY,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    summary TEXT NOT NULL
);
CREATE INDEX audit_actions_by_chat ON audit_actions (chat_id);
ALTER TABLE audit ADD COLUMN action_id TEXT;

-- NULL for a link from before this was kept.
ALTER TABLE invitations ADD COLUMN issued_by TEXT;

ALTER TABLE projects ADD COLUMN asks_every_push BIGINT NOT NULL DEFAULT 0;
