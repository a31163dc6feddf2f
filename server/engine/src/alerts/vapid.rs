//! How this server names itself to a push service (RFC 8292).

use std::time::Duration;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use url::Url;
use web_push_native::{
    jwt_simple::{
        algorithms::{ECDSAP256KeyPairLike, ES256KeyPair},
        claims::Claims,
    },
    p256::{SecretKey, elliptic_curve::sec1::ToEncodedPoint},
};

const SIGNATURE_LIFE: Duration = Duration::from_hours(12);
/// Apple answers 403 `BadJwtToken` to a contact under a name that the public DNS cannot have.
const UNLISTED_ENDINGS: [&str; 11] = [
    "arpa",
    "corp",
    "example",
    "home",
    "internal",
    "invalid",
    "lan",
    "local",
    "localdomain",
    "localhost",
    "test",
];
/// A contact is required. This one is under a real top-level domain, and reaches nobody.
const NO_CONTACT: &str = "mailto:berth@example.com";

pub fn public_key(key: &ES256KeyPair) -> anyhow::Result<String> {
    let point = SecretKey::from_slice(&key.to_bytes())?
        .public_key()
        .to_encoded_point(false);
    Ok(BASE64_URL_SAFE_NO_PAD.encode(point))
}

/// The audience is the service's origin. `web_push_native` would leave out the port.
pub fn authorization(
    key: &ES256KeyPair,
    endpoint: &Url,
    public_url: Option<&Url>,
) -> anyhow::Result<String> {
    let claims = Claims::create(SIGNATURE_LIFE.into())
        .with_audience(endpoint.origin().ascii_serialization())
        .with_subject(subject(public_url));
    let token = key.sign(claims)?;
    Ok(format!("vapid t={token}, k={}", public_key(key)?))
}

fn subject(public_url: Option<&Url>) -> String {
    let name = public_url.and_then(Url::domain).unwrap_or_default();
    let name = name.trim_end_matches('.');
    match name.rsplit_once('.') {
        Some((_, ending)) if !UNLISTED_ENDINGS.contains(&ending) => format!("https://{name}"),
        _ => NO_CONTACT.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subject_is_the_public_name_unless_apple_would_refuse_it() {
        let of = |url: &str| subject(Some(&url.parse().unwrap()));
        assert_eq!(
            of("https://box.tail1.ts.net:8443/berth"),
            "https://box.tail1.ts.net"
        );
        for url in [
            "http://localhost:8080",
            "https://berth",
            "https://berth.local.",
            "https://berth.home.arpa",
            "https://berth.example",
            "https://192.168.1.2",
            "https://[::1]",
        ] {
            assert_eq!(of(url), NO_CONTACT, "{url}");
        }
        assert_eq!(subject(None), NO_CONTACT);
    }
}
