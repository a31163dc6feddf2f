//! Adding files to a draft, and the list of those added.

use berth_model::limits;
use leptos::{ev, html::Input, prelude::*};

use crate::{
    chat::{
        attachments::{address, file_label, size_text},
        context::use_chat_context,
        draft::{DraftFile, DraftStore, FileState},
    },
    i18n::{t_string, use_i18n},
    ui::{Icon, IconButton, Show, dynamic, effect, maybe},
    wording::tr,
};

fn size_limit() -> Signal<String> {
    let i18n = use_i18n();
    let limit = limits::ATTACHMENT_BYTES >> 20;
    Signal::derive(move || t_string!(i18n, chat.files.limit, limit))
}

pub fn add_button() -> AnyView {
    let context = use_chat_context();
    let picker = NodeRef::<Input>::new();
    let take_picked = move || {
        if let Some(picker) = picker.get_untracked()
            && let Some(files) = picker.files().filter(|files| files.length() > 0)
        {
            context.draft.add_files(&files);
            // Otherwise picking the same file again would be no change.
            picker.set_value("");
        }
    };
    // Files may have been picked before the page was live.
    effect(move || {
        picker.track();
        request_animation_frame(move || {
            if !picker.is_disposed() {
                take_picked();
            }
        });
    });
    let words = tr!(chat.files.add);
    let limit = size_limit();
    view! {
        <input type="file" multiple hidden node_ref=picker on:change=move |_| take_picked() />
        <button
            type="button"
            class="icon-button"
            aria-label=words
            title=move || format!("{} · {}", words.read(), limit.read())
            on:click=move |_| _ = picker.get_untracked().map(|picker| picker.click())
        >
            <Icon name=Icon::Plus />
        </button>
    }
    .into_any()
}

/// Takes files that are dropped anywhere on the page.
pub fn drop_target() -> AnyView {
    let draft = use_chat_context().draft;
    // Entering a child leaves its parent, so a flag would flicker.
    let depth = RwSignal::new(0_u32);
    effect(move || {
        let with_files = |event: &ev::DragEvent| {
            let data = event.data_transfer()?;
            data.types().includes(&"Files".into(), 0).then(|| {
                event.prevent_default();
                data
            })
        };
        let listeners = [
            window_event_listener(ev::dragenter, move |event| {
                *depth.write() += u32::from(with_files(&event).is_some());
            }),
            window_event_listener(ev::dragleave, move |_| {
                depth.update(|depth| *depth = depth.saturating_sub(1));
            }),
            window_event_listener(ev::dragover, move |event| _ = with_files(&event)),
            window_event_listener(ev::drop, move |event| {
                depth.set(0);
                if let Some(files) = with_files(&event).and_then(|data| data.files()) {
                    draft.add_files(&files);
                }
            }),
        ];
        on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
    });
    view! {
        <Show when=move || { depth.get() > 0 }>
            <div class="drop-target"><strong>{tr!(chat.files.drop)}</strong>{size_limit()}</div>
        </Show>
    }
    .into_any()
}

pub fn draft_files() -> AnyView {
    let draft = use_chat_context().draft;
    view! {
        <Show when=move || !draft.files.read().is_empty()>
            <ul class="files" aria-label=tr!(chat.files.label)>
                <For each=move || draft.files.get() key=|file| file.key children=move |each| file(draft, each) />
            </ul>
        </Show>
    }
    .into_any()
}

fn file(draft: DraftStore, DraftFile { key, name, .. }: DraftFile) -> AnyView {
    let i18n = use_i18n();
    let find = move || draft.files.read().iter().find(|it| it.key == key).cloned();
    let state = Memo::new(move |_| Some(find()?.state));
    let name = StoredValue::new(name);
    let failed = move || state.get().is_some_and(|state| state.has_failed());
    let preview = move || match state.get() {
        Some(FileState::Ready(attachment)) if attachment.image.is_some() => {
            view! { <img src=address(draft.bot, &attachment) alt=name.get_value() /> }.into_any()
        }
        _ if failed() => view! { <Icon name=Icon::CircleAlert /> }.into_any(),
        _ => view! { <Icon name=Icon::FileText /> }.into_any(),
    };
    let detail = move |state| match state {
        FileState::Uploading { percent } => {
            view! { <progress max="100" value=percent aria-label=tr!(chat.files.uploading) /> }
                .into_any()
        }
        FileState::Ready(attachment) => size_text(i18n, attachment.size).into_any(),
        FileState::Failed(_) | FileState::Interrupted => tr!(chat.files.failed).into_any(),
    };
    view! {
        <li class="file" class:failed=failed title=name.get_value()>
            {file_label(dynamic(preview), name.get_value(), maybe(move || state.get().map(detail)))}
            <IconButton icon=Icon::X label=move || t_string!(i18n, chat.files.remove, name = name.get_value()) on_press=move || draft.remove_file(key) />
        </li>
    }
    .into_any()
}
