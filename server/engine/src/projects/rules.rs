//! The rules that "Always allow" saves.

use berth_model::{BotId, ProjectId, Rule, RuleId, SavedRule, Topic};
use sqlx::FromRow;

use super::Projects;
use crate::{
    Result,
    bots::{ManagedBot, MemberBot},
    database::{Id, Json},
    now,
};

#[derive(FromRow)]
struct RuleRow {
    id: Id<RuleId>,
    name: String,
    rule: Json<Rule>,
}

impl Projects {
    pub async fn list_rules(&self, bot: &MemberBot) -> Result<Vec<SavedRule>> {
        self.saved_rules(bot.id).await
    }

    async fn saved_rules(&self, bot: BotId) -> Result<Vec<SavedRule>> {
        let query =
            "SELECT rules.id, name, rule FROM rules JOIN projects ON projects.id = project_id
                     WHERE bot_id = $1 ORDER BY created_at";
        let saved = |row: RuleRow| SavedRule {
            id: row.id.0,
            project: row.name,
            rule: row.rule.0,
        };
        self.database.map(sql!(query, bot), saved).await
    }

    pub async fn remove_rule(&self, bot: &ManagedBot, rule: RuleId) -> Result<()> {
        let delete = "DELETE FROM rules WHERE id = $1 AND project_id IN (SELECT id FROM projects WHERE bot_id = $2)";
        self.database.run(sql!(delete, rule, bot.id)).await?;
        self.changes.announce(Topic::Projects(bot.id));
        Ok(())
    }

    /// Each agent words a tool's title in its own way, but all put the server's name into it.
    pub(super) async fn remove_rules_of_server(&self, bot: BotId, name: &str) -> Result<()> {
        let words = |text: &str| {
            format!(
                " {} ",
                text.to_lowercase()
                    .replace(|it: char| !it.is_alphanumeric(), " ")
            )
        };
        for SavedRule { id, rule, .. } in self.saved_rules(bot).await? {
            if matches!(rule, Rule::Tool(title) if words(&title).contains(&words(name))) {
                self.database
                    .run(sql!("DELETE FROM rules WHERE id = $1", id))
                    .await?;
                self.changes.announce(Topic::Projects(bot));
            }
        }
        Ok(())
    }

    pub async fn rules(&self, project: ProjectId) -> Result<Vec<Rule>> {
        let query = sql!("SELECT rule FROM rules WHERE project_id = $1", project);
        self.database.json_column(query).await
    }

    pub async fn add_rule(&self, bot: BotId, project: ProjectId, rule: Rule) -> Result<()> {
        if !self.rules(project).await?.contains(&rule) {
            let insert =
                "INSERT INTO rules (id, project_id, rule, created_at) VALUES ($1, $2, $3, $4)";
            let insert = sql!(insert, RuleId::random(), project, Json(rule), now());
            self.database.run(insert).await?;
            self.changes.announce(Topic::Projects(bot));
        }
        Ok(())
    }
}
