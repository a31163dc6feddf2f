//! Checks and saves a bot's settings.

use std::ops::RangeInclusive;

use berth_model::{
    AuditAction, BotId, BotSettings, Field, Network, Problem, RestartCause, Topic, validate,
};

use super::{Bots, ManagedBot};
use crate::{
    Result, addresses,
    announcements::{Affected, Renewal},
    database::Json,
    edits,
};

const REPEAT_LIMITS: RangeInclusive<u32> = 2..=1000;
const CALL_LIMITS: RangeInclusive<u32> = 1..=100_000;

impl Bots {
    pub async fn save_settings(
        &self,
        bot: &ManagedBot,
        edited: BotSettings,
        before: Option<BotSettings>,
    ) -> Result<()> {
        let editing = self.editing.lock().await;
        let old = &self.settings(bot.id).await?;
        addresses::check_list_length(
            edited.hosts.len().max(edited.private_hosts.len()),
            Field::Host,
        )?;
        let mut new = edits::merged(before, edited, Some(old))?;
        new.hosts = addresses::clean_hosts(&new.hosts)?;
        new.private_hosts = addresses::clean_hosts(&new.private_hosts)?;
        new.image = clean_image(new.image.as_deref())?;
        if !has_sound_limits(&new) {
            return Err(Problem::Malformed(Field::Limit));
        }
        if new.private_hosts != old.private_hosts || new.limits != old.limits {
            bot.login().require_admin()?;
        }
        let changes_network = new.network != old.network;
        if changes_network || new.hosts != old.hosts || new.private_hosts != old.private_hosts {
            let hosts = [new.hosts.as_slice(), &new.private_hosts]
                .concat()
                .join(" ");
            let subject = format!("{:?} {hosts}", new.network);
            self.audit
                .record(bot.actor(), AuditAction::NetworkChanged, &subject)
                .await;
        }
        let outdates_containers =
            changes_network || new.limits != old.limits || new.image != old.image;
        let renewal = match new.network {
            // Connections that are open would stay so.
            Network::None if changes_network => Renewal::Now(RestartCause::NetworkOff),
            _ => Renewal::NextTurn,
        };
        self.store_settings(bot.id, new).await?;
        drop(editing);
        if outdates_containers {
            self.announcer
                .setup_changed(bot.id, Affected::Everything, renewal)
                .await?;
        }
        Ok(())
    }

    pub async fn edit_settings(
        &self,
        bot: BotId,
        edit: impl FnOnce(&mut BotSettings),
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        let mut settings = self.settings(bot).await?;
        edit(&mut settings);
        self.store_settings(bot, settings).await
    }

    async fn store_settings(&self, bot: BotId, settings: BotSettings) -> Result<()> {
        let update = "UPDATE bots SET settings = $2 WHERE id = $1";
        self.database.run(sql!(update, bot, Json(settings))).await?;
        self.changes.announce(Topic::Bots);
        Ok(())
    }

    /// Lets the bot reach this public host without asking.
    pub async fn list_host(&self, bot: BotId, host: &str, port: u16) -> Result<()> {
        let listing = addresses::listing(host, port).ok_or(Problem::Malformed(Field::Host))?;
        let list = |settings: &mut BotSettings| {
            if !settings.lists(host, port) {
                settings.hosts.push(listing);
            }
        };
        self.edit_settings(bot, list).await
    }
}

fn has_sound_limits(settings: &BotSettings) -> bool {
    REPEAT_LIMITS.contains(&settings.repeat_limit)
        && CALL_LIMITS.contains(&settings.call_limit)
        && settings.limits.validate().is_ok()
}

fn clean_image(image: Option<&str>) -> Result<Option<String>> {
    let image = validate::value(image.unwrap_or_default(), Field::Image)?;
    let is_allowed = |each: char| each.is_ascii_alphanumeric() || "._-/:@".contains(each);
    if !image.chars().all(is_allowed) || image.starts_with(['-', '/', '.']) {
        return Err(Problem::Malformed(Field::Image));
    }
    Ok((!image.is_empty()).then(|| image.to_owned()))
}
