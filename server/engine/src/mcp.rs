//! A bot's MCP servers. One that is a command runs in the workspace; an HTTP one's secret stays out of it.

mod oauth;
mod query;
mod sign_in;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use berth_gateway::Gateway;
use berth_model::{
    AuditAction, BotId, Field, McpServer, McpServerId, McpTransport, Problem, Topic, validate,
};
use serde::{Deserialize, Serialize};
pub use sign_in::SignInTarget;
use sign_in::{PendingSignIn, SignIn};
use sqlx::FromRow;

use crate::{
    Result, addresses,
    announcements::{Affected, Announcement, Announcer, Renewal},
    audit::Audit,
    bots::{Bots, ManagedBot},
    changes::Changes,
    command_lines,
    database::{Database, Flag, Id},
    edits,
    keyed_locks::KeyedLocks,
    tasks::Tasks,
    vault::Vault,
};

/// Model services refuse a tool name above 64 characters, and agents put this name in each.
const NAME_CHARS: usize = 32;

owner! {
    McpServers
    needs {
        database: Database, vault: Arc<Vault>, changes: Arc<Changes>, tasks: Tasks, announcer: Announcer,
        gateway: Gateway, audit: Arc<Audit>, bots: Arc<Bots>,
    }
    keeps {
        editing: tokio::sync::Mutex<()>,
        /// A refresh token may work only once, so one refresh runs at a time and the next sees its result.
        refreshing: KeyedLocks<McpServerId>,
        pending: Mutex<Vec<PendingSignIn>>,
    }
}

#[derive(FromRow)]
struct ServerRow {
    id: Id<McpServerId>,
    private: Flag,
    sealed_server: String,
}

/// With its secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedServer {
    #[serde(flatten)]
    pub server: McpServer,
    #[serde(default)]
    sign_in: SignIn,
    /// An administrator vouches for its address, which may therefore be a private one.
    #[serde(skip)]
    pub private: bool,
}

impl McpServers {
    pub async fn saved(&self, bot: BotId) -> Result<Vec<SavedServer>> {
        let query = "SELECT id, private, sealed_server FROM mcp_servers WHERE bot_id = $1 ORDER BY folded_name";
        let open = |row: ServerRow| {
            Ok(SavedServer {
                private: row.private.0,
                ..self
                    .vault
                    .unseal(&seal_context(row.id.0), &row.sealed_server)?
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
        let saved = self.saved(bot.id).await?;
        Ok(saved.iter().map(without_secrets).collect())
    }

    pub async fn save(
        &self,
        bot: &ManagedBot,
        form: McpServer,
        before: Option<McpServer>,
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        let (mut earlier, others): (Vec<_>, Vec<_>) = (self.saved(bot.id).await?)
            .into_iter()
            .partition(|it| it.server.id == form.id);
        let earlier = earlier.pop();
        let form = edits::merged(before, form, earlier.as_ref().map(without_secrets).as_ref())?;
        let saved = self.check(bot, form).await?;
        let server = &saved.server;
        if others
            .iter()
            .any(|it| it.server.name.eq_ignore_ascii_case(&server.name))
        {
            return Err(Problem::NameTaken);
        }
        if earlier
            .as_ref()
            .is_none_or(|it| identity(&it.server) != identity(server))
        {
            for each in earlier.iter().chain([&saved]) {
                self.free_name(bot, &each.server).await?;
            }
        }
        self.store(bot.id, &saved).await?;
        if let Some(earlier) = earlier.filter(|_| saved.sign_in.grant().is_none()) {
            self.revoke(bot.id, &earlier).await?;
        }
        self.changed(bot, AuditAction::CredentialSaved, server)
            .await
    }

    /// Call it with `editing` held.
    async fn store(&self, bot: BotId, saved: &SavedServer) -> Result<()> {
        let id = saved.server.id;
        let sealed = self.vault.seal(&seal_context(id), saved)?;
        let folded = saved.server.name.to_lowercase();
        let save = "INSERT INTO mcp_servers (id, bot_id, folded_name, private, sealed_server) VALUES ($1, $2, $3, $4, $5)
                    ON CONFLICT (id) DO UPDATE SET folded_name = $3, private = $4, sealed_server = $5 WHERE mcp_servers.bot_id = $2";
        let save = sql!(save, id, bot, folded, saved.private, sealed);
        self.database.run_on_row(save.claiming_name()).await
    }

    pub async fn remove(&self, bot: &ManagedBot, id: McpServerId) -> Result<()> {
        let _editing = self.editing.lock().await;
        let saved = self.find(bot.id, id).await?.ok_or(Problem::NotFound)?;
        self.free_name(bot, &saved.server).await?;
        let delete = sql!("DELETE FROM mcp_servers WHERE id = $1", id);
        self.database.run(delete).await?;
        self.revoke(bot.id, &saved).await?;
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
            McpTransport::Http {
                url, secret, oauth, ..
            } => {
                // A slash at its end stays, since some servers answer only with it.
                let address = addresses::clean_endpoint(url, Field::BaseUrl)?;
                let mut address = address.ok_or(Problem::Empty(Field::BaseUrl))?;
                let (mut saved_url, mut saved_secret) = (None, None);
                if let Some(before) = &before
                    && let McpTransport::Http {
                        url,
                        secret,
                        oauth: saved_oauth,
                        ..
                    } = &before.server.transport
                {
                    saved_url = Some(url.as_str());
                    // The server's secret and an OAuth client's go to different places.
                    saved_secret = secret
                        .as_ref()
                        .filter(|_| saved_oauth.is_some() == oauth.is_some());
                }
                query::unmask(&mut address, saved_url)?;
                if let Some(before) = &before
                    && saved_url == Some(address.as_str())
                {
                    // Switching another's server on or off is not vouching for its address.
                    let vouches = private && before.server.enabled == server.enabled;
                    private = before.private || vouches;
                }
                if addresses::is_plainly_private(&address) && !private {
                    return Err(Problem::PrivateAddress);
                }
                *secret =
                    addresses::kept_secret(secret.take(), saved_url.zip(saved_secret), &address)?;
                *url = address.into();
                if let Some(oauth) = oauth {
                    oauth.client_id = validate::unwrapped(&oauth.client_id, Field::Value)?;
                }
            }
        }
        let mut checked = SavedServer {
            server,
            sign_in: SignIn::SignedOut,
            private,
        };
        if let Some(before) = before.filter(|it| it.sign_in_target() == checked.sign_in_target()) {
            checked.sign_in = before.sign_in;
        }
        Ok(checked)
    }
}

fn without_secrets(saved: &SavedServer) -> McpServer {
    let mut server = saved.server.clone();
    if let McpTransport::Http {
        url,
        secret,
        has_secret,
        oauth,
        ..
    } = &mut server.transport
    {
        *url = query::masked(url);
        *has_secret = secret.take().is_some();
        if let Some(oauth) = oauth {
            oauth.sign_in = saved.sign_in.shown();
        }
    }
    server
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
