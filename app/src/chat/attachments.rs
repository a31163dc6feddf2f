//! Attachments and quotes, as a message and a draft both show them.

use berth_model::{Attachment, BotId, Quote};
use itertools::Itertools;
use leptos::prelude::*;

use super::{context::use_chat_context, text_node::TextNode};
use crate::{
    i18n::{t_string, use_i18n},
    paths::at,
    ui::{Icon, dynamic},
    wording::I18n,
};

/// More than the lines that a quote shows can hold.
const SHOWN_QUOTE_CHARS: usize = 400;

pub fn attachment_list(attachments: &[Attachment]) -> AnyView {
    let bot = use_chat_context().bot;
    let i18n = use_i18n();
    let link = |attachment: &Attachment| {
        let href = address(bot, attachment);
        let name = attachment.name.clone();
        let size = attachment.size;
        let (class, content) = if attachment.image.is_some() {
            let picture = view! { <img src=href.clone() alt=name.clone() loading="lazy" /> };
            ("picture", picture.into_any())
        } else {
            let icon = view! { <Icon name=Icon::FileText /> }.into_any();
            let size = dynamic(move || size_text(i18n, size));
            ("file", file_label(icon, name.clone(), size))
        };
        view! { <li><a class=class href=href target="_blank" rel="external" title=name>{content}</a></li> }
    };
    let links: Vec<_> = attachments.iter().map(link).collect();
    (!links.is_empty())
        .then(|| view! { <ul class="files">{links}</ul> })
        .into_any()
}

pub fn file_label(icon: AnyView, name: String, detail: AnyView) -> AnyView {
    view! {
        <span class="file-icon">{icon}</span>
        <span class="file-text"><span class="truncate">{name}</span><small>{detail}</small></span>
    }
    .into_any()
}

pub fn names(attachments: &[Attachment]) -> Option<String> {
    (!attachments.is_empty()).then(|| attachments.iter().map(|it| &it.name).join(", "))
}

pub fn quoted(quote: &Quote) -> AnyView {
    let text: String = quote.text.chars().take(SHOWN_QUOTE_CHARS).collect();
    let files = names(&quote.attachments).map(|names| {
        view! { <p class="quoted-files"><Icon name=Icon::Paperclip /><span class="truncate">{names}</span></p> }
    });
    let text = (!text.is_empty()).then(|| view! { <p class="quoted-text">{TextNode(text)}</p> });
    view! { <blockquote class="quoted">{text}{files}</blockquote> }.into_any()
}

pub fn address(bot: BotId, attachment: &Attachment) -> String {
    at(format!("/bots/{bot}/attachments/{}", attachment.id))
}

pub fn size_text(i18n: I18n, bytes: u64) -> String {
    let rounded = |shift: u32| (bytes + (1 << (shift - 1))) >> shift;
    match bytes {
        ..1024 => t_string!(i18n, chat.size.bytes, size = bytes),
        1024..1_000_000 => t_string!(i18n, chat.size.kilobytes, size = rounded(10)),
        1_000_000..1_000_000_000 => t_string!(i18n, chat.size.megabytes, size = rounded(20)),
        _ => t_string!(i18n, chat.size.gigabytes, size = rounded(30)),
    }
}
