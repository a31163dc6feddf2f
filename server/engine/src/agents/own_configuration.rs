//! Notices whether the workspace holds a login for self-managed use.

use berth_model::{BotId, SetupMode};
use berth_workspace::{HOME, Launch};

use super::{Agents, Setup};
use crate::{Result, accounts::digest, announcements::Renewal, workspaces::with_command};

/// Takes pairs of a file and a pattern. Prints a checksum for each that matches, never the text.
const SCRIPT: &str = r#"
while [ $# -gt 0 ]; do
    [ -f "$1" ] && grep -qE -e "$2" -- "$1" && sha256sum -- "$1"
    shift 2
done
"#;

impl Agents {
    /// A digest of the login. Only self-managed mode looks anew.
    pub(super) async fn find_own_configuration(&self, setup: &Setup) -> Result<Option<String>> {
        let (Some(vendor), SetupMode::SelfManaged) = (setup.profile().vendor(), setup.stored.mode)
        else {
            return Ok(setup.stored.own_configuration.clone());
        };
        if self.workspaces.backend().await.is_err() {
            return Ok(setup.stored.own_configuration.clone());
        }
        let mut launch = with_command(Launch::new(setup.bot), &["sh", "-c", SCRIPT, "sh"]);
        for (file, pattern) in vendor.own_configuration {
            (launch.command).extend([format!("{HOME}/{file}"), (*pattern).to_owned()]);
        }
        let checksums = self.workspaces.read(launch).await?;
        Ok((!checksums.is_empty()).then(|| digest(checksums)))
    }

    pub(super) async fn check_own_configuration(&self, setup: &Setup) -> Result<()> {
        let found = self.find_own_configuration(setup).await?;
        if found == setup.stored.own_configuration {
            return Ok(());
        }
        let note = |setup: &mut Setup| {
            setup.stored.own_configuration = found;
            setup.credential_changed(SetupMode::SelfManaged);
            Ok(())
        };
        self.setups.edit(setup.bot, &setup.id, note).await?;
        self.renew(setup, Renewal::NextTurn).await
    }

    pub async fn check_own_configurations(&self, bot: BotId) -> Result<()> {
        for setup in self.setups.all(bot).await? {
            self.check_own_configuration(&setup).await?;
        }
        Ok(())
    }
}
