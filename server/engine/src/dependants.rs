//! Deletes a role or a model that schedules and chats use, and names those beforehand.

use std::{collections::HashMap, sync::Arc};

use berth_model::{
    AgentId, ChatKind, Choices, Dependants, Dependency, ModelId, RoleId, Schedule, UserId,
};

use crate::{
    Result,
    accounts::Login,
    chat_store::{ChatStore, StoredChat},
    chats::Chats,
    models::Models,
    roles::Roles,
    schedules::Schedules,
};

owner! {
    Dependencies
    needs { roles: Arc<Roles>, models: Arc<Models>, store: Arc<ChatStore>, chats: Arc<Chats>, schedules: Arc<Schedules> }
}

#[derive(Default)]
struct Found {
    schedules: Vec<(UserId, Schedule)>,
    chats: Vec<StoredChat>,
}

impl Dependencies {
    pub async fn list(&self, login: &Login, of: Dependency) -> Result<Dependants> {
        let Found {
            mut schedules,
            mut chats,
        } = self.find(login, of).await?;
        let user = login.user().id;
        let others_schedules = schedules
            .extract_if(.., |(owner, _)| *owner != user)
            .count();
        let others_chats = chats.extract_if(.., |chat| chat.owner != user).count();
        Ok(Dependants {
            schedules: schedules.into_iter().map(|(_, it)| it.name).collect(),
            chats: chats.into_iter().map(|it| it.summary.title).collect(),
            others_schedules,
            others_chats,
        })
    }

    /// Chats keep the role that they began with.
    pub async fn delete_role(&self, login: &Login, role: RoleId) -> Result<()> {
        self.pause(&self.find(login, Dependency::Role(role)).await?)
            .await?;
        self.roles.delete(login, role).await
    }

    pub async fn remove_model(&self, login: &Login, model: ModelId) -> Result<()> {
        let found = self.find(login, Dependency::Model(model)).await?;
        self.pause(&found).await?;
        for chat in found.chats {
            self.chats
                .keep_model(&chat.summary, model.to_string())
                .await?;
        }
        self.models.remove(login, model).await
    }

    async fn pause(&self, found: &Found) -> Result<()> {
        self.schedules
            .pause_where(|_, _, schedule| found.schedules.iter().any(|it| it.1.id == schedule.id))
            .await
    }

    async fn find(&self, login: &Login, of: Dependency) -> Result<Found> {
        let mut found = Found::default();
        let mut schedules = self.schedules.all().await?;
        let model = match of {
            Dependency::Model(model) => model,
            Dependency::Role(role) => {
                schedules.retain(|(owner, it)| *owner == login.user().id && it.role == Some(role));
                return Ok(Found { schedules, ..found });
            }
        };
        self.models.require_editable(login, model).await?;
        let mut defaults = HashMap::new();
        for (owner, schedule) in schedules
            .into_iter()
            .filter(|(_, it)| it.agent.as_str() == AgentId::BUILT_IN)
        {
            if self
                .runs_on(&schedule.choices, Some(owner), &mut defaults)
                .await?
                == Some(model)
            {
                found.schedules.push((owner, schedule));
            }
        }
        for kind in [ChatKind::Chat, ChatKind::Discuss] {
            for chat in self.store.of_kind(kind, None).await? {
                let choices = self.store.state(chat.summary.id).await?.0.choices;
                if self
                    .runs_on(&choices, chat.models_of(), &mut defaults)
                    .await?
                    == Some(model)
                {
                    found.chats.push(chat);
                }
            }
        }
        Ok(found)
    }

    async fn runs_on(
        &self,
        choices: &Choices,
        user: Option<UserId>,
        defaults: &mut HashMap<Option<UserId>, Option<ModelId>>,
    ) -> Result<Option<ModelId>> {
        if let Some(model) = &choices.model {
            return Ok(model.parse().ok());
        }
        if let Some(default) = defaults.get(&user) {
            return Ok(*default);
        }
        let default = self
            .models
            .available_to(user)
            .await?
            .first()
            .map(|it| it.id);
        Ok(*defaults.entry(user).or_insert(default))
    }
}
