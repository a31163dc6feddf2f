//! Uploaded files. They live outside the workspace; each chat's own are mounted into its container.

use std::{
    collections::HashSet,
    fs::Permissions,
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use berth_model::{
    Attachment, AttachmentId, BotId, ChatId, ChatSummary, Field, Problem, Timestamp, UserId, limits,
};
use berth_workspace::Mount;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use image::{ImageReader, Limits};
use sqlx::FromRow;
use tokio::{fs, io::AsyncWriteExt, sync::Mutex};

use crate::{
    Result,
    announcements::{Announcement, Listener},
    bots::{Bots, MemberBot},
    chat_store::ChatStore,
    database::{Database, Id, Json, Statement},
    failure::internal,
    now,
    settings::Settings,
};

const UNSENT_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const NAME_BYTES: usize = 200;
/// Model services refuse a longer side.
const IMAGE_SIDE: u32 = 8000;
/// A younger file with no row may be an upload in progress.
const UPLOAD_TIME: Duration = Duration::from_secs(3600);

owner! {
    Attachments
    needs { settings: Arc<Settings>, database: Database, bots: Arc<Bots>, chats: Arc<ChatStore> }
    keeps {
        /// A decoded image can take 256 MB, so one is decoded at a time.
        decoding: Arc<Mutex<()>>,
    }
}

#[derive(FromRow)]
struct AttachmentRow {
    attachment: Json<Attachment>,
    owner_id: Id<UserId>,
    /// `None` until it is sent.
    chat_id: Option<Id<ChatId>>,
}

impl Attachments {
    pub async fn upload(
        &self,
        bot: &MemberBot,
        name: &str,
        body: impl Stream<Item = io::Result<Bytes>> + Send,
    ) -> Result<Attachment> {
        let id = AttachmentId::random();
        let folder = self.uploads_folder(bot.id);
        fs::create_dir_all(&folder).await.map_err(internal)?;

        // Until it is kept, dropping this removes the part that arrived.
        let (file, partial) = tempfile::NamedTempFile::new_in(folder)
            .map_err(internal)?
            .into_parts();
        let mut file = fs::File::from_std(file);
        let mut size = 0;
        let mut body = pin!(body);
        while let Some(chunk) = body.next().await {
            let chunk = chunk.map_err(|_| Problem::Malformed(Field::Request))?;
            size += chunk.len() as u64;
            if size > limits::ATTACHMENT_BYTES {
                return Err(Problem::AttachmentTooLarge);
            }
            file.write_all(&chunk).await.map_err(internal)?;
        }
        file.flush().await.map_err(internal)?;
        file.sync_all().await.map_err(internal)?;
        file.set_permissions(Permissions::from_mode(0o444))
            .await
            .map_err(internal)?;

        let attachment = Attachment {
            id,
            name: file_name(name),
            size,
            image: self.image_type(&partial).await?,
        };
        partial
            .persist(self.upload_path(bot.id, id))
            .map_err(internal)?;
        let insert = "INSERT INTO attachments (id, bot_id, owner_id, attachment, created_at) VALUES ($1, $2, $3, $4, $5)";
        let insert = sql!(insert, id, bot.id, bot.user().id, Json(&attachment), now());
        self.database.run(insert).await?;
        Ok(attachment)
    }

    /// Decodes it whole, since agents drop a damaged image without a word.
    async fn image_type(&self, path: &Path) -> Result<Option<String>> {
        let path = path.to_owned();
        let turn = self.decoding.clone().lock_owned().await;
        let decoding = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let mut reader = ImageReader::open(path).ok()?.with_guessed_format().ok()?;
            let format = reader.format()?;
            let mut limits = Limits::default();
            limits.max_image_width = Some(IMAGE_SIDE);
            limits.max_image_height = Some(IMAGE_SIDE);
            reader.limits(limits);
            reader.decode().ok().map(|_| format.to_mime_type().into())
        });
        decoding.await.map_err(internal)
    }

    pub async fn download(
        &self,
        bot: &MemberBot,
        id: AttachmentId,
    ) -> Result<(Attachment, fs::File)> {
        let attachment = self.readable(bot, id).await?;
        let file = fs::File::open(self.upload_path(bot.id, id)).await;
        Ok((attachment, file.or(Err(Problem::NotFound))?))
    }

    /// One's own upload, or one in a chat that one may open.
    async fn readable(&self, bot: &MemberBot, id: AttachmentId) -> Result<Attachment> {
        let query =
            "SELECT attachment, owner_id, chat_id FROM attachments WHERE id = $1 AND bot_id = $2";
        let row: AttachmentRow = self.database.one(sql!(query, id, bot.id)).await?;
        if row.owner_id.0 != bot.user().id {
            let Id(chat) = row.chat_id.ok_or(Problem::NotFound)?;
            self.chats.open(bot.login(), chat).await?;
        }
        Ok(row.attachment.0)
    }

    /// Replaces what the client says of each attachment with what was stored.
    pub async fn check(&self, bot: &MemberBot, attachments: &mut [Attachment]) -> Result<()> {
        if attachments.len() > limits::ATTACHMENTS_PER_MESSAGE {
            return Err(Problem::TooManyAttachments);
        }
        for attachment in attachments {
            let name = file_name(&attachment.name);
            *attachment = match self.readable(bot, attachment.id).await {
                Err(Problem::NotFound) => return Err(Problem::AttachmentMissing { name }),
                stored => stored?,
            };
        }
        Ok(())
    }

    /// Gives an upload to the first chat that it is sent in. It belongs in that message's commit.
    pub fn claim(attachment: &Attachment, chat: ChatId) -> Statement {
        let update = "UPDATE attachments SET chat_id = $2 WHERE id = $1 AND chat_id IS NULL";
        sql!(update, attachment.id, chat)
    }

    fn bot_folder(&self, bot: BotId) -> PathBuf {
        self.settings.data_dir.join(format!("attachments/{bot}"))
    }

    fn uploads_folder(&self, bot: BotId) -> PathBuf {
        self.bot_folder(bot).join("uploads")
    }

    pub fn upload_path(&self, bot: BotId, id: AttachmentId) -> PathBuf {
        self.uploads_folder(bot).join(id.to_string())
    }

    pub async fn mount(&self, chat: &ChatSummary) -> io::Result<Mount> {
        let host = self.bot_folder(chat.bot).join(chat.id.to_string());
        create_readable_folder(&host).await?;
        let inside = Attachment::FOLDER.into();
        Ok(Mount { host, inside })
    }

    /// Makes the file appear in the chat's container, running or not. Returns its path there.
    pub async fn deliver(&self, chat: &ChatSummary, attachment: &Attachment) -> io::Result<String> {
        let Attachment { id, name, .. } = attachment;
        let folder = self.mount(chat).await?.host.join(id.to_string());
        create_readable_folder(&folder).await?;
        match fs::hard_link(self.upload_path(chat.bot, *id), folder.join(name)).await {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(format!("{}/{id}/{name}", Attachment::FOLDER)),
        }
    }

    /// Gives a fork what `source` had by then. The statements belong in the commit of its row.
    pub async fn share(
        &self,
        source: ChatId,
        fork: &ChatSummary,
        until: Timestamp,
    ) -> Result<Vec<Statement>> {
        let query = "SELECT attachment FROM attachments WHERE created_at <= $2
                     AND (chat_id = $1 OR id IN (SELECT attachment_id FROM shared_attachments WHERE chat_id = $1))";
        let mut statements = Vec::new();
        for attachment in self
            .database
            .json_column::<Attachment>(sql!(query, source, until))
            .await?
        {
            // A file that is lost already is no reason to refuse the fork.
            let _ = self.deliver(fork, &attachment).await;
            let insert = "INSERT INTO shared_attachments (chat_id, attachment_id) VALUES ($1, $2)";
            statements.push(sql!(insert, fork.id, attachment.id));
        }
        Ok(statements)
    }

    /// Ahead of a chat's deletion, leaves to its forks what they show too. Returns the rest.
    pub async fn hand_over(&self, chat: ChatId) -> Result<Vec<AttachmentId>> {
        let update = "UPDATE attachments SET chat_id = COALESCE(
                          (SELECT MIN(chat_id) FROM shared_attachments WHERE attachment_id = attachments.id AND chat_id <> $1), $1)
                      WHERE chat_id = $1";
        self.database.run(sql!(update, chat)).await?;
        self.database
            .ids(sql!("SELECT id FROM attachments WHERE chat_id = $1", chat))
            .await
    }

    /// Removes the files of a chat whose row is gone.
    pub async fn forget_chat(
        &self,
        bot: BotId,
        chat: ChatId,
        uploads: &[AttachmentId],
    ) -> Result<()> {
        for id in uploads {
            let _ = fs::remove_file(self.upload_path(bot, *id)).await;
        }
        remove_folder(self.bot_folder(bot).join(chat.to_string())).await
    }

    pub async fn prune(&self) -> Result<()> {
        let oldest = now() - UNSENT_LIFETIME.as_millis() as i64;
        let delete = "DELETE FROM attachments WHERE chat_id IS NULL AND created_at < $1";
        self.database.run(sql!(delete, oldest)).await?;
        for bot in self.bots.ids().await? {
            self.remove_unlisted_uploads(bot).await?;
        }
        Ok(())
    }

    /// Removes the uploads whose rows are gone, and parts left by a killed server.
    async fn remove_unlisted_uploads(&self, bot: BotId) -> Result<()> {
        let Ok(mut files) = fs::read_dir(self.uploads_folder(bot)).await else {
            return Ok(());
        };
        let query = sql!("SELECT id FROM attachments WHERE bot_id = $1", bot);
        let listed: HashSet<String> = HashSet::from_iter(self.database.column(query).await?);
        while let Some(file) = files.next_entry().await.map_err(internal)? {
            let modified = file.metadata().await.and_then(|it| it.modified());
            let is_old = modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > UPLOAD_TIME));
            if is_old && !listed.contains(&*file.file_name().to_string_lossy()) {
                fs::remove_file(file.path()).await.map_err(internal)?;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Listener for Attachments {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()> {
        match announcement {
            Announcement::BotDeleted(bot) => remove_folder(self.bot_folder(*bot)).await,
            _ => Ok(()),
        }
    }
}

async fn remove_folder(folder: PathBuf) -> Result<()> {
    match fs::remove_dir_all(folder).await {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(internal(error)),
        _ => Ok(()),
    }
}

/// The sandbox may run as another user. The data folder around it keeps everyone else out.
async fn create_readable_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path).await?;
    fs::set_permissions(path, Permissions::from_mode(0o755)).await
}

/// The last part of what the browser called it. A long name loses its start, not its extension.
fn file_name(name: &str) -> String {
    let name = name
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .replace(char::is_control, " ");
    let name = name[name.ceil_char_boundary(name.len().saturating_sub(NAME_BYTES))..].trim();
    if matches!(name, "" | "." | "..") {
        "file".into()
    } else {
        name.into()
    }
}
