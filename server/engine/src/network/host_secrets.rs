//! Secrets that are tied to a host, and which requests with them a person must approve.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use berth_gateway::{Credential, NamedSecret, Preview, Route};
use berth_model::{SecretRequest, Subject};
use secrecy::SecretString;

use super::Approver;
use crate::{Result, failure::internal, variables::SavedVariable};

const SHOWN_BODY_BYTES: usize = 2000;

struct HostSecrets {
    secrets: Vec<NamedSecret>,
    approver: Approver,
}

/// One for each host, since a request may carry several of its secrets.
pub fn routes(variables: &[SavedVariable], approver: &Approver) -> Result<Vec<Route>> {
    let mut by_host: BTreeMap<&str, Vec<&SavedVariable>> = BTreeMap::new();
    for saved in variables.iter().filter(|it| !it.variable.host.is_empty()) {
        by_host.entry(&saved.variable.host).or_default().push(saved);
    }
    let route = |(number, (host, saved)): (usize, (&str, Vec<&SavedVariable>))| {
        let secrets = Vec::from_iter(saved.iter().map(|it| NamedSecret {
            name: it.variable.name.clone(),
            placeholder: it.in_workspace().1,
            value: it.variable.value.as_str().into(),
        }));
        let upstream = url::Url::parse(host).map_err(internal)?;
        Ok(Route {
            name: format!("secret-{number}"),
            intercept: upstream.host_str().map(str::to_owned),
            upstream,
            private: saved.iter().all(|it| it.private),
            placeholder: secrets[0].placeholder.clone(),
            credential: Arc::new(HostSecrets {
                secrets,
                approver: approver.clone(),
            }),
        })
    };
    by_host.into_iter().enumerate().map(route).collect()
}

#[async_trait]
impl Credential for HostSecrets {
    async fn secret(&self) -> Option<SecretString> {
        Some(self.secrets[0].value.clone())
    }

    async fn renew(&self, _: &SecretString) -> Option<SecretString> {
        None
    }

    fn named_secrets(&self) -> &[NamedSecret] {
        &self.secrets
    }

    fn streams(&self) -> bool {
        true
    }

    async fn permit(&self, request: Preview<'_>) -> Result<(), &'static str> {
        let Preview {
            method,
            url,
            headers,
            body_start,
            ..
        } = request;
        // Some frameworks take the method from this parameter.
        let hides_method = url
            .query_pairs()
            .any(|(name, _)| name.eq_ignore_ascii_case("_method"));
        if matches!(method.as_str(), "GET" | "HEAD" | "OPTIONS") && !hides_method {
            return Ok(());
        }
        let Approver::Chat(ask) = &self.approver else {
            return Err(
                "A request that changes something with a secret needs an approval, which only a chat can give.",
            );
        };
        let used = self
            .secrets
            .iter()
            .filter(|it| it.is_in(headers, url.query()));
        let shown = &body_start[..body_start.len().min(SHOWN_BODY_BYTES)];
        let allowed = ask(Subject::Request(SecretRequest {
            secrets: used.map(|it| it.name.clone()).collect(),
            method: method.to_string(),
            url: url.to_string(),
            body_start: String::from_utf8_lossy(shown).into_owned(),
            is_whole: request.is_whole && shown == body_start,
        }));
        (allowed.await.then_some(())).ok_or("This use of the secret was not approved.")
    }
}
