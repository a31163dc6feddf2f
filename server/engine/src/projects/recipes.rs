//! A project's approved recipe, and the proposals that its owner has seen.

use berth_model::{BotId, ProjectId, Recipe, Topic};

use super::Projects;
use crate::{
    Result,
    announcements::{Affected, Renewal},
    database::Json,
    digest,
};

/// Branches differ in what they propose, and none should be put to the owner again and again.
const REMEMBERED: usize = 20;

impl Projects {
    async fn seen_proposals(&self, project: ProjectId) -> Result<Vec<String>> {
        let query = sql!("SELECT seen_proposals FROM projects WHERE id = $1", project);
        Ok(self.database.value::<Json<_>>(query).await?.0)
    }

    pub async fn has_seen(&self, project: ProjectId, proposed: &Recipe) -> Result<bool> {
        Ok(self
            .seen_proposals(project)
            .await?
            .contains(&digest::of(proposed)))
    }

    /// With no `recipe` the proposal is declined, and the approved one stays.
    pub async fn save_recipe(
        &self,
        bot: BotId,
        project: ProjectId,
        proposed: &Recipe,
        recipe: Option<&Recipe>,
    ) -> Result<()> {
        let mut seen = self.seen_proposals(project).await?;
        let proposed = digest::of(proposed);
        seen.retain(|it| *it != proposed);
        seen.insert(0, proposed);
        seen.truncate(REMEMBERED);
        let update = "UPDATE projects SET seen_proposals = $2 WHERE id = $1";
        let mut statements = vec![sql!(update, project, Json(seen))];
        let update = "UPDATE projects SET recipe = $2 WHERE id = $1";
        statements.extend(recipe.map(|it| sql!(update, project, Json(it))));
        self.database.run_all(statements).await?;
        self.changes.announce(Topic::Projects(bot));
        if recipe.is_none() {
            return Ok(());
        }
        let affected = Affected::Project(project);
        self.announcer
            .setup_changed(bot, affected, Renewal::NextTurn)
            .await
    }
}
