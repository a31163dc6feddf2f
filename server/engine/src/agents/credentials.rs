//! Gives an agent placeholders, and the gateway the routes on which it swaps them.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use berth_acp::Login;
use berth_gateway::{Answer, Credential, Route};
use berth_model::{BotId, Problem, SetupMode, Stop, StopReason};
use berth_workspace::GATEWAY;
use secrecy::SecretString;
use url::Url;

use super::Setup;
use crate::{Engine, network::api_root};

/// Shaped like the real ones, which the agents look at.
const KEY_PLACEHOLDER: &str = "sk-berth-placeholder-for-the-gateway";
const TOKEN_PLACEHOLDER: &str = "sk-ant-oat01-berth-placeholder-for-the-gateway";
const MODEL_PATHS: [&str; 4] = [
    "/messages",
    "/responses",
    "/chat/completions",
    "enerateContent",
];

/// A model request that failed. The gateway sees it while an agent may retry in silence.
pub enum ModelFailure {
    CredentialRejected,
    /// The sign-in has run out, and its issuer cannot be reached.
    RefreshFailed {
        detail: String,
    },
    Other {
        detail: String,
    },
}

impl ModelFailure {
    /// How the turn ends, unless a retry may help.
    pub fn stop(&self) -> Option<Stop> {
        match self {
            Self::CredentialRejected => Some(StopReason::CredentialRejected.because("HTTP 401")),
            Self::RefreshFailed { detail } => Some(StopReason::Network.because(detail)),
            Self::Other { .. } => None,
        }
    }
}

pub type OnFailure = Arc<dyn Fn(ModelFailure) + Send + Sync>;

pub struct Wiring {
    pub login: Login,
    pub routes: Vec<Route>,
    pub env: Vec<(String, String)>,
}

struct Held {
    source: Source,
    on_failure: OnFailure,
}

enum Source {
    Fixed(SecretString),
    ChatGpt {
        engine: Engine,
        bot: BotId,
        /// Why the last refresh could not be made. A 401 then says nothing about the sign-in.
        outage: Mutex<Option<String>>,
    },
}

impl Engine {
    pub(super) fn wiring(&self, setup: &Setup, on_failure: &OnFailure) -> anyhow::Result<Wiring> {
        let route =
            |name: &str, upstream: Url, private: bool, placeholder: &str, source: Source| Route {
                name: name.to_owned(),
                upstream,
                intercept: None,
                private,
                placeholder: placeholder.to_owned(),
                credential: Arc::new(Held {
                    source,
                    on_failure: on_failure.clone(),
                }),
            };
        let fixed = |secret: &String| Source::Fixed(secret.as_str().into());
        let vendor_url = if setup.is_codex() {
            &self.settings.openai_url
        } else {
            &self.settings.anthropic_url
        };
        let base_url = if setup.is_codex() {
            format!("{GATEWAY}/v1")
        } else {
            GATEWAY.to_owned()
        };
        let mut wiring = Wiring {
            login: Login::Own,
            routes: Vec::new(),
            env: Vec::new(),
        };

        let secrets = &setup.secrets;
        match (
            &setup.stored.custom,
            setup.stored.mode,
            &secrets.api_key,
            &secrets.token,
            &secrets.chatgpt,
        ) {
            (Some(custom), ..) => {
                for (number, credential) in custom.credentials.iter().enumerate() {
                    let Some((address, secret)) = secrets.custom.get(&credential.variable) else {
                        continue;
                    };
                    let (name, placeholder) = (
                        format!("credential-{number}"),
                        format!("{KEY_PLACEHOLDER}-{number}"),
                    );
                    let upstream = Url::parse(&address.url)?;
                    let intercept = upstream.host_str().map(str::to_owned);
                    wiring.routes.push(Route {
                        intercept,
                        ..route(
                            &name,
                            upstream,
                            address.private,
                            &placeholder,
                            fixed(secret),
                        )
                    });
                    wiring.env.push((credential.variable.clone(), placeholder));
                    if !credential.base_url_variable.is_empty() {
                        wiring.env.push((
                            credential.base_url_variable.clone(),
                            format!("{GATEWAY}/{name}"),
                        ));
                    }
                }
            }
            (None, SetupMode::ApiKey, Some(key), ..) => {
                let (url, private) = match &setup.stored.base_url {
                    Some(address) => (Url::parse(&address.url)?, address.private),
                    None => (vendor_url.clone(), true),
                };
                wiring.routes.push(route(
                    "v1",
                    api_root(url),
                    private,
                    KEY_PLACEHOLDER,
                    fixed(key),
                ));
                wiring.login = Login::ApiKey {
                    placeholder: KEY_PLACEHOLDER.into(),
                    base_url,
                };
            }
            (None, SetupMode::Oauth, _, Some(token), _) => {
                wiring.routes.push(route(
                    "v1",
                    api_root(vendor_url.clone()),
                    true,
                    TOKEN_PLACEHOLDER,
                    fixed(token),
                ));
                wiring.login = Login::Token {
                    placeholder: TOKEN_PLACEHOLDER.into(),
                    base_url,
                };
            }
            (None, SetupMode::Oauth, _, _, Some(tokens)) => {
                let login = berth_chatgpt::placeholder_login(tokens);
                // These alone: elsewhere the token would open the account's conversations.
                for part in ["codex", "wham"] {
                    let upstream = self
                        .settings
                        .chatgpt_url
                        .join(&format!("/backend-api/{part}"))?;
                    let source = Source::ChatGpt {
                        engine: self.clone(),
                        bot: setup.bot,
                        outage: Mutex::default(),
                    };
                    wiring.routes.push(Route {
                        intercept: Some("chatgpt.com".into()),
                        ..route(part, upstream, true, &login.access_token, source)
                    });
                }
                wiring.login = Login::ChatGpt {
                    auth_json: login.auth_json,
                };
            }
            (None, SetupMode::SelfManaged, ..) => {}
            (None, SetupMode::ApiKey | SetupMode::Oauth, ..) => {
                anyhow::bail!("no credential is saved")
            }
        }
        Ok(wiring)
    }
}

/// A route for a secret that has nothing to do with a model.
pub fn fixed_route(name: String, upstream: Url, private: bool, secret: &str) -> Route {
    let credential = Arc::new(Held {
        source: Source::Fixed(secret.into()),
        on_failure: Arc::new(drop),
    });
    Route {
        placeholder: format!("{KEY_PLACEHOLDER}-{name}"),
        name,
        upstream,
        intercept: None,
        private,
        credential,
    }
}

impl Held {
    async fn fetch(&self, rejected: Option<&SecretString>) -> Option<SecretString> {
        match &self.source {
            Source::Fixed(secret) => rejected.is_none().then(|| secret.clone()),
            Source::ChatGpt {
                engine,
                bot,
                outage,
            } => {
                let token = engine.chatgpt_token(*bot, rejected.cloned()).await;
                *outage.lock().unwrap() = token.as_ref().err().map(|problem| match problem {
                    Problem::IssuerUnreachable { detail } => detail.clone(),
                    problem => problem.to_string(),
                });
                match token {
                    // One that is only close to its expiry still works.
                    Err(_) if rejected.is_none() => {
                        let setup = engine
                            .setup(*bot, &berth_model::AgentId::CODEX.into())
                            .await
                            .ok()?;
                        Some(setup.secrets.chatgpt?.access_token())
                    }
                    token => token.ok()?,
                }
            }
        }
    }
}

#[async_trait]
impl Credential for Held {
    async fn secret(&self) -> Option<SecretString> {
        self.fetch(None).await
    }

    async fn renew(&self, rejected: &SecretString) -> Option<SecretString> {
        self.fetch(Some(rejected)).await
    }

    fn answered(&self, answer: Answer) {
        let path = &answer.path;
        if answer.method != "POST" || !MODEL_PATHS.iter().any(|endpoint| path.ends_with(endpoint)) {
            return;
        }
        let outage = match &self.source {
            Source::ChatGpt { outage, .. } => outage.lock().unwrap().clone(),
            Source::Fixed(_) => None,
        };
        (self.on_failure)(match (answer.result, outage) {
            (Ok(401), None) => ModelFailure::CredentialRejected,
            (Ok(401), Some(detail)) => ModelFailure::RefreshFailed { detail },
            (Err(detail), _) => ModelFailure::Other { detail },
            (Ok(status @ (408 | 429 | 500..)), _) => ModelFailure::Other {
                detail: format!("HTTP {status}"),
            },
            (Ok(_), _) => return,
        });
    }
}
