//! The models that people connect for the built-in agent.

use std::{ops::RangeInclusive, sync::Arc};

use berth_gateway::Gateway;
use berth_model::{
    AuditAction, ConnectedModel, Field, ListedModel, ModelId, Problem, Protocol, Topic, UserId,
    limits, validate,
};
use futures::future::try_join_all;
use sqlx::FromRow;
use url::Url;

use crate::{
    Result,
    accounts::{Accounts, Login},
    addresses,
    audit::Audit,
    changes::Changes,
    database::{Database, Flag, Id, Json},
    edits,
    failure::internal,
    now,
    vault::Vault,
};

const MULTIPLIERS: RangeInclusive<f64> = 0.0..=10_000.0;
const CONTEXT_SIZES: RangeInclusive<u64> = 2048..=100_000_000;
const MOST_EFFORTS: usize = 20;

owner! {
    Models
    needs { database: Database, vault: Arc<Vault>, changes: Arc<Changes>, gateway: Gateway, audit: Arc<Audit>, accounts: Arc<Accounts> }
    keeps { editing: tokio::sync::Mutex<()> }
}

#[derive(FromRow)]
struct ModelRow {
    model: Json<ConnectedModel>,
    owner_id: Id<UserId>,
    private: Flag,
    sealed_key: String,
}

/// With its key.
struct SavedModel {
    model: ConnectedModel,
    owner: UserId,
    private: bool,
    key: Option<String>,
}

impl SavedModel {
    fn is_editable_by(&self, login: &Login) -> bool {
        login.user().admin || self.owner == login.user().id
    }
}

impl Models {
    /// The user's own and the administrators', oldest first. With no user, those that everyone may use.
    async fn saved(&self, user: Option<UserId>) -> Result<Vec<SavedModel>> {
        let query =
            "SELECT model, owner_id, private, sealed_key FROM connected_models ORDER BY created_at";
        let mut rows: Vec<ModelRow> = self.database.all(sql!(query)).await?;
        if rows.iter().any(|row| Some(row.owner_id.0) != user) {
            let admins = self.accounts.admins().await?;
            rows.retain(|row| Some(row.owner_id.0) == user || admins.contains(&row.owner_id.0));
        }
        let open = |row: ModelRow| {
            let context = seal_context(row.model.0.id);
            Ok(SavedModel {
                key: self.vault.unseal(&context, &row.sealed_key)?,
                model: row.model.0,
                owner: row.owner_id.0,
                private: row.private.0,
            })
        };
        rows.into_iter().map(open).collect()
    }

    pub async fn available_to(&self, user: Option<UserId>) -> Result<Vec<ConnectedModel>> {
        let saved = self.saved(user).await?;
        Ok(saved.into_iter().map(|it| it.model).collect())
    }

    /// With their keys, for the built-in agent.
    pub async fn usable_by(&self, user: Option<UserId>) -> Result<Vec<berth_agent::Model>> {
        let saved = self.saved(user).await?;
        try_join_all(saved.iter().map(|it| self.usable(it))).await
    }

    pub async fn list(&self, login: &Login) -> Result<Vec<ConnectedModel>> {
        let listed = |saved: SavedModel| ConnectedModel {
            editable: saved.is_editable_by(login),
            ..saved.model
        };
        let saved = self.saved(Some(login.user().id)).await?;
        Ok(saved.into_iter().map(listed).collect())
    }

    pub async fn save(
        &self,
        login: &Login,
        form: ConnectedModel,
        before: Option<ConnectedModel>,
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        let saved = self.editable(login, form.id).await?.map(|it| it.model);
        let form = edits::merged(before, form, saved.as_ref())?;
        let SavedModel {
            mut model,
            owner,
            private,
            key,
        } = self.with_key(login, form).await?;
        check_details(&mut model)?;
        let name = model.name.to_lowercase();
        let has_name =
            |other: &ConnectedModel| other.id != model.id && other.name.to_lowercase() == name;
        let available = self.available_to(Some(login.user().id)).await?;
        if available.iter().any(has_name) {
            return Err(Problem::NameTaken);
        }
        let sealed = self.vault.seal(&seal_context(model.id), &key)?;
        let save = "INSERT INTO connected_models (id, owner_id, model, private, sealed_key, created_at) VALUES ($1, $2, $3, $4, $5, $6)
                    ON CONFLICT (id) DO UPDATE SET model = $3, private = $4, sealed_key = $5 WHERE connected_models.owner_id = $2";
        let save = sql!(save, model.id, owner, Json(&model), private, sealed, now());
        self.database.run_on_row(save).await?;
        self.changed(login, AuditAction::CredentialSaved, &model)
            .await
    }

    pub async fn require_editable(&self, login: &Login, id: ModelId) -> Result<()> {
        self.editable(login, id)
            .await?
            .map(drop)
            .ok_or(Problem::NotFound)
    }

    pub async fn remove(&self, login: &Login, id: ModelId) -> Result<()> {
        let saved = self.editable(login, id).await?.ok_or(Problem::NotFound)?;
        let delete = sql!("DELETE FROM connected_models WHERE id = $1", id);
        self.database.run(delete).await?;
        self.changed(login, AuditAction::CredentialRemoved, &saved.model)
            .await
    }

    async fn changed(&self, login: &Login, how: AuditAction, model: &ConnectedModel) -> Result<()> {
        self.audit.record(login.actor(), how, &model.name).await;
        // Whether the built-in agent is ready changes with its models, in every bot.
        self.changes.announce(Topic::Everything);
        Ok(())
    }

    /// What the service at the form's address offers. Only the address and the key need be filled in.
    pub async fn list_offered(
        &self,
        login: &Login,
        form: ConnectedModel,
    ) -> Result<Vec<ListedModel>> {
        let model = self.usable(&self.with_key(login, form).await?).await?;
        (berth_agent::list_models(&model).await).map_err(Problem::AgentFailed)
    }

    /// Tests the form as it stands, saved or not. Returns the protocol that the model answered in.
    pub async fn test(&self, login: &Login, form: ConnectedModel) -> Result<Protocol> {
        let mut tested = self.with_key(login, form).await?;
        check_details(&mut tested.model)?;
        let model = self.usable(&tested).await?;
        (berth_agent::test_model(&model).await).map_err(Problem::AgentFailed)
    }

    async fn editable(&self, login: &Login, id: ModelId) -> Result<Option<SavedModel>> {
        let saved = self.saved(Some(login.user().id)).await?;
        match saved.into_iter().find(|saved| saved.model.id == id) {
            Some(saved) if !saved.is_editable_by(login) => Err(Problem::AdminOnly),
            saved => Ok(saved),
        }
    }

    /// Settles the form's address and key.
    async fn with_key(&self, login: &Login, mut model: ConnectedModel) -> Result<SavedModel> {
        let user = login.user();
        let saved = self.editable(login, model.id).await?;
        let url = addresses::clean_url(&model.base_url, Field::BaseUrl)?;
        let url = addresses::api_root(url.ok_or(Problem::Empty(Field::BaseUrl))?);
        if addresses::is_plainly_private(&url) && !user.admin {
            return Err(Problem::PrivateAddress);
        }
        let saved_key =
            (saved.as_ref()).and_then(|it| Some((&*it.model.base_url, it.key.as_ref()?)));
        let key = addresses::kept_secret(model.api_key.take(), saved_key, &url)?;
        model.base_url = url.into();
        model.has_api_key = key.is_some();
        Ok(SavedModel {
            model,
            owner: saved.map_or(user.id, |saved| saved.owner),
            private: user.admin,
            key,
        })
    }

    async fn usable(&self, saved: &SavedModel) -> Result<berth_agent::Model> {
        let model = &saved.model;
        let base_url = Url::parse(&model.base_url).map_err(internal)?;
        let client = self.gateway.client(&base_url, saved.private).await;
        Ok(berth_agent::Model {
            id: model.id.to_string(),
            name: model.name.clone(),
            client: client.ok_or(Problem::PrivateAddress)?,
            base_url,
            protocol: model.protocol,
            api_key: saved.key.as_deref().map(Into::into),
            model: model.model.clone(),
            context_size: model.context_size,
            takes_images: model.takes_images,
            efforts: model.efforts.clone(),
            default_effort: model.default_effort.clone(),
        })
    }
}

pub fn check_multiplier(multiplier: Option<f64>) -> Result<()> {
    let is_sound = multiplier.is_none_or(|multiplier| MULTIPLIERS.contains(&multiplier));
    is_sound
        .then_some(())
        .ok_or(Problem::Malformed(Field::Multiplier))
}

fn check_details(model: &mut ConnectedModel) -> Result<()> {
    model.model = validate::value(&model.model, Field::Model)?.to_owned();
    validate::within(&model.model, limits::ID_CHARS, Field::Model)?;
    if model.model.is_empty() {
        return Err(Problem::Empty(Field::Model));
    }
    let is_named = !model.name.trim().is_empty();
    model.name = validate::name(if is_named { &model.name } else { &model.model })?;
    if !CONTEXT_SIZES.contains(&model.context_size) {
        return Err(Problem::Malformed(Field::ContextSize));
    }
    check_multiplier(model.multiplier)?;

    let typed = model.efforts.join(" ").to_lowercase();
    let mut efforts: Vec<String> = Vec::new();
    for word in typed.split(|each: char| each.is_whitespace() || ",;".contains(each)) {
        if !word.is_empty() && !efforts.iter().any(|effort| effort == word) {
            efforts.push(word.to_owned());
        }
        if efforts.len() > MOST_EFFORTS || word.len() > limits::NAME_CHARS {
            return Err(Problem::Malformed(Field::Effort));
        }
    }
    let default = model.default_effort.as_deref().unwrap_or_default();
    model.default_effort = match default.trim().to_lowercase() {
        default if efforts.contains(&default) => Some(default),
        default if default.is_empty() || efforts.is_empty() => {
            efforts.get(efforts.len() / 2).cloned()
        }
        _ => return Err(Problem::Malformed(Field::Effort)),
    };
    model.efforts = efforts;
    Ok(())
}

fn seal_context(model: ModelId) -> String {
    format!("connected_models/{model}")
}
