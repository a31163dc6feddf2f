use berth_model::{
    AuditAction, Bot, BotId, BotSettings, Field, Network, Problem, Topic, UserId, validate,
};

use crate::{
    Caller, Engine, Result,
    chats::Renewal,
    database::{Id, Json},
    failure::internal,
    network,
};

const REPEAT_LIMITS: std::ops::RangeInclusive<u32> = 2..=1000;
const CALL_LIMITS: std::ops::RangeInclusive<u32> = 1..=100_000;

impl Caller {
    pub async fn bots(&self) -> Result<Vec<Bot>> {
        let query = "SELECT id, name, settings, owner_id FROM bots
                     WHERE $1 = 1 OR owner_id = $2 OR id IN (SELECT bot_id FROM members WHERE user_id = $2) ORDER BY folded_name";
        let rows: Vec<(_, _, _, Id<UserId>)> = self
            .engine
            .database
            .all(sql!(query, self.user.admin, self.user.id))
            .await?;
        Ok(rows
            .into_iter()
            .map(|(Id(id), name, Json(settings), Id(owner))| Bot {
                id,
                name,
                settings,
                managed: self.user.admin || owner == self.user.id,
            })
            .collect())
    }

    pub async fn create_bot(&self, name: String) -> Result<Bot> {
        let bot = Bot {
            id: BotId::random(),
            name: validate::name(&name)?,
            settings: BotSettings::default(),
            managed: true,
        };
        let insert = "INSERT INTO bots (id, owner_id, name, folded_name, settings) VALUES ($1, $2, $3, $4, $5)";
        self.engine
            .database
            .run(
                sql!(
                    insert,
                    bot.id,
                    self.user.id,
                    bot.name,
                    bot.name.to_lowercase(),
                    Json(&bot.settings)
                )
                .claiming_name(),
            )
            .await?;
        self.engine.changes.announce(Topic::Bots);
        Ok(bot)
    }

    pub async fn rename_bot(&self, bot: BotId, name: String) -> Result<()> {
        self.manage(bot).await?;
        let name = validate::name(&name)?;
        self.engine
            .database
            .run(
                sql!(
                    "UPDATE bots SET name = $2, folded_name = $3 WHERE id = $1",
                    bot,
                    name,
                    name.to_lowercase()
                )
                .claiming_name(),
            )
            .await?;
        self.engine.changes.announce(Topic::Bots);
        Ok(())
    }

    pub async fn delete_bot(&self, bot: BotId) -> Result<()> {
        self.manage(bot).await?;
        self.engine
            .finish(self.engine.clone().remove_bot(bot))
            .await
    }

    pub async fn save_bot_settings(&self, bot: BotId, mut settings: BotSettings) -> Result<()> {
        let before = self.manage(bot).await?.settings;
        settings.hosts = network::clean_hosts(&settings.hosts)?;
        settings.private_hosts = network::clean_hosts(&settings.private_hosts)?;
        settings.image = crate::workspace::clean_image(settings.image.as_deref())?;
        crate::workspace::check_limits(settings.limits)?;
        if settings.private_hosts != before.private_hosts || settings.limits != before.limits {
            self.require_admin()?;
        }
        if !REPEAT_LIMITS.contains(&settings.repeat_limit)
            || !CALL_LIMITS.contains(&settings.call_limit)
        {
            return Err(Problem::Malformed(Field::Limit));
        }
        if let Some(agent) = settings
            .default_agent
            .as_ref()
            .filter(|_| settings.default_agent != before.default_agent)
        {
            self.engine.require_ready(bot, agent, self.user.id).await?;
        }
        if (settings.network, &settings.hosts, &settings.private_hosts)
            != (before.network, &before.hosts, &before.private_hosts)
        {
            let hosts = [settings.hosts.as_slice(), &settings.private_hosts]
                .concat()
                .join(" ");
            self.audit(
                Some(bot),
                AuditAction::NetworkChanged,
                &format!("{:?} {hosts}", settings.network),
            )
            .await;
        }
        let outdates_containers = (settings.limits, &settings.image, settings.network)
            != (before.limits, &before.image, before.network);
        let cuts_off = settings.network == Network::None && before.network != Network::None;
        self.engine
            .edit_bot_settings(bot, |saved| *saved = settings)
            .await?;
        if cuts_off {
            // Connections that are open would stay so.
            self.engine.terminals.close(bot);
        }
        if outdates_containers {
            let renewal = if cuts_off {
                Renewal::Now
            } else {
                Renewal::NextTurn
            };
            self.engine
                .actors
                .renew(&self.engine.chats_of(bot, None).await?, None, renewal);
        }
        Ok(())
    }
}

impl Engine {
    pub(crate) async fn bot_and_owner(&self, id: BotId) -> Result<(Bot, UserId)> {
        let (name, Json(settings), Id(owner)) = self
            .database
            .one(sql!(
                "SELECT name, settings, owner_id FROM bots WHERE id = $1",
                id
            ))
            .await?;
        Ok((
            Bot {
                id,
                name,
                settings,
                managed: false,
            },
            owner,
        ))
    }

    pub(crate) async fn bot_settings(&self, bot: BotId) -> Result<BotSettings> {
        Ok(self.bot_and_owner(bot).await?.0.settings)
    }

    pub(crate) async fn edit_bot_settings(
        &self,
        bot: BotId,
        edit: impl FnOnce(&mut BotSettings),
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        let mut settings = self.bot_settings(bot).await?;
        edit(&mut settings);
        self.database
            .run(sql!(
                "UPDATE bots SET settings = $2 WHERE id = $1",
                bot,
                Json(settings)
            ))
            .await?;
        self.changes.announce(Topic::Bots);
        Ok(())
    }

    async fn remove_bot(self, bot: BotId) -> Result<()> {
        let chats = self.chats_of(bot, None).await?;
        let projects = self.projects_of(bot).await?;
        // The rows go first, so that nothing new can start in the workspace.
        self.database
            .run(sql!("DELETE FROM bots WHERE id = $1", bot))
            .await?;
        self.changes.announce(Topic::Bots);
        self.changes.announce_rights();

        self.chatgpt.end_device_login(bot);
        self.adapters.forget_bot(bot);
        self.terminals.close(bot);
        projects
            .iter()
            .for_each(|project| self.clones.cancel(project.id));
        self.discard_chats(bot, &chats).await?;
        self.remove_attachments(bot, None).await?;
        match self.backend().await {
            Ok(backend) => backend.remove(bot).await.map_err(internal),
            Err(_) => {
                tracing::warn!(%bot, "the bot's folder stays, since the sandbox is unavailable");
                Ok(())
            }
        }
    }
}
