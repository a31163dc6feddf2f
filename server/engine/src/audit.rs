//! Who signed in, changed a credential, approved what, and where workspaces were let go.

use std::time::Duration;

use berth_model::{
    Answer, AuditAction, AuditArea, AuditRecord, ChatId, RefUpdate, Subject, Timestamp,
};

use crate::{
    Result,
    database::{Database, Json, Statement},
    now,
};

const KEPT: Duration = Duration::from_secs(400 * 24 * 60 * 60);
const PAGE: i64 = 100;
const SUBJECT_CHARS: usize = 500;
/// Berth's own refusals are recorded once in this time, and only so many, since an agent may retry without end.
const QUIET: Duration = Duration::from_secs(10 * 60);
const MOST_WHILE_QUIET: usize = 200;

owner! {
    Audit
    needs { database: Database }
}

/// Who acted and on which bot, by the names that they have now.
#[derive(Clone, Copy)]
pub struct Actor<'a> {
    pub user: Option<&'a str>,
    pub bot: Option<&'a str>,
}

impl<'a> Actor<'a> {
    pub fn user(name: impl Into<Option<&'a str>>) -> Self {
        Self {
            user: name.into(),
            bot: None,
        }
    }
}

impl Audit {
    /// The newest records from before `before`.
    pub async fn page(
        &self,
        area: Option<AuditArea>,
        before: Option<Timestamp>,
    ) -> Result<Vec<AuditRecord>> {
        // A page ends between two milliseconds, so that the next one misses nothing.
        let query = "SELECT record, summary FROM audit LEFT JOIN audit_actions ON id = action_id
            WHERE at < $1 AND ($2 = 'null' OR area = $2) AND at >= COALESCE(
                         (SELECT at FROM audit WHERE at < $1 AND ($2 = 'null' OR area = $2) ORDER BY at DESC LIMIT 1 OFFSET $3), 0)
                     ORDER BY at DESC";
        let before = before.unwrap_or(Timestamp::MAX);
        let query = sql!(query, before, Json(area), PAGE - 1);
        let record = |(Json(record), summary): (Json<AuditRecord>, Option<String>)| AuditRecord {
            subject: summary.unwrap_or(record.subject),
            ..record
        };
        self.database.map(query, record).await
    }

    /// The action has been taken already, so a failure here is only logged.
    pub async fn record(&self, actor: Actor<'_>, action: AuditAction, subject: &str) {
        let _ = self
            .database
            .run(insert(actor, action, subject, None))
            .await;
    }

    pub async fn record_push(&self, actor: Actor<'_>, repository: &str, updates: &[RefUpdate]) {
        for update in updates {
            self.record(
                actor,
                AuditAction::Pushed,
                &format!("{repository} {}", update.summary()),
            )
            .await;
        }
    }

    pub async fn record_refused_host(&self, bot: &str, host: &str) {
        let action = AuditAction::HostRefused;
        let since = now() - QUIET.as_millis() as i64;
        let query = "SELECT record FROM audit WHERE at > $1 AND area = $2";
        let recent = self
            .database
            .json_column(sql!(query, since, Json(action.area())));
        let mut recent: Vec<AuditRecord> = recent.await.unwrap_or_default();
        recent.retain(|record| record.bot.as_deref() == Some(bot));
        let is_repeat = |record: &AuditRecord| record.action == action && record.subject == host;
        if recent.len() < MOST_WHILE_QUIET && !recent.iter().any(is_repeat) {
            let actor = Actor {
                user: None,
                bot: Some(bot),
            };
            self.record(actor, action, host).await;
        }
    }

    pub async fn record_answer(
        &self,
        actor: Actor<'_>,
        chat: ChatId,
        subject: &Subject,
        answer: &Answer,
    ) {
        let action = match (subject, answer) {
            (Subject::Host { .. }, Answer::Deny { .. }) => AuditAction::HostRefused,
            (Subject::Host { .. }, _) => AuditAction::HostAllowed,
            (_, Answer::Deny { .. }) => AuditAction::Denied,
            _ => AuditAction::Approved,
        };
        let subject = match subject {
            Subject::Host { host, port } => format!("{host}:{port}"),
            Subject::Push {
                repository,
                updates,
                ..
            } => {
                let refs = updates.iter().map(|it| format!(" {}", it.summary()));
                format!("git push {repository}{}", String::from_iter(refs))
            }
            // Its query and body belong to a private chat.
            Subject::Request(request) => request.summary().split('?').take(1).collect(),
            // The record outlives the chat, and the chat's text does not.
            Subject::Action(asked) => {
                let id = uuid::Uuid::new_v4().to_string();
                let summary = String::from_iter(asked.summary().chars().take(SUBJECT_CHARS));
                let keep = sql!(
                    "INSERT INTO audit_actions (id, chat_id, summary) VALUES ($1, $2, $3)",
                    id,
                    chat,
                    summary
                );
                let _ = self
                    .database
                    .run_all([keep, insert(actor, action, "", Some(id))])
                    .await;
                return;
            }
            // These let nothing run, and their text belongs to a private chat.
            Subject::Plan { .. } | Subject::Questions { .. } => return,
        };
        self.record(actor, action, &subject).await;
    }

    pub async fn prune(&self) -> Result<u64> {
        let oldest = now() - KEPT.as_millis() as i64;
        let delete = sql!("DELETE FROM audit WHERE at < $1", oldest);
        self.database.run(delete).await
    }
}

fn insert(
    actor: Actor<'_>,
    action: AuditAction,
    subject: &str,
    action_id: Option<String>,
) -> Statement {
    let record = AuditRecord {
        at: now(),
        user: actor.user.map(str::to_owned),
        bot: actor.bot.map(str::to_owned),
        action,
        subject: subject.chars().take(SUBJECT_CHARS).collect(),
    };
    let insert = "INSERT INTO audit (at, area, record, action_id) VALUES ($1, $2, $3, $4)";
    sql!(
        insert,
        record.at,
        Json(action.area()),
        Json(&record),
        action_id
    )
}
