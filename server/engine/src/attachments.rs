//! Uploaded files. They live outside the workspace; each chat's own are mounted into its container.

use std::{
    fs::Permissions,
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    pin::pin,
    time::Duration,
};

use berth_model::{Attachment, AttachmentId, BotId, ChatId, Field, Problem, limits};
use berth_workspace::Mount;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use image::{ImageReader, Limits};
use tokio::{fs, io::AsyncWriteExt, sync::Semaphore};

use crate::{
    Caller, Engine, Result,
    database::{Id, Json},
    failure::internal,
    now,
};

/// Where an agent finds them.
pub const INSIDE: &str = "/attachments";
const UNSENT_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const NAME_BYTES: usize = 200;
/// Model services refuse a longer side.
const IMAGE_SIDE: u32 = 8000;
/// A decoded image can take 256 MB.
static DECODING: Semaphore = Semaphore::const_new(1);

impl Caller {
    pub async fn upload(
        &self,
        bot: BotId,
        name: &str,
        body: impl Stream<Item = io::Result<Bytes>> + Send,
    ) -> Result<Attachment> {
        self.visit(bot).await?;
        let id = AttachmentId::random();
        let path = self.engine.upload_path(bot, id);
        let folder = self.engine.uploads_folder(bot);
        fs::create_dir_all(&folder).await.map_err(internal)?;

        // Until it is kept, dropping this removes the part that arrived.
        let (file, partial) = tempfile::NamedTempFile::new_in(folder)
            .map_err(internal)?
            .into_parts();
        let (mut file, mut size, mut body) = (fs::File::from_std(file), 0, pin!(body));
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
            image: image_type(&partial).await?,
        };
        partial.persist(path).map_err(internal)?;
        let insert = "INSERT INTO attachments (id, bot_id, owner_id, attachment, created_at) VALUES ($1, $2, $3, $4, $5)";
        self.engine
            .database
            .run(sql!(
                insert,
                id,
                bot,
                self.user.id,
                Json(&attachment),
                now()
            ))
            .await?;
        Ok(attachment)
    }

    pub async fn attachment(
        &self,
        bot: BotId,
        attachment: AttachmentId,
    ) -> Result<(Attachment, fs::File)> {
        self.visit(bot).await?;
        let attachment = self.readable_attachment(bot, attachment).await?;
        let file = fs::File::open(self.engine.upload_path(bot, attachment.id))
            .await
            .map_err(|_| Problem::NotFound)?;
        Ok((attachment, file))
    }

    async fn readable_attachment(&self, bot: BotId, id: AttachmentId) -> Result<Attachment> {
        let query =
            "SELECT attachment FROM attachments WHERE id = $1 AND bot_id = $2
                     AND (owner_id = $3 OR chat_id IN (SELECT id FROM chats WHERE kind = 'discuss'))";
        let (Json(attachment),) = self
            .engine
            .database
            .one(sql!(query, id, bot, self.user.id))
            .await?;
        Ok(attachment)
    }

    /// Replaces what the client says of each attachment with what was stored.
    pub(crate) async fn check_attachments(
        &self,
        bot: BotId,
        attachments: &mut [Attachment],
    ) -> Result<()> {
        if attachments.len() > limits::ATTACHMENTS_PER_MESSAGE {
            return Err(Problem::TooManyAttachments);
        }
        for attachment in attachments {
            *attachment = self.readable_attachment(bot, attachment.id).await.map_err(
                |problem| match problem {
                    Problem::NotFound => Problem::AttachmentMissing {
                        name: file_name(&attachment.name),
                    },
                    problem => problem,
                },
            )?;
        }
        Ok(())
    }
}

impl Engine {
    fn bot_attachments(&self, bot: BotId) -> PathBuf {
        self.settings
            .data_dir
            .join("attachments")
            .join(bot.to_string())
    }

    fn uploads_folder(&self, bot: BotId) -> PathBuf {
        self.bot_attachments(bot).join("uploads")
    }

    pub(crate) fn upload_path(&self, bot: BotId, id: AttachmentId) -> PathBuf {
        self.uploads_folder(bot).join(id.to_string())
    }

    pub(crate) async fn attachments_mount(&self, bot: BotId, chat: ChatId) -> io::Result<Mount> {
        let host = self.bot_attachments(bot).join(chat.to_string());
        create_readable_folder(&host).await?;
        Ok(Mount {
            host,
            inside: INSIDE.into(),
        })
    }

    /// Makes the file appear in the chat's container, running or not. Returns its path there.
    pub(crate) async fn place_attachment(
        &self,
        bot: BotId,
        chat: ChatId,
        attachment: &Attachment,
    ) -> io::Result<String> {
        let folder = self
            .attachments_mount(bot, chat)
            .await?
            .host
            .join(attachment.id.to_string());
        create_readable_folder(&folder).await?;
        match fs::hard_link(
            self.upload_path(bot, attachment.id),
            folder.join(&attachment.name),
        )
        .await
        {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(format!("{INSIDE}/{}/{}", attachment.id, attachment.name)),
        }
    }

    /// Removes the folder of one chat, or all of a bot's.
    pub(crate) async fn remove_attachments(&self, bot: BotId, chat: Option<ChatId>) -> Result<()> {
        let mut folder = self.bot_attachments(bot);
        folder.extend(chat.map(|chat| chat.to_string()));
        match fs::remove_dir_all(folder).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(internal(error)),
            _ => Ok(()),
        }
    }

    pub(crate) async fn prune_uploads(&self) -> Result<()> {
        let oldest = now() - UNSENT_LIFETIME.as_millis() as i64;
        self.database
            .run(sql!(
                "DELETE FROM attachments WHERE chat_id IS NULL AND created_at < $1",
                oldest
            ))
            .await?;
        for (Id(bot),) in self.database.all(sql!("SELECT id FROM bots")).await? {
            self.remove_unlisted_uploads(bot).await?;
        }
        Ok(())
    }

    /// Removes the uploads whose rows are gone, and parts left by a killed server.
    pub(crate) async fn remove_unlisted_uploads(&self, bot: BotId) -> Result<()> {
        let Ok(mut files) = fs::read_dir(self.uploads_folder(bot)).await else {
            return Ok(());
        };
        let rows: Vec<(String,)> = self
            .database
            .all(sql!("SELECT id FROM attachments WHERE bot_id = $1", bot))
            .await?;
        let listed: std::collections::HashSet<_> = rows
            .into_iter()
            .map(|(id,)| std::ffi::OsString::from(id))
            .collect();
        while let Some(file) = files.next_entry().await.map_err(internal)? {
            // An upload in progress has no row yet.
            let age = file
                .metadata()
                .await
                .and_then(|metadata| metadata.modified())
                .map(|at| at.elapsed());
            if !listed.contains(&file.file_name())
                && matches!(age, Ok(Ok(age)) if age > Duration::from_secs(3600))
            {
                fs::remove_file(file.path()).await.map_err(internal)?;
            }
        }
        Ok(())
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

/// Decodes it whole, since agents drop a damaged image without a word.
async fn image_type(path: &Path) -> Result<Option<String>> {
    let (path, permit) = (path.to_owned(), DECODING.acquire().await.map_err(internal)?);
    let decoding = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        let mut reader = ImageReader::open(path).ok()?.with_guessed_format().ok()?;
        let format = reader.format()?;
        let mut limits = Limits::default();
        (limits.max_image_width, limits.max_image_height) = (Some(IMAGE_SIDE), Some(IMAGE_SIDE));
        reader.limits(limits);
        reader
            .decode()
            .is_ok()
            .then(|| format.to_mime_type().to_owned())
    });
    decoding.await.map_err(internal)
}
