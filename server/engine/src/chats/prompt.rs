//! Builds a prompt from messages, their files, and any history that the agent lacks.

use std::ops::Range;

use berth_acp::Part;
use berth_model::{
    Attachment, Delivery, EntryKind, Event, Message, Notice, Seq, Stop, StopReason, limits,
    validate,
};
use tokio::io::AsyncReadExt;

use super::{
    Chats,
    agent_files::{LOOKED_AT_BYTES, is_utf8},
};
use crate::{Result, agents::LiveAgent, chat_store::StoredChat};

const HISTORY_OPENING: &str = "This part of the conversation";
const TRANSCRIPT_BYTES: usize = 120_000;
/// Model services refuse a request above 32 MB.
const IMAGE_BYTES_PER_PROMPT: u64 = 12_000_000;
const LINKS_PER_MESSAGE: usize = 20;

struct PromptBuilder<'a> {
    chats: &'a Chats,
    chat: &'a StoredChat,
    live: &'a LiveAgent,
    model: Option<String>,
    image_bytes: u64,
    prompt: Prompt,
}

#[derive(Default)]
pub struct Prompt {
    pub parts: Vec<Part>,
    pub notices: Vec<Notice>,
}

pub async fn build(
    chats: &Chats,
    chat: &StoredChat,
    live: &LiveAgent,
    model: Option<String>,
    parts: Vec<berth_chat::Part>,
) -> Result<Prompt, Stop> {
    let mut builder = PromptBuilder {
        chats,
        chat,
        live,
        model,
        image_bytes: 0,
        prompt: Prompt::default(),
    };
    let is_continued = !(parts.iter()).any(|it| matches!(it, berth_chat::Part::Message(_)));
    for part in parts {
        match part {
            berth_chat::Part::Text(text) => builder.add_text(text),
            berth_chat::Part::Message(message) => builder.add_message(&message, true).await?,
            berth_chat::Part::Post(seq) => builder.add_post(seq).await?,
            berth_chat::Part::Transcript(stretches) => {
                let messages = builder.add_transcript(&stretches).await;
                let messages = messages.or(Err(StopReason::Storage))?;
                builder.add_earlier_files(&messages, is_continued).await;
            }
        }
    }
    Ok(builder.prompt)
}

impl PromptBuilder<'_> {
    fn add_text(&mut self, text: String) {
        self.prompt
            .parts
            .extend((!text.is_empty()).then_some(Part::Text(text)));
    }

    /// Without `with_images`, images go only as files.
    async fn add_message(&mut self, message: &Message, with_images: bool) -> Result<(), Stop> {
        let author = message.author.as_ref().map(|it| format!("{}: ", it.name));
        let quoted = message.quote.iter().flat_map(|quote| quote.text.lines());
        let quoted = String::from_iter(quoted.map(|line| format!("> {line}\n")));
        let gap = if quoted.is_empty() { "" } else { "\n" };
        let author = author.unwrap_or_default();
        let skill = match message.author {
            None => {
                self.chats
                    .skills
                    .expand(self.chat.owner, &message.text)
                    .await
            }
            Some(_) => Ok(None),
        };
        let skill = skill.or(Err(StopReason::Storage))?;
        self.add_text(format!(
            "{author}{quoted}{gap}{}",
            skill.as_ref().unwrap_or(&message.text)
        ));

        let chat = &self.chat.summary;
        let mut paths = String::new();
        for (number, attachment) in message.all_attachments().enumerate() {
            let path = self.chats.attachments.deliver(chat, attachment).await;
            paths += &format!("\n- {}", path.map_err(|it| undeliverable(attachment, it))?);
            if with_images && self.is_text_but_not_utf8(attachment).await {
                paths += " (text that is not UTF-8: convert it with iconv before you read it)";
                let name = attachment.name.clone();
                self.prompt.notices.push(Notice::NotUtf8 { name });
            }
            if with_images && number < message.attachments.len() {
                self.add_image(attachment).await?;
            }
        }
        if !paths.is_empty() {
            let refreshed = self.live.containers.refresh_mounts().await;
            refreshed
                .map_err(|it| StopReason::AttachmentUndeliverable.because(format!("{it:#}")))?;
            self.add_text(format!("Attached files:{paths}"));
        }

        let is_link = |word: &&str| {
            url::Url::parse(word).is_ok_and(|it| matches!(it.scheme(), "http" | "https"))
        };
        let words = message.text.split_whitespace();
        let links = words
            .map(|it| it.trim_end_matches(['.', ',', ';', '!', '?']))
            .filter(is_link);
        (self.prompt.parts).extend(links.take(LINKS_PER_MESSAGE).map(|link| Part::Link {
            name: link.into(),
            uri: link.into(),
        }));
        Ok(())
    }

    async fn is_text_but_not_utf8(&self, attachment: &Attachment) -> bool {
        let path = self
            .chats
            .attachments
            .upload_path(self.chat.summary.bot, attachment.id);
        let mut start = Vec::new();
        if let Ok(file) = tokio::fs::File::open(path).await {
            let _ = file.take(LOOKED_AT_BYTES).read_to_end(&mut start).await;
        }
        let is_named_like_text = mime_guess::from_path(&attachment.name)
            .iter()
            .any(|it| it.type_() == "text" || it.subtype() == "json");
        (is_named_like_text || encoding_rs::Encoding::for_bom(&start).is_some()) && !is_utf8(&start)
    }

    async fn add_image(&mut self, attachment: &Attachment) -> Result<(), Stop> {
        let chat = &self.chat.summary;
        let fits = self.image_bytes + attachment.size <= IMAGE_BYTES_PER_PROMPT;
        match &attachment.image {
            Some(media_type)
                if attachment.delivery(fits && self.takes_images().await?) == Delivery::Image =>
            {
                let path = self.chats.attachments.upload_path(chat.bot, attachment.id);
                let bytes =
                    (tokio::fs::read(path).await).map_err(|it| undeliverable(attachment, it))?;
                let media_type = media_type.clone();
                self.image_bytes += attachment.size;
                self.prompt.parts.push(Part::Image { media_type, bytes });
            }
            None if !is_named_like_an_image(&attachment.name) => {}
            _ => self.prompt.notices.push(Notice::ImageSentAsFile {
                name: attachment.name.clone(),
            }),
        }
        Ok(())
    }

    async fn takes_images(&self) -> Result<bool, Stop> {
        let catalog = self
            .chats
            .catalogs
            .of_chat(&self.chat.summary, self.chat.models_of())
            .await;
        let catalog = catalog.or(Err(StopReason::Storage))?;
        let model = catalog.model(self.model.as_deref());
        Ok(self.live.agent.takes_images() && model.is_none_or(|it| it.takes_images != Some(false)))
    }

    async fn add_post(&mut self, seq: Seq) -> Result<(), Stop> {
        let event = self.chats.store.event(self.chat.summary.id, seq).await;
        // A lost file of an old post must not block every later turn.
        if let Some(Event::Posted(message)) = event.or(Err(StopReason::Storage))?
            && let Err(stop) = self.add_message(&message, false).await
        {
            self.add_text(format!("(The attachment {} is missing.)", stop.detail));
        }
        Ok(())
    }

    /// As much of the stretches' end as fits. Returns the messages in it, newest first.
    async fn add_transcript(&mut self, stretches: &[Range<Seq>]) -> Result<Vec<Message>> {
        let store = &self.chats.store;
        let chat = self.chat.summary.id;
        let (mut transcript, mut messages) = (String::new(), Vec::new());
        for stretch in stretches.iter().rev() {
            let mut before = stretch.end;
            while before > stretch.start && transcript.len() < TRANSCRIPT_BYTES {
                let first = store.page_start(chat, before).await?.0.max(stretch.start);
                let page = store.feed(chat, first, before).await?;
                transcript = format!("{}\n\n{transcript}", page.to_markdown());
                for entry in page.entries.into_iter().rev() {
                    if let EntryKind::User {
                        message,
                        returned: false,
                        ..
                    } = entry.kind
                    {
                        messages.push(message);
                    }
                }
                before = first;
            }
        }
        let start =
            transcript.ceil_char_boundary(transcript.len().saturating_sub(TRANSCRIPT_BYTES));
        let transcript = transcript[start..].trim();
        if !transcript.is_empty() {
            self.add_text(format!(
                "{HISTORY_OPENING} may be missing from your session. It is context, not a new request.\n\n\
                 <earlier_conversation>\n{transcript}\n</earlier_conversation>"
            ));
        }
        Ok(messages)
    }

    /// A turn that `is_continued` still answers the newest message, and so needs its images.
    /// A lost file must not block every later turn.
    async fn add_earlier_files(&mut self, messages: &[Message], is_continued: bool) {
        let mut paths = String::new();
        for attachment in messages.iter().rev().flat_map(Message::all_attachments) {
            let delivering = self
                .chats
                .attachments
                .deliver(&self.chat.summary, attachment);
            paths.extend(delivering.await.map(|path| format!("\n- {path}")));
        }
        if !paths.is_empty() && self.live.containers.refresh_mounts().await.is_ok() {
            self.add_text(format!("The files attached in that conversation:{paths}"));
        }
        let answered = messages.first().filter(|_| is_continued);
        for attachment in answered.map_or(&[][..], |it| &it.attachments) {
            let _ = self.add_image(attachment).await;
        }
    }
}

/// Without a title of their own, agents echo the prompt, and that may be Berth's own words.
pub fn title_from(suggested: &str) -> Option<String> {
    let start = String::from_iter(suggested.chars().take(limits::NAME_CHARS));
    let title = validate::name(&start).ok()?;
    let is_ours = title.starts_with(HISTORY_OPENING) || title.starts_with(berth_chat::CONTINUE);
    (!is_ours).then_some(title)
}

fn undeliverable(attachment: &Attachment, error: std::io::Error) -> Stop {
    tracing::error!(attachment = %attachment.id, %error, "cannot deliver an attachment");
    StopReason::AttachmentUndeliverable.because(&attachment.name)
}

fn is_named_like_an_image(name: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "png", "jpg", "jpeg", "gif", "webp", "svg", "heic", "bmp", "tiff",
    ];
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| ENDINGS.contains(&ending.to_lowercase().as_str()))
}
