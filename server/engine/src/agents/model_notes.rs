//! What Settings → Models adds to an external agent's models: their cost, and whether they take images.

use berth_model::{Field, ModelNote, Problem, Topic};

use crate::{Caller, Result, database::Json};

pub const MULTIPLIERS: std::ops::RangeInclusive<f64> = 0.0..=10_000.0;

impl Caller {
    pub async fn model_notes(&self) -> Result<Vec<ModelNote>> {
        let mut notes: Vec<ModelNote> = Vec::new();
        for bot in self.bots().await? {
            for setup in self
                .engine
                .setups(bot.id)
                .await?
                .iter()
                .filter(|setup| !setup.id.is_built_in())
            {
                let mut models = self
                    .engine
                    .catalog(bot.id, &setup.id, self.user.id)
                    .await?
                    .models;
                models.retain(|model| {
                    !notes
                        .iter()
                        .any(|note| note.agent == setup.id && note.model == model.id)
                });
                notes.extend(models.into_iter().map(|model| ModelNote {
                    agent: setup.id.clone(),
                    agent_name: setup.name().to_owned(),
                    model: model.id,
                    model_name: model.name,
                    multiplier: model.multiplier,
                    takes_images: model.takes_images,
                }));
            }
        }
        notes.sort_by(|one, other| one.agent_name.cmp(&other.agent_name));
        Ok(notes)
    }

    pub async fn save_model_note(&self, note: ModelNote) -> Result<()> {
        self.require_admin()?;
        if note
            .multiplier
            .is_some_and(|multiplier| !MULTIPLIERS.contains(&multiplier))
        {
            return Err(Problem::Malformed(Field::Multiplier));
        }
        let save = "INSERT INTO model_notes (agent, model, note) VALUES ($1, $2, $3) ON CONFLICT (agent, model) DO UPDATE SET note = $3";
        self.engine
            .database
            .run(sql!(save, note.agent, note.model, Json(&note)))
            .await?;
        self.engine.changes.announce(Topic::Preferences);
        Ok(())
    }
}
