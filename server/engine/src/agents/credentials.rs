//! Gives an agent placeholders, and the gateway the routes on which it swaps them.

use std::sync::{Arc, Mutex};

use anyhow::Context;
use async_trait::async_trait;
use berth_acp::{Login, Routed, Service};
use berth_chat::Report;
use berth_gateway::{Answer, Credential, Preview, Route, Tap};
use berth_model::{CustomAgent, Problem, SetupMode};
use berth_workspace::GATEWAY;
use secrecy::SecretString;
use url::Url;

use super::{Agents, ChatGpt, ModelWatch, Setup, model_traffic};
use crate::addresses::api_root;

/// Shaped like the real ones, which the agents look at.
const KEY_PLACEHOLDER: &str = "sk-berth-placeholder-for-the-gateway";
const TOKEN_PLACEHOLDER: &str = "sk-ant-oat01-berth-placeholder-for-the-gateway";
const NO_CREDENTIAL: &str = "no credential is saved";
/// All that a turn needs of a ChatGPT account. The same token would start cloud tasks and spend credits.
const CHATGPT_REQUESTS: [(&str, &str); 8] = [
    ("GET", "codex/models"),
    ("GET", "codex/responses"),
    ("POST", "codex/responses"),
    ("POST", "codex/responses/compact"),
    ("GET", "wham/accounts/check"),
    ("GET", "wham/config/bundle"),
    ("GET", "wham/settings/user"),
    ("GET", "wham/usage"),
];

pub struct Wiring {
    pub login: Login,
    pub routes: Vec<Route>,
    pub env: Vec<(String, String)>,
}

struct Held {
    source: Source,
    watch: Arc<dyn ModelWatch>,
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
    pub(super) fn wiring(
        &self,
        setup: &Setup,
        watch: &Arc<dyn ModelWatch>,
    ) -> anyhow::Result<Wiring> {
        let mut wiring = Wiring {
            login: Login::Own,
            routes: Vec::new(),
            env: Vec::new(),
        };
        if let Some(custom) = &setup.stored.custom {
            wiring.add_custom(setup, custom, watch)?;
        }
        let Some(vendor) = setup.profile().vendor() else {
            return Ok(wiring);
        };
        let service = match vendor.service {
            Service::Anthropic => &self.settings.anthropic_url,
            Service::OpenAi => &self.settings.openai_url,
        };
        let secrets = &setup.secrets;
        let mut add_route = |url, private, placeholder: &str, secret: &str| {
            let route = Held::fixed(secret, watch).route("v1", api_root(url), private, placeholder);
            wiring.routes.push(route);
            Routed {
                placeholder: placeholder.to_owned(),
                base_url: format!("{GATEWAY}{}", vendor.base_path),
                is_vendors: setup.row().service.is_some(),
                model: (setup.stored.model.clone())
                    .filter(|_| setup.stored.mode == SetupMode::ApiKey),
            }
        };
        wiring.login = match setup.stored.mode {
            SetupMode::SelfManaged => Login::Own,
            SetupMode::ApiKey => {
                let key = secrets.api_key.as_ref().context(NO_CREDENTIAL)?;
                let (url, private) = match &setup.stored.base_url {
                    Some(address) => (Url::parse(&address.url)?, address.private),
                    None => (service.clone(), true),
                };
                Login::ApiKey(add_route(url, private, KEY_PLACEHOLDER, key))
            }
            SetupMode::Oauth => match &secrets.token {
                Some(token) => {
                    Login::Token(add_route(service.clone(), true, TOKEN_PLACEHOLDER, token))
                }
                None => self.add_chatgpt(&mut wiring.routes, setup, watch)?,
            },
        };
        Ok(wiring)
    }

    fn add_chatgpt(
        &self,
        routes: &mut Vec<Route>,
        setup: &Setup,
        watch: &Arc<dyn ModelWatch>,
    ) -> anyhow::Result<Login> {
        let tokens = setup.secrets.chatgpt.as_ref().context(NO_CREDENTIAL)?;
        let login = berth_chatgpt::placeholder_login(tokens);
        // These alone: elsewhere the token would open the account's conversations.
        for part in ["codex", "wham"] {
            let upstream = (self.settings.chatgpt_url).join(&format!("/backend-api/{part}"))?;
            let source = Source::ChatGpt {
                chatgpt: self.chatgpt.clone(),
                setup: Box::new(setup.clone()),
                outage: Mutex::default(),
            };
            let watch = watch.clone();
            routes.push(Route {
                intercept: Some("chatgpt.com".into()),
                ..Held { source, watch }.route(part, upstream, true, &login.access_token)
            });
        }
        let auth_json = login.auth_json;
        Ok(Login::ChatGpt { auth_json })
    }
}

impl Wiring {
    fn add_custom(
        &mut self,
        setup: &Setup,
        custom: &CustomAgent,
        watch: &Arc<dyn ModelWatch>,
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
                ..Held::fixed(secret, watch).route(&name, url, address.private, &placeholder)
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

impl Held {
    fn fixed(secret: &str, watch: &Arc<dyn ModelWatch>) -> Self {
        Self {
            source: Source::Fixed(secret.into()),
            watch: watch.clone(),
        }
    }

    fn route(self, name: &str, upstream: Url, private: bool, placeholder: &str) -> Route {
        Route {
            name: name.to_owned(),
            upstream,
            intercept: None,
            private,
            placeholder: placeholder.to_owned(),
            credential: Arc::new(self),
        }
    }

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

    async fn permit(&self, request: Preview<'_>) -> Result<(), &'static str> {
        let path = request
            .url
            .path()
            .strip_prefix("/backend-api/")
            .unwrap_or_default();
        let is_needed = matches!(self.source, Source::Fixed(_))
            || CHATGPT_REQUESTS.contains(&(request.method.as_str(), path));
        if !is_needed {
            return Err("The ChatGPT sign-in is for model requests only.");
        }
        if request.method == "POST"
            && let Err(stop) = self.watch.may_spend().await
        {
            self.watch.report(Report::ModelFailed(stop));
            return Err("A budget that was set in Berth allows no further request.");
        }
        Ok(())
    }

    fn answered(&self, answer: Answer<'_>) -> Option<Tap> {
        let outage = match &self.source {
            Source::ChatGpt { outage, .. } => outage.lock().unwrap().clone(),
            Source::Fixed(_) => None,
        };
        model_traffic::follow(&self.watch, answer, outage)
    }
}
