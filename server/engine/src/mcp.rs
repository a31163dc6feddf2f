//! A bot's MCP servers. One that is a command runs in the workspace; an HTTP one's secret stays out of it.

use std::{collections::HashSet, sync::Arc};

use berth_model::{
    AuditAction, BotId, Field, McpServer, McpServerId, McpTransport, Problem, Topic, validate,
};
use sqlx::FromRow;

use crate::{
    Result, addresses,
    announcements::{Affected, Announcement, Announcer, Renewal},
    audit::Audit,
    bots::ManagedBot,
    changes::Changes,
    command_lines,
    database::{Database, Flag, Id},
    edits,
    vault::Vault,
};

/// Model services refuse a tool name above 64 characters, and agents put this name in each.
const NAME_CHARS: usize = 32;

owner! {
    McpServers
    needs { database: Database, vault: Arc<Vault>, changes: Arc<Changes>, announcer: Announcer, audit: Arc<Audit> }
    keeps { editing: tokio::sync::Mutex<()> }
}

#[derive(FromRow)]
struct ServerRow {
    id: Id<McpServerId>,
    private: Flag,
    sealed_server: String,
}

/// With its secret.
pub struct SavedServer {
    pub server: McpServer,
    /// An administrator vouches for its address, which may therefore be a private one.
    pub private: bool,
}

impl McpServers {
    pub async fn saved(&self, bot: BotId) -> Result<Vec<SavedServer>> {
        let query = "SELECT id, private, sealed_server FROM mcp_servers WHERE bot_id = $1 ORDER BY folded_name";
        let open = |row: ServerRow| {
            let context = seal_context(row.id.0);
            Ok(SavedServer {
                server: self.vault.unseal(&context, &row.sealed_server)?,
                private: row.private.0,
            })
        };
        let rows = self.database.all(sql!(query, bot)).await?;
        rows.into_iter().map(open).collect()
    }

    async fn find(&self, bot: BotId, id: McpServerId) -> Result<Option<SavedServer>> {
        let saved = self.saved(bot).await?;
        Ok(saved.into_iter().find(|it| it.server.id == id))
    }

    pub async fn list(&self, bot: &ManagedBot) -> Result<Vec<McpServer>> {
        let without_secret = |SavedServer { mut server, .. }| {
            if let McpTransport::Http {
                secret, has_secret, ..
            } = &mut server.transport
            {
                *has_secret = secret.take().is_some();
            }
            server
        };
        let saved = self.saved(bot.id).await?;
        Ok(saved.into_iter().map(without_secret).collect())
    }

    pub async fn save(
        &self,
        bot: &ManagedBot,
        form: McpServer,
        before: Option<McpServer>,
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        let (saved, others): (Vec<_>, Vec<_>) = self
            .list(bot)
            .await?
            .into_iter()
            .partition(|it| it.id == form.id);
        let form = edits::merged(before, form, saved.first())?;
        let SavedServer { server, private } = self.check(bot, form).await?;
        if others
            .iter()
            .any(|it| it.name.eq_ignore_ascii_case(&server.name))
        {
            return Err(Problem::NameTaken);
        }
        if saved
            .first()
            .is_none_or(|it| identity(it) != identity(&server))
        {
            for server in saved.iter().chain([&server]) {
                self.free_name(bot, server).await?;
            }
        }
        let sealed = self.vault.seal(&seal_context(server.id), &server)?;
        let folded = server.name.to_lowercase();
        let save = "INSERT INTO mcp_servers (id, bot_id, folded_name, private, sealed_server) VALUES ($1, $2, $3, $4, $5)
                    ON CONFLICT (id) DO UPDATE SET folded_name = $3, private = $4, sealed_server = $5 WHERE mcp_servers.bot_id = $2";
        let save = sql!(save, server.id, bot.id, folded, private, sealed);
        self.database.run_on_row(save.claiming_name()).await?;
        self.changed(bot, AuditAction::CredentialSaved, &server)
            .await
    }

    pub async fn remove(&self, bot: &ManagedBot, id: McpServerId) -> Result<()> {
        let saved = self.find(bot.id, id).await?.ok_or(Problem::NotFound)?;
        self.free_name(bot, &saved.server).await?;
        let delete = sql!("DELETE FROM mcp_servers WHERE id = $1", id);
        self.database.run(delete).await?;
        self.changed(bot, AuditAction::CredentialRemoved, &saved.server)
            .await
    }

    async fn free_name(&self, bot: &ManagedBot, server: &McpServer) -> Result<()> {
        self.announcer
            .announce(Announcement::McpNameFreed(bot.id, server.name.clone()))
            .await
    }

    async fn changed(&self, bot: &ManagedBot, how: AuditAction, server: &McpServer) -> Result<()> {
        self.audit.record(bot.actor(), how, &server.name).await;
        self.changes.announce(Topic::Agents(bot.id));
        self.announcer
            .setup_changed(bot.id, Affected::Everything, Renewal::NextTurn)
            .await
    }

    /// Cleans the form, and settles its address and secret.
    pub async fn check(&self, bot: &ManagedBot, mut server: McpServer) -> Result<SavedServer> {
        server.name = validate::name(&server.name)?.replace(' ', "-");
        validate::within(&server.name, NAME_CHARS, Field::Name)?;
        let is_allowed = |each: char| each.is_ascii_alphanumeric() || "-_".contains(each);
        if !server.name.chars().all(is_allowed) {
            return Err(Problem::Malformed(Field::Name));
        }
        let before = self.find(bot.id, server.id).await?;
        let mut private = bot.user().admin;
        match &mut server.transport {
            McpTransport::Stdio { command, .. } if command_lines::words(command)?.is_empty() => {
                return Err(Problem::Empty(Field::Command));
            }
            McpTransport::Stdio { variables, .. } => {
                addresses::check_list_length(variables.len(), Field::Variable)?;
                command_lines::clean_variables(variables, &mut HashSet::new())?
            }
            McpTransport::Http { url, secret, .. } => {
                let address = addresses::clean_url(url, Field::BaseUrl)?;
                let mut address = address.ok_or(Problem::Empty(Field::BaseUrl))?;
                // Some servers answer only at the address with the slash.
                if url.trim().ends_with('/') && !address.path().ends_with('/') {
                    address.set_path(&format!("{}/", address.path()));
                }
                let mut saved_secret = None;
                if let Some(before) = &before
                    && let McpTransport::Http { url, secret, .. } = &before.server.transport
                {
                    if *url == address.as_str() {
                        // Switching another's server on or off is not vouching for its address.
                        let vouches = private && before.server.enabled == server.enabled;
                        private = before.private || vouches;
                    }
                    saved_secret = secret.as_ref().map(|secret| (url.as_str(), secret));
                }
                if addresses::is_plainly_private(&address) && !private {
                    return Err(Problem::PrivateAddress);
                }
                *secret = addresses::kept_secret(secret.take(), saved_secret, &address)?;
                *url = address.into();
            }
        }
        Ok(SavedServer { server, private })
    }
}

/// What a rule about its tools was given for.
fn identity(server: &McpServer) -> [&str; 2] {
    let (McpTransport::Stdio {
        command: target, ..
    }
    | McpTransport::Http { url: target, .. }) = &server.transport;
    [&server.name, target]
}

fn seal_context(server: McpServerId) -> String {
    format!("mcp_servers/{server}")
}
