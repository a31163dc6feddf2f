//! One install, from an empty folder to the rename that publishes it.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use crate::folder::{Claim, FILES, Folder, PROGRAM, entry_name};
use crate::lockfile::Lockfile;
use crate::npm::{Npm, Report};
use crate::{Failure, Installed, completeness, program};

pub async fn install(
    folder: &Folder,
    npm: &Npm,
    package: &str,
    version: &str,
    report: Report<'_>,
) -> Result<Installed, Failure> {
    // Another server may be installing this version. Its own time limits bound the wait.
    let claim = loop {
        let claim = folder.try_claim(&entry_name(package, version))?;
        if let Some(installed) = folder.open(package, version) {
            return Ok(installed);
        }
        match claim {
            Some(claim) => break claim,
            None => tokio::time::sleep(Duration::from_millis(200)).await,
        }
    };
    let built = build(&claim, npm, package, version, report).await;
    let installed = folder.open(package, version);
    let folder = folder.clone();
    let cleared =
        blocking(move || Ok(claim.clear_work().and_then(|()| folder.clear_leftovers())?));
    if let Err(error) = cleared.await {
        tracing::warn!(%error, "cannot clear the leftovers of an install");
    }
    built?;
    installed.ok_or_else(|| {
        Failure::npm(format!(
            "{package} {version} was installed but cannot be opened"
        ))
    })
}

async fn build(
    claim: &Claim,
    npm: &Npm,
    package: &str,
    version: &str,
    report: Report<'_>,
) -> Result<(), Failure> {
    // Each attempt gets a new folder, since a killed server's npm may still write to the last one.
    fs::create_dir_all(&claim.work)?;
    let entry = tempfile::tempdir_in(&claim.work)?.keep();
    let files = entry.join(FILES);
    fs::create_dir(&files)?;
    let manifest = serde_json::json!({ "private": true, "dependencies": { package: version } });
    fs::write(files.join("package.json"), manifest.to_string())?;

    npm.resolve(&files).await?;
    let lockfile = Lockfile::read(&files)?;
    lockfile.check_sources()?;
    npm.fetch(&files, report).await?;

    let package = package.to_owned();
    let destination = claim.destination.clone();
    blocking(move || {
        completeness::check(&lockfile, &files)?;
        let program = program::find(&lockfile, &files, &package)?;
        fs::write(entry.join(PROGRAM), program)?;
        make_world_readable(&entry)?;
        if destination.exists() {
            // An existing destination is damaged, since an intact one would have been opened.
            fs::remove_dir_all(&destination)?;
        }
        Ok(fs::rename(&entry, destination)?)
    })
    .await
}

async fn blocking(
    work: impl FnOnce() -> Result<(), Failure> + Send + 'static,
) -> Result<(), Failure> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(io::Error::other)?
}

/// Containers may run as another user, whatever the server's umask.
fn make_world_readable(path: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    if metadata.is_symlink() {
        return Ok(());
    }
    let executable = metadata.is_dir() || metadata.permissions().mode() & 0o100 != 0;
    let mode = if executable { 0o755 } else { 0o644 };
    fs::set_permissions(path, Permissions::from_mode(mode))?;
    if metadata.is_dir() {
        for entry in fs::read_dir(path)? {
            make_world_readable(&entry?.path())?;
        }
    }
    Ok(())
}
