//! Gives an agent placeholders, and the gateway the routes on which it swaps them.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use berth_acp::{Login, Service};
use berth_chatgpt::Tokens;
use berth_gateway::{Answer, Credential, Route};
use berth_model::{CustomAgent, Problem, SetupMode, Stop, StopReason};
use berth_workspace::GATEWAY;
use secrecy::SecretString;
use url::Url;

use super::{Agents, ChatGpt, Setup};
use crate::addresses::api_root;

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
    /// Trying again cannot help, so the turn ends like this.
    Final(Stop),
    Passing {
        detail: String,
    },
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
        chatgpt: Arc<ChatGpt>,
        setup: Box<Setup>,
        /// Why the last refresh could not be made. A 401 then says nothing about the sign-in.
        outage: Mutex<Option<String>>,
    },
}

impl Agents {
    pub(super) fn wiring(&self, setup: &Setup, on_failure: &OnFailure) -> anyhow::Result<Wiring> {
        let mut wiring = Wiring {
            login: Login::Own,
            routes: Vec::new(),
            env: Vec::new(),
        };
        if let Some(custom) = &setup.stored.custom {
            wiring.add_custom(setup, custom, on_failure)?;
        }
        let Some(vendor) = setup.profile().vendor() else {
            return Ok(wiring);
        };
        let service = match vendor.service {
            Service::Anthropic => &self.settings.anthropic_url,
            Service::OpenAi => &self.settings.openai_url,
        };
        let base_url = format!("{GATEWAY}{}", vendor.base_path);
        let secrets = &setup.secrets;
        match (
            setup.stored.mode,
            &secrets.api_key,
            &secrets.token,
            &secrets.chatgpt,
        ) {
            (SetupMode::ApiKey, Some(key), ..) => {
                let (url, private) = match &setup.stored.base_url {
                    Some(address) => (Url::parse(&address.url)?, address.private),
                    None => (service.clone(), true),
                };
                let route = route(
                    "v1",
                    api_root(url),
                    private,
                    KEY_PLACEHOLDER,
                    fixed(key),
                    on_failure,
                );
                let placeholder = route.placeholder.clone();
                wiring.routes.push(route);
                wiring.login = Login::ApiKey {
                    placeholder,
                    base_url,
                };
            }
            (SetupMode::Oauth, _, Some(token), _) => {
                let url = api_root(service.clone());
                let route = route("v1", url, true, TOKEN_PLACEHOLDER, fixed(token), on_failure);
                let placeholder = route.placeholder.clone();
                wiring.routes.push(route);
                wiring.login = Login::Token {
                    placeholder,
                    base_url,
                };
            }
            (SetupMode::Oauth, _, _, Some(tokens)) => {
                self.add_chatgpt(&mut wiring, setup, tokens, on_failure)?;
            }
            (SetupMode::SelfManaged, ..) => {}
            (SetupMode::ApiKey | SetupMode::Oauth, ..) => anyhow::bail!("no credential is saved"),
        }
        Ok(wiring)
    }

    fn add_chatgpt(
        &self,
        wiring: &mut Wiring,
        setup: &Setup,
        tokens: &Tokens,
        on_failure: &OnFailure,
    ) -> anyhow::Result<()> {
        let login = berth_chatgpt::placeholder_login(tokens);
        // These alone: elsewhere the token would open the account's conversations.
        for part in ["codex", "wham"] {
            let upstream = (self.settings.chatgpt_url).join(&format!("/backend-api/{part}"))?;
            let source = Source::ChatGpt {
                chatgpt: self.chatgpt.clone(),
                setup: Box::new(setup.clone()),
                outage: Mutex::default(),
            };
            wiring.routes.push(Route {
                intercept: Some("chatgpt.com".into()),
                ..route(
                    part,
                    upstream,
                    true,
                    &login.access_token,
                    source,
                    on_failure,
                )
            });
        }
        let auth_json = login.auth_json;
        wiring.login = Login::ChatGpt { auth_json };
        Ok(())
    }
}

impl Wiring {
    fn add_custom(
        &mut self,
        setup: &Setup,
        custom: &CustomAgent,
        on_failure: &OnFailure,
    ) -> anyhow::Result<()> {
        for (number, credential) in custom.credentials.iter().enumerate() {
            let Some((address, secret)) = setup.secrets.custom.get(&credential.variable) else {
                continue;
            };
            let name = format!("credential-{number}");
            let placeholder = format!("{KEY_PLACEHOLDER}-{number}");
            let url = Url::parse(&address.url)?;
            self.routes.push(Route {
                intercept: url.host_str().map(str::to_owned),
                ..route(
                    &name,
                    url,
                    address.private,
                    &placeholder,
                    fixed(secret),
                    on_failure,
                )
            });
            self.env.push((credential.variable.clone(), placeholder));
            if !credential.base_url_variable.is_empty() {
                let base_url = format!("{GATEWAY}/{name}");
                self.env
                    .push((credential.base_url_variable.clone(), base_url));
            }
        }
        Ok(())
    }
}

fn fixed(secret: &str) -> Source {
    Source::Fixed(secret.into())
}

fn route(
    name: &str,
    upstream: Url,
    private: bool,
    placeholder: &str,
    source: Source,
    on_failure: &OnFailure,
) -> Route {
    let on_failure = on_failure.clone();
    Route {
        name: name.to_owned(),
        upstream,
        intercept: None,
        private,
        placeholder: placeholder.to_owned(),
        credential: Arc::new(Held { source, on_failure }),
    }
}

/// A route for a secret that has nothing to do with a model.
pub fn fixed_route(name: &str, upstream: Url, private: bool, secret: &str) -> Route {
    let placeholder = format!("{KEY_PLACEHOLDER}-{name}");
    let ignore: OnFailure = Arc::new(drop);
    route(
        name,
        upstream,
        private,
        &placeholder,
        fixed(secret),
        &ignore,
    )
}

impl Held {
    async fn fetch(&self, rejected: Option<&SecretString>) -> Option<SecretString> {
        match &self.source {
            Source::Fixed(secret) => rejected.is_none().then(|| secret.clone()),
            Source::ChatGpt {
                chatgpt,
                setup,
                outage,
            } => {
                let token = chatgpt.fresh_token(setup, rejected.cloned()).await;
                *outage.lock().unwrap() = token.as_ref().err().map(|problem| match problem {
                    Problem::IssuerUnreachable { detail } => detail.clone(),
                    problem => problem.to_string(),
                });
                match token {
                    // A token that is only close to its expiry still works.
                    Err(_) if rejected.is_none() => {
                        Some(chatgpt.tokens(setup).await.ok()??.access_token())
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
            (Ok(401), None) => {
                ModelFailure::Final(StopReason::CredentialRejected.because("HTTP 401"))
            }
            (Ok(401), Some(detail)) => ModelFailure::Final(StopReason::Network.because(detail)),
            (Err(detail), _) => ModelFailure::Passing { detail },
            (Ok(status @ (408 | 429 | 500..)), _) => ModelFailure::Passing {
                detail: format!("HTTP {status}"),
            },
            (Ok(_), _) => return,
        });
    }
}
