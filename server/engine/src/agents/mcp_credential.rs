//! What the gateway puts into a request to an MCP server, and what the chat is told when that fails.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use berth_chat::Report;
use berth_gateway::{Answer, Credential, Preview};
use berth_model::{BotId, Event, Notice, Problem};
use secrecy::{ExposeSecret, SecretString};

use super::ModelWatch;
use crate::{
    Result,
    mcp::{McpServers, SignInTarget},
};

const SIGNED_OUT: &str =
    "Berth is not signed in to this MCP server; the bot's owner can sign in on its MCP tab.";

pub enum McpSecret {
    Fixed(String),
    SignIn(Arc<McpServers>, BotId, SignInTarget),
}

pub struct McpCredential {
    name: String,
    secret: McpSecret,
    watch: Arc<dyn ModelWatch>,
    /// Since the last request that worked. Agents retry, and the chat is told once.
    told: Mutex<Vec<Notice>>,
}

impl McpCredential {
    pub fn new(name: &str, secret: McpSecret, watch: &Arc<dyn ModelWatch>) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            secret,
            watch: watch.clone(),
            told: Mutex::default(),
        })
    }

    async fn refresh(&self, rejected: Option<&SecretString>) -> Result<Option<String>> {
        let (servers, bot, target) = match &self.secret {
            McpSecret::Fixed(secret) => return Ok(rejected.is_none().then(|| secret.clone())),
            McpSecret::SignIn(servers, bot, target) => (servers, *bot, target),
        };
        let rejected = rejected.map(|token| token.expose_secret().to_owned());
        let token = servers.fresh_token(bot, target, rejected).await;
        match &token {
            Ok(Some(_)) => {}
            Ok(None) => self.ask_for_sign_in(),
            Err(Problem::McpSignInFailed { detail }) => {
                self.warn(&format!("its sign-in was not refreshed: {detail}"))
            }
            Err(problem) => self.warn(&problem.to_string()),
        }
        token
    }

    fn ask_for_sign_in(&self) {
        let name = self.name.clone();
        self.tell(Notice::McpSignInNeeded { name });
    }

    fn warn(&self, why: &str) {
        let detail = format!("MCP server {}: {why}", self.name);
        self.tell(Notice::Warning { detail });
    }

    fn tell(&self, notice: Notice) {
        let mut told = self.told.lock().unwrap();
        if !told.contains(&notice) {
            told.push(notice.clone());
            self.watch.report(Report::Event(Event::Notice(notice)));
        }
    }
}

#[async_trait]
impl Credential for McpCredential {
    /// A 403 says why, where a 401 would send the agent into a sign-in of its own.
    async fn permit(&self, _: Preview<'_>) -> Result<(), &'static str> {
        match self.refresh(None).await {
            Ok(None) => Err(SIGNED_OUT),
            // A token that is only close to its expiry still works.
            Ok(Some(_)) | Err(_) => Ok(()),
        }
    }

    async fn secret(&self) -> Option<SecretString> {
        let secret = match &self.secret {
            McpSecret::Fixed(secret) => secret.clone(),
            McpSecret::SignIn(servers, bot, target) => {
                servers.access_token(*bot, target).await.ok()??
            }
        };
        Some(secret.into())
    }

    async fn renew(&self, rejected: &SecretString) -> Option<SecretString> {
        Some(self.refresh(Some(rejected)).await.ok()??.into())
    }

    fn answered(&self, answer: Answer<'_>) -> Option<berth_gateway::Tap> {
        let is_explained = !self.told.lock().unwrap().is_empty();
        match (answer.result.map(|(status, _)| status), &self.secret) {
            (Ok(200..300), _) => self.told.lock().unwrap().clear(),
            _ if is_explained => {}
            // Even a refreshed token was rejected.
            (Ok(401), McpSecret::SignIn(..)) => self.ask_for_sign_in(),
            (Err(why), _) => self.warn(&why.to_string()),
            (Ok(_), _) => {}
        }
        None
    }
}
