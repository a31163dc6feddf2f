//! Who signed in, changed a credential, approved what, and where workspaces were let go.

use std::time::Duration;

use berth_model::{Answer, AuditAction, AuditArea, AuditRecord, BotId, Subject, Timestamp, UserId};

use crate::{Caller, Engine, Result, database::Json, now};

const KEPT: Duration = Duration::from_secs(400 * 24 * 60 * 60);
const PAGE: i64 = 100;
const SUBJECT_CHARS: usize = 500;
/// Berth's own refusals are recorded once in this time, and only so many, since an agent may retry without end.
const QUIET: Duration = Duration::from_secs(10 * 60);
const MOST_WHILE_QUIET: usize = 200;

impl Caller {
    /// The newest records from before `before`.
    pub async fn audit_log(
        &self,
        area: Option<AuditArea>,
        before: Option<Timestamp>,
    ) -> Result<Vec<AuditRecord>> {
        self.require_admin()?;
        // A page ends between two milliseconds, so that the next one misses nothing.
        let query = "SELECT record FROM audit WHERE at < $1 AND ($2 = 'null' OR area = $2) AND at >= COALESCE(
                         (SELECT at FROM audit WHERE at < $1 AND ($2 = 'null' OR area = $2) ORDER BY at DESC LIMIT 1 OFFSET $3), 0)
                     ORDER BY at DESC";
        let rows = self
            .engine
            .database
            .all(sql!(
                query,
                before.unwrap_or(Timestamp::MAX),
                Json(area),
                PAGE - 1
            ))
            .await?;
        Ok(rows.into_iter().map(|(Json(record),)| record).collect())
    }

    pub(crate) async fn audit(&self, bot: Option<BotId>, action: AuditAction, subject: &str) {
        self.engine
            .audit(Some(self.user.id), bot, action, subject)
            .await;
    }
}

impl Engine {
    /// The action is done already, so a failure here is only logged.
    pub(crate) async fn audit(
        &self,
        user: Option<UserId>,
        bot: Option<BotId>,
        action: AuditAction,
        subject: &str,
    ) {
        let record = self.audit_record(user, bot, action, subject).await;
        let insert = "INSERT INTO audit (at, area, record) VALUES ($1, $2, $3)";
        let _ = self
            .database
            .run(sql!(insert, record.at, Json(action.area()), Json(&record)))
            .await;
    }

    async fn audit_record(
        &self,
        user: Option<UserId>,
        bot: Option<BotId>,
        action: AuditAction,
        subject: &str,
    ) -> AuditRecord {
        let bot = match bot {
            Some(bot) => self.bot_and_owner(bot).await.ok().map(|(bot, _)| bot.name),
            None => None,
        };
        AuditRecord {
            at: now(),
            user: self.user_name(user).await,
            bot,
            action,
            subject: subject.chars().take(SUBJECT_CHARS).collect(),
        }
    }

    pub(crate) async fn audit_once(&self, bot: BotId, action: AuditAction, subject: &str) {
        let record = self.audit_record(None, Some(bot), action, subject).await;
        let query = sql!(
            "SELECT record FROM audit WHERE at > $1 AND area = $2",
            record.at - QUIET.as_millis() as i64,
            Json(action.area())
        );
        let recent: Vec<(Json<AuditRecord>,)> = self.database.all(query).await.unwrap_or_default();
        let of_bot: Vec<_> = recent
            .into_iter()
            .map(|(Json(other),)| other)
            .filter(|other| other.bot == record.bot)
            .collect();
        if of_bot.len() < MOST_WHILE_QUIET
            && !of_bot
                .iter()
                .any(|other| (other.action, &other.subject) == (action, &record.subject))
        {
            self.audit(None, Some(bot), action, subject).await;
        }
    }

    pub(crate) async fn audit_answer(
        &self,
        user: UserId,
        bot: BotId,
        subject: &Subject,
        answer: &Answer,
    ) {
        let ([allowed, denied], subject) = match subject {
            Subject::Host { host, port } => (
                [AuditAction::HostAllowed, AuditAction::HostRefused],
                format!("{host}:{port}"),
            ),
            Subject::Push { repository, .. } => (
                [AuditAction::Approved, AuditAction::Denied],
                format!("git push {repository}"),
            ),
            Subject::Action(action) => (
                [AuditAction::Approved, AuditAction::Denied],
                action
                    .call
                    .command
                    .clone()
                    .unwrap_or_else(|| action.call.title.clone()),
            ),
            // These let nothing run, and their text belongs to a private chat.
            Subject::Plan { .. } | Subject::Questions { .. } => return,
        };
        self.audit(
            Some(user),
            Some(bot),
            if matches!(answer, Answer::Deny { .. }) {
                denied
            } else {
                allowed
            },
            &subject,
        )
        .await;
    }

    pub(crate) async fn prune_audit(&self) -> Result<()> {
        self.database
            .run(sql!(
                "DELETE FROM audit WHERE at < $1",
                now() - KEPT.as_millis() as i64
            ))
            .await
            .map(drop)
    }
}
