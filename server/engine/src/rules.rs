//! The rules that "Always allow" saves.

use berth_model::{BotId, ProjectId, Rule, RuleId, SavedRule, Topic};

use crate::{
    Caller, Engine, Result,
    database::{Id, Json},
    now,
};

impl Caller {
    pub async fn rules(&self, bot: BotId) -> Result<Vec<SavedRule>> {
        self.visit(bot).await?;
        let query = "SELECT rules.id, projects.name, rule FROM rules JOIN projects ON projects.id = project_id
                     WHERE bot_id = $1 ORDER BY created_at";
        let rows: Vec<(Id<RuleId>, String, Json<Rule>)> =
            self.engine.database.all(sql!(query, bot)).await?;
        Ok(rows
            .into_iter()
            .map(|(Id(id), project, Json(rule))| SavedRule { id, project, rule })
            .collect())
    }

    pub async fn remove_rule(&self, bot: BotId, rule: RuleId) -> Result<()> {
        self.manage(bot).await?;
        let delete = "DELETE FROM rules WHERE id = $1 AND project_id IN (SELECT id FROM projects WHERE bot_id = $2)";
        self.engine.database.run(sql!(delete, rule, bot)).await?;
        self.engine.changes.announce(Topic::Projects(bot));
        Ok(())
    }
}

impl Engine {
    pub(crate) async fn rules_of(&self, project: ProjectId) -> Result<Vec<Rule>> {
        let rows: Vec<(Json<Rule>,)> = self
            .database
            .all(sql!(
                "SELECT rule FROM rules WHERE project_id = $1",
                project
            ))
            .await?;
        Ok(rows.into_iter().map(|(Json(rule),)| rule).collect())
    }

    pub(crate) async fn add_rule(&self, bot: BotId, project: ProjectId, rule: Rule) -> Result<()> {
        if !self.rules_of(project).await?.contains(&rule) {
            let insert =
                "INSERT INTO rules (id, project_id, rule, created_at) VALUES ($1, $2, $3, $4)";
            self.database
                .run(sql!(insert, RuleId::random(), project, Json(rule), now()))
                .await?;
            self.changes.announce(Topic::Projects(bot));
        }
        Ok(())
    }
}
