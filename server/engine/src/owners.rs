//! Builds every owner from those that it needs.

use std::sync::Arc;

use berth_gateway::Gateway;

use crate::{
    accounts::Accounts,
    agents::{Adapters, Agents, Catalogs, ChatGpt, Setups},
    alerts::Alerts,
    announcements::Announcer,
    attachments::Attachments,
    audit::Audit,
    bots::Bots,
    changes::Changes,
    chat_store::ChatStore,
    chats::{Chats, Slots},
    database::Database,
    dependants::Dependencies,
    disk::Disk,
    environments::Environments,
    intents::Intents,
    mcp::McpServers,
    models::Models,
    network::NetworkAccess,
    projects::Projects,
    review::Review,
    roles::Roles,
    schedules::Schedules,
    settings::Settings,
    skills::Skills,
    spend::Spend,
    tasks::Tasks,
    terminals::Terminals,
    tools::Tools,
    usage::Usage,
    variables::Variables,
    vault::Vault,
    watch::Watchers,
    workspaces::Workspaces,
};

/// Only the engine and the table of use cases see them all.
pub struct Owners {
    pub tasks: Tasks,
    pub intents: Arc<Intents>,
    pub disk: Arc<Disk>,
    pub dependencies: Arc<Dependencies>,
    pub audit: Arc<Audit>,
    pub accounts: Arc<Accounts>,
    pub roles: Arc<Roles>,
    pub bots: Arc<Bots>,
    pub models: Arc<Models>,
    pub variables: Arc<Variables>,
    pub skills: Arc<Skills>,
    pub environments: Arc<Environments>,
    pub mcp: Arc<McpServers>,
    pub network: Arc<NetworkAccess>,
    pub workspaces: Arc<Workspaces>,
    pub projects: Arc<Projects>,
    pub store: Arc<ChatStore>,
    pub chatgpt: Arc<ChatGpt>,
    pub catalogs: Arc<Catalogs>,
    pub agents: Arc<Agents>,
    pub attachments: Arc<Attachments>,
    pub review: Arc<Review>,
    pub alerts: Arc<Alerts>,
    pub chats: Arc<Chats>,
    pub terminals: Arc<Terminals>,
    pub watchers: Arc<Watchers>,
    pub schedules: Arc<Schedules>,
    pub spend: Arc<Spend>,
    pub usage: Arc<Usage>,
}

impl Owners {
    #[rustfmt::skip]
    pub fn new(settings: Arc<Settings>, database: Database, vault: Arc<Vault>) -> anyhow::Result<Self> {
        let tasks = Tasks::default();
        let announcer = Announcer::default();
        let changes = Arc::new(Changes::default());
        let gateway = Gateway::new()?;
        let packages = Arc::new(berth_adapters::Store::new(settings.packages_dir.clone()));
        let issuer = Arc::new(berth_chatgpt::Issuer::new(settings.openai_issuer.clone())?);
        let slots = Arc::new(Slots::new(settings.max_live_agents));

        let intents = Intents::new(&database, &tasks);
        let audit = Audit::new(&database);
        let accounts = Accounts::new(&database, &vault, &changes, &announcer, &intents, &audit);
        let roles = Roles::new(&database, &changes);
        let bots = Bots::new(&database, &changes, &announcer, &intents, &audit, &accounts);
        let models = Models::new(&database, &vault, &changes, &gateway, &audit, &accounts);
        let spend = Spend::new(&database, &changes);
        let variables = Variables::new(&database, &vault, &changes, &announcer, &audit);
        let mcp = McpServers::new(&database, &vault, &changes, &tasks, &announcer, &gateway, &audit, &bots);
        let network = NetworkAccess::new(&database, &vault, &changes, &announcer, &gateway, &audit, &bots);
        let workspaces = Workspaces::new(&changes, &tasks, &announcer, &intents, &bots);
        let skills = Skills::new(&settings, &database, &changes, &announcer, &network, &workspaces);
        let tools = Tools::new(&packages, &network, &workspaces);
        let projects = Projects::new(&settings, &database, &changes, &tasks, &announcer, &intents, &audit, &accounts, &bots, &variables, &network, &workspaces, &tools);
        let store = ChatStore::new(&database, &changes, &tasks, &bots);
        let setups = Setups::new(&database, &vault, &changes);
        let adapters = Adapters::new(&packages, &changes, &tasks);
        let chatgpt = ChatGpt::new(&issuer, &changes, &tasks, &announcer, &audit, &setups, &adapters);
        let catalogs = Catalogs::new(&database, &changes, &bots, &models, &setups, &projects);
        let agents = Agents::new(
            &settings, &database, &announcer, &audit, &bots, &models, &mcp, &network, &workspaces,
            &projects, &setups, &adapters, &chatgpt, &catalogs,
        );
        let attachments = Attachments::new(&settings, &database, &bots, &store);
        let review = Review::new(&database, &changes, &tasks, &store, &projects);
        let environments = Environments::new(&database, &changes, &tasks, &bots, &workspaces, &tools, &projects, &review);
        let disk = Disk::new(&settings, &database, &changes, &tasks, &announcer, &workspaces, &projects);
        let alerts = Alerts::new(&settings, &database, &vault, &changes, &tasks, &gateway, &accounts, &bots, &store);
        let chats = Chats::new(
            &settings, &tasks, &announcer, &slots, &audit, &accounts, &roles, &bots, &projects, &store,
            &setups, &catalogs, &agents, &attachments, &review, &alerts, &workspaces, &skills, &environments, &intents, &disk, &spend,
        );
        let terminals = Terminals::new(&changes, &tasks, &accounts, &bots, &network, &workspaces, &projects, &setups, &adapters, &agents, &review);
        let watchers = Watchers::new(&changes, &tasks, &accounts, &bots, &store, &alerts);
        let schedules = Schedules::new(&database, &changes, &accounts, &roles, &bots, &projects, &agents, &store, &chats, &spend);
        let usage = Usage::new(&spend, &accounts, &bots, &projects, &store, &schedules);

        let dependencies = Dependencies::new(&roles, &models, &store, &chats, &schedules);
        // Pages first, and then from the top down, so that what runs has ended before its files go.
        announcer.connect(&[
            changes, schedules.clone(), terminals.clone(), chats.clone(), attachments.clone(), agents.clone(),
            environments.clone(), projects.clone(), workspaces.clone(),
        ]);
        Ok(Self {
            tasks, audit, accounts, roles, bots, models, mcp, network, workspaces, projects, store, chatgpt, catalogs,
            agents, attachments, review, alerts, chats, terminals, watchers, schedules, variables, skills, environments,
            intents, disk, dependencies, spend, usage,
        })
    }
}
