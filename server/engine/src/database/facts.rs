//! Facts about the installation itself, by name.

use super::Database;
use crate::Result;

/// Marks the containers and volumes of this installation.
pub const INSTALLATION_FACT: &str = "installation";
/// Where the workspaces were last, which a backup must know.
pub const BACKEND_FACT: &str = "backend";
pub const SAVE_FACT: &str =
    "INSERT INTO facts (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";

impl Database {
    pub async fn fact(&self, name: &str) -> Result<Option<String>> {
        let query = sql!("SELECT value FROM facts WHERE name = $1", name);
        Ok(self.column(query).await?.pop())
    }

    /// The stored value, or else `make`'s, which is stored.
    pub async fn fact_or(
        &self,
        name: &str,
        make: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        if let Some(value) = self.fact(name).await? {
            return Ok(value);
        }
        let insert = "INSERT INTO facts (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.run(sql!(insert, name, make()?)).await?;
        Ok(self.fact(name).await?.unwrap_or_default())
    }
}
