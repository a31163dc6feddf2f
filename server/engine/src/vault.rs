//! Encrypts secrets for the database, with a key that is kept beside it.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, bail};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    XChaCha20Poly1305, XNonce,
    aead::{Aead, Generate, Key, KeyInit, Payload},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, database::Database, failure::internal};

pub const KEY_FILE: &str = "secret.key";
/// The fact that shows whether a key is the one that this database was written with.
pub const KEY_CHECK: &str = "key_check";

pub struct Vault(XChaCha20Poly1305);

impl Vault {
    /// Reads or makes the key, and migrates the database once the key has proved to be the right one.
    pub async fn open(data_dir: &Path, database: &Database) -> anyhow::Result<Self> {
        let path = data_dir.join(KEY_FILE);
        let check = match database.version().await? {
            Some(_) => database.fact(KEY_CHECK).await?,
            None => None,
        };
        if !path.exists() {
            if check.is_some() {
                bail!(
                    "{} is missing; restore it, since the saved credentials are encrypted with it",
                    path.display()
                );
            }
            let key = BASE64_STANDARD.encode(Key::<XChaCha20Poly1305>::generate());
            Self::write_key(data_dir, &key)?;
        }
        let vault = Self::with_key(&Self::read_key(&path)?, check.as_deref(), &path)?;
        database.migrate().await?;
        if check.is_none() {
            let insert = "INSERT INTO facts (name, value) VALUES ($1, $2)";
            let sealed = vault.seal(KEY_CHECK, &())?;
            database.run(sql!(insert, KEY_CHECK, sealed)).await?;
        }
        Ok(vault)
    }

    /// `check` is the database's [`KEY_CHECK`]. `source` names the key in an error.
    pub fn with_key(key: &str, check: Option<&str>, source: &Path) -> anyhow::Result<Self> {
        let key = BASE64_STANDARD.decode(key).ok();
        let cipher = key.and_then(|key| XChaCha20Poly1305::new_from_slice(&key).ok());
        let fits =
            |vault: &Self| check.is_none_or(|it| vault.try_unseal::<()>(KEY_CHECK, it).is_ok());
        cipher.map(Self).filter(fits).with_context(|| {
            format!(
                "{} is not the key of this database; use the right {KEY_FILE}",
                source.display()
            )
        })
    }

    pub fn read_key(path: &Path) -> anyhow::Result<String> {
        let key = fs::read_to_string(path);
        let key = key.with_context(|| format!("cannot read the key in {}", path.display()))?;
        Ok(key.trim().to_owned())
    }

    pub fn write_key(data_dir: &Path, key: &str) -> anyhow::Result<()> {
        // A temporary file has mode 0600, which the key keeps.
        let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
        writeln!(file, "{key}")?;
        file.as_file().sync_all()?;
        file.persist_noclobber(data_dir.join(KEY_FILE))?;
        Ok(fs::File::open(data_dir)?.sync_all()?)
    }

    /// `context` is the cipher's associated data. It names the row, so that a sealed value does not
    /// decrypt once it is copied to another row.
    pub fn seal(&self, context: &str, secret: &impl Serialize) -> Result<String> {
        let nonce = XNonce::generate();
        let payload = Payload {
            msg: &serde_json::to_vec(secret).map_err(internal)?,
            aad: context.as_bytes(),
        };
        let sealed = self.0.encrypt(&nonce, payload).ok();
        let sealed = sealed.context("encrypting a secret").map_err(internal)?;
        let sealed = BASE64_STANDARD.encode(sealed);
        Ok(format!("{}.{sealed}", BASE64_STANDARD.encode(nonce)))
    }

    pub fn unseal<T: DeserializeOwned>(&self, context: &str, sealed: &str) -> Result<T> {
        self.try_unseal(context, sealed).map_err(internal)
    }

    /// Logs no failure.
    pub fn try_unseal<T: DeserializeOwned>(
        &self,
        context: &str,
        sealed: &str,
    ) -> anyhow::Result<T> {
        let damaged = || format!("the secret of {context} does not decrypt");
        let (nonce, sealed) = sealed.split_once('.').with_context(damaged)?;
        let nonce = XNonce::try_from(BASE64_STANDARD.decode(nonce)?.as_slice())?;
        let payload = Payload {
            msg: &BASE64_STANDARD.decode(sealed)?,
            aad: context.as_bytes(),
        };
        let plain = self.0.decrypt(&nonce, payload).ok().with_context(damaged)?;
        // serde's error is dropped, since its message may quote the secret.
        serde_json::from_slice(&plain).ok().with_context(damaged)
    }
}
