//! Notices whether the workspace holds a login for self-managed use.

use berth_model::{BotId, SetupMode};
use berth_workspace::HOME;

use super::Setup;
use crate::{Engine, Result, accounts::digest, projects};

/// Takes pairs of a file and a pattern. Prints a checksum for each that matches, never the text.
const SCRIPT: &str = r#"
while [ $# -gt 0 ]; do
    [ -f "$1" ] && grep -qE -e "$2" -- "$1" && sha256sum -- "$1"
    shift 2
done
"#;

impl Engine {
    pub(super) async fn check_own_configuration(&self, setup: &Setup) -> Result<()> {
        if setup.stored.mode != SetupMode::SelfManaged || self.backend().await.is_err() {
            return Ok(());
        }
        let mut launch = projects::launch(setup.bot, &["sh", "-c", SCRIPT, "sh"]);
        for (file, pattern) in setup.profile().own_configuration {
            launch
                .command
                .extend([format!("{HOME}/{file}"), (*pattern).to_owned()]);
        }
        let checksums = self.look(launch).await?;
        let found = (!checksums.is_empty()).then(|| digest(checksums));
        if found == setup.stored.own_configuration {
            return Ok(());
        }
        let note = |setup: &mut Setup| {
            setup.stored.own_configuration = found;
            setup.credential_changed(SetupMode::SelfManaged);
            Ok(())
        };
        self.edit_setup(setup.bot, &setup.id, note).await?;
        self.renew_agent(setup.bot, &setup.id, crate::chats::Renewal::NextTurn)
            .await
    }

    pub(crate) async fn check_own_configurations(&self, bot: BotId) -> Result<()> {
        for setup in self.setups(bot).await? {
            self.check_own_configuration(&setup).await?;
        }
        Ok(())
    }
}
