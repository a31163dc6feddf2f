//! Encrypts secrets for the database, with a key that is kept beside it.

use std::{io::Write, path::Path};

use anyhow::{Context, bail};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    XChaCha20Poly1305, XNonce,
    aead::{Aead, Generate, Key, KeyInit, Payload},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::database::Database;

const KEY_FILE: &str = "secret.key";
/// The fact that shows whether a key is the one that this database was written with.
const KEY_CHECK: &str = "key_check";

pub struct Vault(XChaCha20Poly1305);

impl Vault {
    pub async fn open(data_dir: &Path, database: &Database) -> anyhow::Result<Self> {
        let path = data_dir.join(KEY_FILE);
        let check: Option<(String,)> = database
            .optional(sql!("SELECT value FROM facts WHERE name = $1", KEY_CHECK))
            .await?;
        if !path.exists() {
            if check.is_some() {
                bail!(
                    "{} is missing; restore it, since the saved credentials are encrypted with it",
                    path.display()
                );
            }
            // Temporary files are made for their owner alone.
            let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
            writeln!(
                file,
                "{}",
                BASE64_STANDARD.encode(Key::<XChaCha20Poly1305>::generate())
            )?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&path)?;
        }

        let wrong_key = || {
            format!(
                "{} is not the key of this database; restore the right one",
                path.display()
            )
        };
        let key = BASE64_STANDARD
            .decode(std::fs::read_to_string(&path)?.trim())
            .with_context(wrong_key)?;
        let vault = Self(
            XChaCha20Poly1305::new_from_slice(&key)
                .ok()
                .with_context(wrong_key)?,
        );
        match check {
            Some((sealed,)) => vault
                .unseal::<()>(KEY_CHECK, &sealed)
                .with_context(wrong_key)?,
            None => {
                let sealed = vault.seal(KEY_CHECK, &())?;
                database
                    .run(sql!(
                        "INSERT INTO facts (name, value) VALUES ($1, $2)",
                        KEY_CHECK,
                        sealed
                    ))
                    .await?;
            }
        }
        Ok(vault)
    }

    /// `place` names the row, so that a sealed value copied to another does not open.
    pub fn seal(&self, place: &str, secret: &impl Serialize) -> anyhow::Result<String> {
        let nonce = XNonce::generate();
        let payload = Payload {
            msg: &serde_json::to_vec(secret)?,
            aad: place.as_bytes(),
        };
        let sealed = self
            .0
            .encrypt(&nonce, payload)
            .ok()
            .context("encrypting a secret")?;
        Ok(format!(
            "{}.{}",
            BASE64_STANDARD.encode(nonce),
            BASE64_STANDARD.encode(sealed)
        ))
    }

    pub fn unseal<T: DeserializeOwned>(&self, place: &str, sealed: &str) -> anyhow::Result<T> {
        let damaged = || format!("the secret of {place} does not decrypt");
        let (nonce, sealed) = sealed.split_once('.').with_context(damaged)?;
        let nonce = XNonce::try_from(BASE64_STANDARD.decode(nonce)?.as_slice())?;
        let payload = Payload {
            msg: &BASE64_STANDARD.decode(sealed)?,
            aad: place.as_bytes(),
        };
        let plain = self.0.decrypt(&nonce, payload).ok().with_context(damaged)?;
        // serde's own message may quote the value.
        serde_json::from_slice(&plain).ok().with_context(damaged)
    }
}
