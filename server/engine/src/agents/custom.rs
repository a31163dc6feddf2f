//! Agents that users add.

use std::collections::{BTreeMap, HashSet};

use berth_model::{
    AgentId, AuditAction, BotId, CustomAgent, CustomCredential, Field, Problem, Program, Topic,
    limits, validate,
};

use super::{Address, Setup};
use crate::{Caller, Result, chats::Renewal, network};

impl Caller {
    pub async fn save_custom_agent(
        &self,
        bot: BotId,
        agent: Option<AgentId>,
        custom: CustomAgent,
    ) -> Result<AgentId> {
        self.manage(bot).await?;
        let editing = self.engine.editing.lock().await;
        let setups = self.engine.setups(bot).await?;
        let mut setup = match agent {
            Some(id) => setups
                .iter()
                .find(|setup| setup.id == id && setup.stored.custom.is_some())
                .ok_or(Problem::NotFound)?
                .clone(),
            None => Setup::blank(bot, AgentId(uuid::Uuid::new_v4().to_string())),
        };
        apply(&mut setup, custom, self.user.admin)?;
        if setups.iter().any(|other| {
            other.id != setup.id && other.name().to_lowercase() == setup.name().to_lowercase()
        }) {
            return Err(Problem::NameTaken);
        }
        self.engine.store_setup(&setup).await?;
        drop(editing);
        self.audit(Some(bot), AuditAction::CredentialSaved, setup.name())
            .await;

        self.engine
            .renew_agent(bot, &setup.id, Renewal::NextTurn)
            .await?;
        self.engine.begin_resolving(&setup);
        Ok(setup.id)
    }

    /// Its chats stay, to be read.
    pub async fn remove_custom_agent(&self, bot: BotId, agent: AgentId) -> Result<()> {
        self.manage(bot).await?;
        let setup = self.engine.setup(bot, &agent).await?;
        let custom = setup.stored.custom.ok_or(Problem::NotFound)?;
        for delete in [
            "DELETE FROM agent_setups WHERE bot_id = $1 AND agent = $2",
            "DELETE FROM catalogs WHERE bot_id = $1 AND agent = $2",
            "DELETE FROM commands WHERE bot_id = $1 AND agent = $2",
        ] {
            self.engine.database.run(sql!(delete, bot, agent)).await?;
        }
        self.audit(Some(bot), AuditAction::CredentialRemoved, &custom.name)
            .await;
        self.engine
            .edit_bot_settings(bot, |settings| {
                drop(settings.default_agent.take_if(|default| *default == agent))
            })
            .await?;
        self.engine.changes.announce(Topic::Agents(bot));
        self.engine.renew_agent(bot, &agent, Renewal::Now).await
    }
}

fn apply(setup: &mut Setup, mut custom: CustomAgent, by_admin: bool) -> Result<()> {
    if custom.variables.len() + custom.credentials.len() > limits::LIST_ITEMS {
        return Err(Problem::TooLong {
            field: Field::Variable,
            limit: limits::LIST_ITEMS,
        });
    }
    custom.name = validate::name(&custom.name)?;
    custom.program = clean_program(&custom.program)?;
    custom.arguments = custom.arguments.trim().to_owned();
    words(&custom.arguments)?;

    let mut names = HashSet::new();
    clean_variables(&mut custom.variables, &mut names)?;

    let mut secrets = BTreeMap::new();
    custom
        .credentials
        .retain(|credential| *credential != CustomCredential::default());
    for credential in &mut custom.credentials {
        credential.variable = variable(&credential.variable, &mut names)?;
        credential.base_url_variable = match credential.base_url_variable.trim() {
            "" => String::new(),
            name => variable(name, &mut names)?,
        };
        let url = network::clean_url(&credential.address, Field::Host)?;
        let saved = setup.secrets.custom.get(&credential.variable);
        let secret = match (
            validate::secret(&std::mem::take(&mut credential.secret), Field::ApiKey)?,
            saved,
        ) {
            (Some(secret), _) => Some(secret),
            (None, Some((address, secret)))
                if Address::same_origin(Some(&address.url), url.as_ref()) =>
            {
                Some(secret.clone())
            }
            (None, Some(_)) => return Err(Problem::SecretNeededForNewAddress),
            (None, None) => None,
        };
        let address = Address::replacing(saved.map(|(address, _)| address), url, by_admin)
            .ok_or(Problem::Empty(Field::Host))?;
        credential.address = address.url.trim_end_matches('/').to_owned();
        credential.saved = secret.is_some();
        secrets.extend(secret.map(|secret| (credential.variable.clone(), (address, secret))));
    }

    let package = |custom: &CustomAgent| match &custom.program {
        Program::Npm(spec) => berth_adapters::parse_spec(spec).map(|(package, _)| package),
        Program::Command(_) => None,
    };
    if setup.stored.custom.as_ref().and_then(package) != package(&custom) {
        (
            setup.stored.last_working_version,
            setup.stored.pinned_version,
        ) = (None, None);
    }
    (
        setup.stored.custom,
        setup.secrets.custom,
        setup.stored.enabled,
    ) = (Some(custom), secrets, true);
    setup.credential_changed(setup.stored.mode);
    Ok(())
}

fn clean_program(program: &Program) -> Result<Program> {
    match program {
        Program::Npm(spec) => match validate::value(spec, Field::Package)? {
            "" => Err(Problem::Empty(Field::Package)),
            spec if berth_adapters::parse_spec(spec).is_none() => {
                Err(Problem::Malformed(Field::Package))
            }
            spec => Ok(Program::Npm(spec.to_owned())),
        },
        Program::Command(command) if words(command)?.is_empty() => {
            Err(Problem::Empty(Field::Command))
        }
        Program::Command(command) => Ok(Program::Command(command.trim().to_owned())),
    }
}

pub fn words(text: &str) -> Result<Vec<String>> {
    validate::within(text, limits::VALUE_CHARS, Field::Command)?;
    shlex::split(&text.replace("\r\n", "\n"))
        .filter(|_| !text.contains('\0'))
        .ok_or(Problem::Malformed(Field::Command))
}

pub fn clean_variables(
    variables: &mut Vec<(String, String)>,
    taken: &mut HashSet<String>,
) -> Result<()> {
    variables.retain(|(name, value)| !name.trim().is_empty() || !value.trim().is_empty());
    for (name, value) in variables {
        *name = variable(name, taken)?;
        *value = value.trim().to_owned();
        validate::within(value, limits::VALUE_CHARS, Field::Variable)?;
        if value.contains('\0') {
            return Err(Problem::Malformed(Field::Variable));
        }
    }
    Ok(())
}

fn variable(name: &str, taken: &mut HashSet<String>) -> Result<String> {
    let name = validate::value(name, Field::Variable)?.trim_start_matches('$');
    if name.is_empty() {
        return Err(Problem::Empty(Field::Variable));
    }
    let well_formed = name
        .chars()
        .all(|each| each.is_ascii_alphanumeric() || each == '_')
        && !name.starts_with(char::is_numeric);
    if well_formed && taken.insert(name.to_owned()) {
        Ok(name.to_owned())
    } else {
        Err(Problem::Malformed(Field::Variable))
    }
}
