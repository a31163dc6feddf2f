//! The OpenAI-compatible models that people connect for the built-in agent.

use berth_model::{
    AuditAction, ConnectedModel, Field, ListedModel, ModelId, Problem, Topic, UserId, limits,
    validate,
};
use url::Url;

use crate::{
    Caller, Engine, Result,
    agents::{Address, MULTIPLIERS},
    database::{Id, Json},
    failure::internal,
    network, now,
};

const CONTEXT_SIZES: std::ops::RangeInclusive<u64> = 2048..=100_000_000;
const MOST_EFFORTS: usize = 20;

pub struct Connection {
    pub model: ConnectedModel,
    owner: UserId,
    private: bool,
    key: Option<String>,
}

impl Caller {
    pub async fn connected_models(&self) -> Result<Vec<ConnectedModel>> {
        let connections = self.engine.models_of(self.user.id).await?.into_iter();
        Ok(connections
            .map(|connection| ConnectedModel {
                editable: self.may_edit(&connection),
                ..connection.model
            })
            .collect())
    }

    fn may_edit(&self, connection: &Connection) -> bool {
        self.user.admin || connection.owner == self.user.id
    }

    pub async fn save_connected_model(&self, model: ConnectedModel) -> Result<()> {
        let Connection {
            mut model,
            owner,
            private,
            key,
        } = self.connection(model).await?;
        check_details(&mut model)?;
        let others = self.engine.models_of(self.user.id).await?;
        if others.iter().any(|other| {
            other.model.id != model.id
                && other.model.name.to_lowercase() == model.name.to_lowercase()
        }) {
            return Err(Problem::NameTaken);
        }
        let sealed = self
            .engine
            .vault
            .seal(&place(model.id), &key)
            .map_err(internal)?;
        let save = "INSERT INTO connected_models (id, owner_id, model, private, sealed_key, created_at) VALUES ($1, $2, $3, $4, $5, $6)
                    ON CONFLICT (id) DO UPDATE SET model = $3, private = $4, sealed_key = $5 WHERE connected_models.owner_id = $2";
        if self
            .engine
            .database
            .run(sql!(
                save,
                model.id,
                owner,
                Json(&model),
                private,
                sealed,
                now()
            ))
            .await?
            == 0
        {
            return Err(Problem::NotFound);
        }
        self.audit(None, AuditAction::CredentialSaved, &model.name)
            .await;
        // Whether the built-in agent is ready changes with it, in every bot.
        self.engine.changes.announce(Topic::Everything);
        Ok(())
    }

    pub async fn remove_connected_model(&self, model: ModelId) -> Result<()> {
        let saved = self
            .saved_connection(model)
            .await?
            .ok_or(Problem::NotFound)?;
        self.engine
            .database
            .run(sql!("DELETE FROM connected_models WHERE id = $1", model))
            .await?;
        self.audit(None, AuditAction::CredentialRemoved, &saved.model.name)
            .await;
        self.engine.changes.announce(Topic::Everything);
        Ok(())
    }

    /// What the service at the form's address offers. Only the address and the key need be filled in.
    pub async fn list_service_models(&self, model: ConnectedModel) -> Result<Vec<ListedModel>> {
        let model = self.engine.usable(&self.connection(model).await?)?;
        berth_agent::list_models(&model.client, &model.base_url, model.api_key.as_ref())
            .await
            .map_err(Problem::AgentFailed)
    }

    /// Tests the form as it stands, saved or not.
    pub async fn test_connected_model(&self, model: ConnectedModel) -> Result<()> {
        let mut connection = self.connection(model).await?;
        check_details(&mut connection.model)?;
        berth_agent::test_model(&self.engine.usable(&connection)?)
            .await
            .map_err(Problem::AgentFailed)
    }

    async fn saved_connection(&self, id: ModelId) -> Result<Option<Connection>> {
        match self
            .engine
            .models_of(self.user.id)
            .await?
            .into_iter()
            .find(|connection| connection.model.id == id)
        {
            Some(connection) if !self.may_edit(&connection) => Err(Problem::AdminOnly),
            saved => Ok(saved),
        }
    }

    /// Settles the form's address and key.
    async fn connection(&self, mut model: ConnectedModel) -> Result<Connection> {
        let saved = self.saved_connection(model.id).await?;
        let url = network::api_root(
            network::clean_url(&model.base_url, Field::BaseUrl)?
                .ok_or(Problem::Empty(Field::BaseUrl))?,
        );
        if network::is_plainly_private(&url) && !self.user.admin {
            return Err(Problem::PrivateAddress);
        }
        let key = kept_secret(
            model.api_key.take(),
            saved
                .as_ref()
                .and_then(|saved| Some((saved.model.base_url.as_str(), saved.key.as_ref()?))),
            &url,
        )?;
        (model.base_url, model.has_api_key) = (url.into(), key.is_some());
        Ok(Connection {
            model,
            owner: saved.map_or(self.user.id, |saved| saved.owner),
            private: self.user.admin,
            key,
        })
    }
}

/// The secret that was typed or else the saved one, which never moves to another origin.
pub fn kept_secret(
    typed: Option<String>,
    saved: Option<(&str, &String)>,
    url: &Url,
) -> Result<Option<String>> {
    match (typed, saved) {
        (Some(typed), _) => validate::secret(&typed, Field::ApiKey),
        (None, Some((saved_url, secret))) if Address::same_origin(Some(saved_url), Some(url)) => {
            Ok(Some(secret.clone()))
        }
        (None, Some(_)) => Err(Problem::SecretNeededForNewAddress),
        (None, None) => Ok(None),
    }
}

fn check_details(model: &mut ConnectedModel) -> Result<()> {
    model.model = validate::value(&model.model, Field::Model)?.to_owned();
    validate::within(&model.model, limits::ID_CHARS, Field::Model)?;
    if model.model.is_empty() {
        return Err(Problem::Empty(Field::Model));
    }
    model.name = validate::name(if model.name.trim().is_empty() {
        &model.model
    } else {
        &model.name
    })?;
    if !CONTEXT_SIZES.contains(&model.context_size) {
        return Err(Problem::Malformed(Field::ContextSize));
    }
    if model
        .multiplier
        .is_some_and(|multiplier| !MULTIPLIERS.contains(&multiplier))
    {
        return Err(Problem::Malformed(Field::Multiplier));
    }

    let mut efforts: Vec<String> = Vec::new();
    for word in model
        .efforts
        .join(" ")
        .to_lowercase()
        .split(|each: char| each.is_whitespace() || ",;".contains(each))
    {
        if efforts.len() > MOST_EFFORTS || word.len() > limits::NAME_CHARS {
            return Err(Problem::Malformed(Field::Effort));
        }
        if !word.is_empty() && !efforts.iter().any(|effort| effort == word) {
            efforts.push(word.to_owned());
        }
    }
    model.default_effort = match model
        .default_effort
        .as_ref()
        .map(|effort| effort.trim().to_lowercase())
        .filter(|effort| !effort.is_empty())
    {
        Some(effort) if efforts.contains(&effort) => Some(effort),
        Some(_) if !efforts.is_empty() => return Err(Problem::Malformed(Field::Effort)),
        _ => efforts.get(efforts.len() / 2).cloned(),
    };
    model.efforts = efforts;
    Ok(())
}

fn place(model: ModelId) -> String {
    format!("connected_models/{model}")
}

impl Engine {
    /// The user's own and the administrators', oldest first.
    pub(crate) async fn models_of(&self, user: UserId) -> Result<Vec<Connection>> {
        let query = "SELECT model, owner_id, private, sealed_key FROM connected_models JOIN users ON users.id = owner_id
                     WHERE owner_id = $1 OR admin = 1 ORDER BY created_at";
        let rows: Vec<(Json<ConnectedModel>, Id<UserId>, i64, String)> =
            self.database.all(sql!(query, user)).await?;
        let open =
            |(Json::<ConnectedModel>(model), Id(owner), private, sealed): (_, _, i64, String)| {
                Ok(Connection {
                    key: self
                        .vault
                        .unseal(&place(model.id), &sealed)
                        .map_err(internal)?,
                    model,
                    owner,
                    private: private != 0,
                })
            };
        rows.into_iter().map(open).collect()
    }

    pub(crate) fn usable(
        &self,
        Connection {
            model,
            private,
            key,
            ..
        }: &Connection,
    ) -> Result<berth_agent::Model> {
        let base_url = Url::parse(&model.base_url).map_err(internal)?;
        Ok(berth_agent::Model {
            id: model.id.to_string(),
            name: model.name.clone(),
            client: self
                .gateway
                .client(&base_url, *private)
                .ok_or(Problem::PrivateAddress)?,
            base_url,
            api_key: key.as_deref().map(Into::into),
            model: model.model.clone(),
            context_size: model.context_size,
            takes_images: model.takes_images,
            efforts: model.efforts.clone(),
            default_effort: model.default_effort.clone(),
        })
    }
}
