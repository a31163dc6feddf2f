//! What the command line does without a server, or beside a running one.

use std::path::Path;

use anyhow::{Context, anyhow};
use berth_adapters::Store;
use berth_model::{Problem, limits, validate};
use berth_workspace::{BackendChoice, Check};

use crate::{
    accounts, data_folder::create_data_dir, database::Database, settings::new_installation_id,
};

pub async fn add_user(
    data_dir: &Path,
    database_url: Option<&str>,
    name: &str,
    password: &str,
    admin: bool,
) -> anyhow::Result<()> {
    let explain = |problem| match problem {
        Problem::NameTaken => anyhow!("there is a user named {name} already"),
        Problem::PasswordTooShort => anyhow!(
            "a password needs at least {} characters",
            limits::PASSWORD_MIN_CHARS
        ),
        problem => anyhow!("cannot add the user: {problem}"),
    };
    let (_, insert) = accounts::new_user(name, password, admin)
        .await
        .map_err(explain)?;
    let database =
        Database::connect_beside_server(&create_data_dir(data_dir)?, database_url).await?;
    database.run(insert).await.map_err(explain)?;
    database.close().await;
    Ok(())
}

pub async fn create_token(
    data_dir: &Path,
    database_url: Option<&str>,
    user: &str,
) -> anyhow::Result<String> {
    Database::require(data_dir, database_url)?;
    let database = Database::connect_beside_server(data_dir, database_url).await?;
    let found = accounts::find_user(&database, &validate::name(user)?).await?;
    let user = found.with_context(|| format!("there is no user named {user}"))?;
    let token = accounts::issue_token(&database, user, Some("berth token create".into())).await?;
    database.close().await;
    Ok(token)
}

/// With no `specs`, installs the baseline versions of the two vendors' adapters.
pub async fn install_adapters(
    packages_dir: &Path,
    specs: &[String],
    report: impl Fn(&str) + Send + Sync + Clone + 'static,
) -> anyhow::Result<()> {
    let store = Store::new(std::path::absolute(packages_dir)?);
    let baselines = berth_acp::vendors().map(|it| format!("{}@{}", it.package, it.baseline));
    let baselines = Vec::from_iter(baselines);
    for spec in if specs.is_empty() { &baselines } else { specs } {
        let (package, version) = berth_adapters::parse_spec(spec)
            .with_context(|| format!("{spec} is not PACKAGE or PACKAGE@VERSION"))?;
        let version = match version {
            Some(version) => version,
            None => store
                .latest(&package)
                .await
                .with_context(|| format!("looking up {package}"))?,
        };
        if store.installed(&package, &version).is_none() {
            report(&format!("Installing {package}@{version}"));
            store
                .install(&package, &version, |_| ())
                .await
                .with_context(|| format!("installing {package}@{version}"))?;
        }
        report(&format!("{package}@{version} is installed"));
    }
    Ok(())
}

/// Safe beside a running server: its trial containers belong to no installation.
pub async fn diagnose(backend: &BackendChoice) -> Vec<Check> {
    berth_workspace::diagnose_backend(backend, &new_installation_id()).await
}
