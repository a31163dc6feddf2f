//! Words a message, with its files and any history that the agent lacks, as a prompt.

use berth_acp::{Agent, Part};
use berth_model::{
    BotId, ChatId, ChatSummary, Choices, Delivery, Event, Message, Notice, Seq, Stop, StopReason,
};

use crate::{Engine, Result, agents::Containers};

pub const HISTORY_OPENING: &str = "This part of the conversation";
const TRANSCRIPT_BYTES: usize = 120_000;
/// Model services refuse a request above 32 MB.
const IMAGE_BYTES_PER_MESSAGE: u64 = 12_000_000;
const LINKS_PER_MESSAGE: usize = 20;

#[derive(Default)]
pub struct Prompt {
    pub parts: Vec<Part>,
    pub notices: Vec<Notice>,
}

impl Engine {
    pub(super) async fn word_for(
        &self,
        agent: &Agent,
        containers: &Containers,
        chat: &ChatSummary,
        choices: &Choices,
        message: &Message,
    ) -> Result<Prompt, Stop> {
        let catalog = self
            .catalog(
                chat.bot,
                &chat.agent,
                self.chat(chat.id)
                    .await
                    .map_err(|_| StopReason::Storage)?
                    .owner,
            )
            .await
            .map_err(|_| StopReason::Storage)?;
        let model_is_blind = catalog
            .model(choices.model.as_deref())
            .is_some_and(|model| model.takes_images == Some(false));
        self.word_message(
            containers,
            chat.bot,
            chat.id,
            message,
            agent.takes_images() && !model_is_blind,
        )
        .await
    }

    async fn word_message(
        &self,
        containers: &Containers,
        bot: BotId,
        chat: ChatId,
        message: &Message,
        images_accepted: bool,
    ) -> Result<Prompt, Stop> {
        let mut prompt = Prompt::default();
        let quoted = message
            .quote
            .iter()
            .flat_map(|quote| quote.text.lines())
            .map(|line| format!("> {line}\n"))
            .collect::<String>();
        let text = if quoted.is_empty() {
            message.text.clone()
        } else {
            format!("{quoted}\n{}", message.text)
        };
        let text = match &message.author {
            Some(author) => format!("{}: {text}", author.name),
            None => text,
        };
        prompt
            .parts
            .extend((!text.is_empty()).then_some(Part::Text(text)));

        let mut paths = String::new();
        let mut image_bytes = 0;
        for (number, attachment) in message.all_attachments().enumerate() {
            let undeliverable = |error: std::io::Error| {
                tracing::error!(%chat, attachment = %attachment.id, %error, "cannot deliver an attachment");
                StopReason::AttachmentUndeliverable.because(&attachment.name)
            };
            let path = self
                .place_attachment(bot, chat, attachment)
                .await
                .map_err(undeliverable)?;
            paths.push_str(&format!("\n- {path}"));
            if number >= message.attachments.len() {
                continue;
            }
            let fits = image_bytes + attachment.size <= IMAGE_BYTES_PER_MESSAGE;
            match (
                attachment.delivery(images_accepted && fits),
                &attachment.image,
            ) {
                (Delivery::Image, Some(media_type)) => {
                    image_bytes += attachment.size;
                    let bytes = tokio::fs::read(self.upload_path(bot, attachment.id))
                        .await
                        .map_err(undeliverable)?;
                    prompt.parts.push(Part::Image {
                        media_type: media_type.clone(),
                        bytes,
                    });
                }
                _ if attachment.image.is_some() || is_named_like_an_image(&attachment.name) => {
                    prompt.notices.push(Notice::ImageSentAsFile {
                        name: attachment.name.clone(),
                    });
                }
                _ => {}
            }
        }
        if !paths.is_empty() {
            containers.refresh_mounts().await.map_err(|error| {
                StopReason::AttachmentUndeliverable.because(format!("{error:#}"))
            })?;
            prompt
                .parts
                .push(Part::Text(format!("Attached files:{paths}")));
        }

        let is_link = |word: &&str| {
            url::Url::parse(word).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        let links = message
            .text
            .split_whitespace()
            .map(|word| word.trim_end_matches(['.', ',', ';', '!', '?']))
            .filter(is_link);
        prompt
            .parts
            .extend(links.take(LINKS_PER_MESSAGE).map(|link| Part::Link {
                name: link.into(),
                uri: link.into(),
            }));
        Ok(prompt)
    }

    /// What was said in a discussion since the agent last spoke. Images go as files.
    pub(super) async fn word_posts(
        &self,
        containers: &Containers,
        chat: &ChatSummary,
        posts: &[Seq],
    ) -> Result<Vec<Part>, Stop> {
        let mut parts = Vec::new();
        for post in posts {
            if let Some(Event::Posted(message)) = self
                .event(chat.id, *post)
                .await
                .map_err(|_| StopReason::Storage)?
            {
                parts.extend(
                    match self
                        .word_message(containers, chat.bot, chat.id, &message, false)
                        .await
                    {
                        Ok(prompt) => prompt.parts,
                        // A lost file of an old post must not block every later turn.
                        Err(stop) => vec![Part::Text(format!(
                            "{}\n(The attachment {} is missing.)",
                            message.text, stop.detail
                        ))],
                    },
                );
            }
        }
        Ok(parts)
    }

    /// The chat from `first` up to `before`, or as much of its end as fits.
    pub(super) async fn word_history(
        &self,
        chat: ChatId,
        first: Seq,
        mut before: Seq,
    ) -> Result<Option<Part>> {
        let mut transcript = String::new();
        while before > first && transcript.len() < TRANSCRIPT_BYTES {
            let start = self.page_start(chat, before).await?.0.max(first);
            transcript = format!(
                "{}\n\n{transcript}",
                self.feed(chat, start, before).await?.to_markdown()
            );
            before = start;
        }
        let transcript = transcript
            [transcript.ceil_char_boundary(transcript.len().saturating_sub(TRANSCRIPT_BYTES))..]
            .trim();
        Ok((!transcript.is_empty()).then(|| {
            Part::Text(format!(
                "{HISTORY_OPENING} may be missing from your session. It is context, not a new request.\n\n\
                 <earlier_conversation>\n{transcript}\n</earlier_conversation>"
            ))
        }))
    }
}

fn is_named_like_an_image(name: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "png", "jpg", "jpeg", "gif", "webp", "svg", "heic", "bmp", "tiff",
    ];
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| ENDINGS.contains(&ending.to_lowercase().as_str()))
}
