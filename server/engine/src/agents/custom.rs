//! Agents that users add.

use std::collections::{BTreeMap, HashSet};

use berth_model::{
    AgentId, AuditAction, CustomAgent, CustomCredential, Field, Problem, Program, validate,
};

use super::{Agents, Setup, setups::Address};
use crate::{
    Result, addresses,
    announcements::Renewal,
    bots::ManagedBot,
    command_lines::{clean_variables, variable, words},
    edits,
};

impl Agents {
    pub async fn save_custom(
        &self,
        bot: &ManagedBot,
        agent: Option<AgentId>,
        custom: CustomAgent,
        before: Option<CustomAgent>,
    ) -> Result<AgentId> {
        let make = |setups: Vec<Setup>| {
            let mut setup = match agent {
                Some(id) => {
                    let is_it = |it: &&Setup| it.id == id && it.stored.custom.is_some();
                    setups.iter().find(is_it).ok_or(Problem::NotFound)?.clone()
                }
                None => Setup::blank(bot.id, AgentId(uuid::Uuid::new_v4().to_string())),
            };
            let custom = edits::merged(before, custom, setup.stored.custom.as_ref())?;
            apply(&mut setup, custom, bot.user().admin)?;
            let name = setup.name().to_lowercase();
            let has_name =
                |other: &Setup| other.id != setup.id && other.name().to_lowercase() == name;
            match setups.iter().any(has_name) {
                true => Err(Problem::NameTaken),
                false => Ok(setup),
            }
        };
        let setup = self.setups.save(bot.id, make).await?;
        self.audit
            .record(bot.actor(), AuditAction::CredentialSaved, setup.name())
            .await;
        self.adapters.prepare(&setup);
        self.renew(&setup, Renewal::NextTurn).await?;
        Ok(setup.id)
    }

    /// Its chats stay, to be read.
    pub async fn remove_custom(&self, bot: &ManagedBot, agent: AgentId) -> Result<()> {
        let setup = self.setups.get(bot.id, &agent).await?;
        let name = &setup.stored.custom.as_ref().ok_or(Problem::NotFound)?.name;
        self.setups.remove(bot.id, &agent).await?;
        self.renew(&setup, Renewal::SwitchedOff).await?;
        self.catalogs.forget_agent(bot.id, &agent).await?;
        self.audit
            .record(bot.actor(), AuditAction::CredentialRemoved, name)
            .await;
        let unset = self.bots.edit_settings(bot.id, |settings| {
            settings.default_agent.take_if(|default| *default == agent);
        });
        unset.await
    }
}

pub fn apply(setup: &mut Setup, mut custom: CustomAgent, by_admin: bool) -> Result<()> {
    let count = custom.variables.len() + custom.credentials.len();
    addresses::check_list_length(count, Field::Variable)?;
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
    // A variable that was renamed keeps its secret, if only one has lost its name.
    let is_named = |name: &str| (custom.credentials.iter()).any(|it| it.variable.trim() == name);
    let unnamed = (setup.secrets.custom.iter()).filter(|(name, _)| !is_named(name));
    let mut unnamed = Vec::from_iter(unnamed.map(|(_, saved)| saved));
    let mut renamed = unnamed.pop().filter(|_| unnamed.is_empty());
    for credential in &mut custom.credentials {
        credential.variable = variable(&credential.variable, &mut names)?;
        credential.base_url_variable = match credential.base_url_variable.trim() {
            "" => String::new(),
            name => variable(name, &mut names)?,
        };
        let url = addresses::clean_url(&credential.address, Field::Host)?;
        let url = url.ok_or(Problem::Empty(Field::Host))?;
        let saved = setup.secrets.custom.get(&credential.variable);
        let saved = saved.or_else(|| renamed.take_if(|_| credential.saved));
        let typed = validate::secret(&std::mem::take(&mut credential.secret), Field::ApiKey)?;
        let kept = saved.map(|(address, secret)| (address.url.as_str(), secret));
        let secret = addresses::kept_secret(typed, kept, &url)?;
        if credential.saved && secret.is_none() {
            return Err(Problem::Empty(Field::ApiKey));
        }
        let address = Address::replacing(saved.map(|(address, _)| address), url, by_admin);
        credential.address = address.url.trim_end_matches('/').to_owned();
        credential.saved = secret.is_some();
        secrets.extend(secret.map(|secret| (credential.variable.clone(), (address, secret))));
    }

    let package = |custom: &CustomAgent| match &custom.program {
        Program::Npm(spec) => berth_adapters::parse_spec(spec).map(|(package, _)| package),
        Program::Command(_) => None,
    };
    if setup.stored.custom.as_ref().and_then(package) != package(&custom) {
        setup.stored.last_working_version = None;
        setup.stored.pinned_version = None;
    }
    setup.stored.custom = Some(custom);
    setup.stored.enabled = true;
    setup.secrets.custom = secrets;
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
