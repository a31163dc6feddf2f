//! Variables and secrets of a bot and its projects. Each is sealed, whether it is a secret or not.

use std::sync::Arc;

use berth_gateway::Scrubber;
use berth_model::{
    AuditAction, BotId, Field, Problem, ProjectId, RestartCause, SECRET_MIN_BYTES, Topic, Variable,
    limits, validate,
};
use sqlx::FromRow;

use crate::{
    Result, addresses,
    announcements::{Affected, Announcer, Renewal},
    audit::Audit,
    bots::ManagedBot,
    changes::Changes,
    database::{Database, Flag, Statement},
    vault::Vault,
};

/// Linux gives a program's arguments and variables 2 MiB together, and each 128 KiB.
const ALL_BYTES: usize = 100_000;

owner! {
    Variables
    needs { database: Database, vault: Arc<Vault>, changes: Arc<Changes>, announcer: Announcer, audit: Arc<Audit> }
    keeps { editing: tokio::sync::Mutex<()> }
}

#[derive(Clone)]
pub struct SavedVariable {
    pub variable: Variable,
    /// An administrator saved it, so its host may have a private address.
    pub private: bool,
}

#[derive(FromRow)]
struct VariableRow {
    project_id: Option<String>,
    name: String,
    private: Flag,
    sealed_variable: String,
}

impl SavedVariable {
    /// What the workspace holds. A placeholder stays the same, so a file may keep it.
    pub fn in_workspace(&self) -> (String, String) {
        let Variable {
            project,
            name,
            value,
            host,
            ..
        } = &self.variable;
        let scope = project.map_or("bot".into(), |id| id.to_string()[..8].to_owned());
        match host.is_empty() {
            true => (name.clone(), value.clone()),
            false => (name.clone(), format!("berth-{scope}-{name}-placeholder")),
        }
    }
}

/// Masks the secrets that the workspace can read.
pub fn masking(variables: &[SavedVariable]) -> Scrubber {
    let mut scrubber = Scrubber::default();
    for SavedVariable { variable, .. } in variables {
        if variable.secret && variable.host.is_empty() {
            // A tool may number or indent the lines of a key.
            for text in [&*variable.value]
                .into_iter()
                .chain(variable.value.lines().map(str::trim))
            {
                scrubber.add(text, &format!("[secret {}]", variable.name));
            }
        }
    }
    scrubber
}

impl Variables {
    /// The bot's own first, so that a project's of the same name wins.
    pub async fn of_bot(&self, bot: BotId) -> Result<Vec<SavedVariable>> {
        let query =
            "SELECT project_id, name, private, sealed_variable FROM variables WHERE bot_id = $1
                     ORDER BY COALESCE(project_id, ''), name";
        let rows: Vec<VariableRow> = self.database.all(sql!(query, bot)).await?;
        let unseal = |row: VariableRow| {
            let context = seal_context(bot, row.project_id, &row.name);
            Ok(SavedVariable {
                variable: self.vault.unseal(&context, &row.sealed_variable)?,
                private: row.private.0,
            })
        };
        rows.into_iter().map(unseal).collect()
    }

    pub async fn of_project(&self, bot: BotId, project: ProjectId) -> Result<Vec<SavedVariable>> {
        let mut variables = self.of_bot(bot).await?;
        variables.retain(|it| it.variable.project.is_none_or(|id| id == project));
        Ok(variables)
    }

    pub async fn list(&self, bot: &ManagedBot) -> Result<Vec<Variable>> {
        let listed = |SavedVariable { mut variable, .. }| {
            if variable.secret {
                variable.value.clear();
            }
            variable
        };
        Ok(self.of_bot(bot.id).await?.into_iter().map(listed).collect())
    }

    /// Saves all or none. Each replaces the one of its name. The caller has checked their projects.
    pub async fn save(&self, bot: &ManagedBot, variables: Vec<Variable>) -> Result<()> {
        addresses::check_list_length(variables.len(), Field::Variable)?;
        let editing = self.editing.lock().await;
        let mut all = self.of_bot(bot.id).await?;
        let mut statements = Vec::new();
        let mut secrets = Vec::new();
        let mut renewal = Renewal::NextTurn;
        for variable in variables {
            let name = validate::variable_name(&variable.name)?.to_owned();
            let is_same = |it: &mut SavedVariable| {
                it.variable.project == variable.project && it.variable.name == name
            };
            let old = all.extract_if(.., is_same).next();
            let new = check(bot, Variable { name, ..variable }, old.as_ref())?;
            if old.is_some_and(|old| !old.variable.host.is_empty() && old.variable != new.variable)
            {
                renewal = Renewal::Now(RestartCause::CredentialRemoved);
            }
            let Variable {
                project,
                name,
                secret,
                ..
            } = &new.variable;
            let sealed = self
                .vault
                .seal(&seal_context(bot.id, *project, name), &new.variable)?;
            let insert = "INSERT INTO variables (bot_id, project_id, name, private, sealed_variable) VALUES ($1, $2, $3, $4, $5)";
            statements.push(delete(bot.id, *project, name));
            statements.push(sql!(insert, bot.id, project, name, new.private, sealed));
            secrets.extend(secret.then(|| name.clone()));
            all.push(new);
        }
        addresses::check_list_length(all.len(), Field::Variable)?;
        if all.iter().map(|it| it.variable.value.len()).sum::<usize>() > ALL_BYTES {
            return Err(Problem::TooLong {
                field: Field::Value,
                limit: ALL_BYTES,
            });
        }
        self.database.run_all(statements).await?;
        drop(editing);
        for name in secrets {
            self.audit
                .record(bot.actor(), AuditAction::CredentialSaved, &name)
                .await;
        }
        self.changed(bot.id, renewal).await
    }

    pub async fn remove(
        &self,
        bot: &ManagedBot,
        project: Option<ProjectId>,
        name: &str,
    ) -> Result<()> {
        let all = self.list(bot).await?;
        let was_secret = all
            .iter()
            .any(|it| it.project == project && it.name == name && it.secret);
        self.database.run(delete(bot.id, project, name)).await?;
        if !was_secret {
            return self.changed(bot.id, Renewal::NextTurn).await;
        }
        self.audit
            .record(bot.actor(), AuditAction::CredentialRemoved, name)
            .await;
        self.changed(bot.id, Renewal::Now(RestartCause::CredentialRemoved))
            .await
    }

    async fn changed(&self, bot: BotId, renewal: Renewal) -> Result<()> {
        self.changes.announce(Topic::Projects(bot));
        self.announcer
            .setup_changed(bot, Affected::Everything, renewal)
            .await
    }
}

fn check(
    bot: &ManagedBot,
    mut new: Variable,
    old: Option<&SavedVariable>,
) -> Result<SavedVariable> {
    let host = addresses::clean_url(&new.host, Field::Host).ok();
    let host = host.filter(|_| !new.host.contains(['*', ',']));
    let name = new.name.clone();
    let host = host.ok_or(Problem::SecretHost { name })?;
    new.host = host
        .as_ref()
        .map(|it| it.origin().ascii_serialization())
        .unwrap_or_default();
    new.secret |= host.is_some();
    if let Some(old) = old.filter(|old| old.variable.secret && new.value.trim().is_empty()) {
        // A stored secret never goes anywhere that it was not saved for.
        return match new.secret && new.host == old.variable.host {
            true => Ok(old.clone()),
            false => Err(Problem::SecretValueNeeded { name: new.name }),
        };
    }
    validate::within(&new.value, limits::VALUE_CHARS, Field::Value)?;
    if host.is_some() {
        new.value = validate::secret(&new.value, Field::Token)?.unwrap_or_default();
    } else if new.secret {
        new.value = new.value.trim().replace("\r\n", "\n");
    }
    let private = bot.user().admin;
    if new.value.contains('\0') {
        Err(Problem::Malformed(Field::Value))
    } else if new.secret && new.value.len() < SECRET_MIN_BYTES {
        Err(Problem::SecretTooShort { name: new.name })
    } else if host.is_some_and(|host| addresses::is_plainly_private(&host)) && !private {
        Err(Problem::PrivateAddress)
    } else {
        Ok(SavedVariable {
            variable: new,
            private,
        })
    }
}

fn delete(bot: BotId, project: Option<ProjectId>, name: &str) -> Statement {
    let delete = "DELETE FROM variables WHERE bot_id = $1 AND COALESCE(project_id, '') = COALESCE($2, '') AND name = $3";
    sql!(delete, bot, project, name)
}

fn seal_context(bot: BotId, project: Option<impl ToString>, name: &str) -> String {
    let project = project.map(|id| id.to_string()).unwrap_or_default();
    format!("variables/{bot}/{project}/{name}")
}
