//! The chosen file or folder, with what can be done to it.

use std::sync::Arc;

use berth_model::{
    Problem,
    review::{Content, FilePath, Place, ReviewProblem},
};
use leptos::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{
    Browser,
    editor::Editor,
    naming::{Naming, Purpose},
};
use crate::{
    api::{self, ApiError},
    live::Loaded,
    review::code::Colours,
    ui::{Call, Confirm, Empty, Icon, IconButton, Note, Show, keyed, paged},
    wording::{labelled, tr},
};

pub fn view(browser: Browser, naming: Naming, path: FilePath, is_folder: bool) -> AnyView {
    let name = format!("{}{}", path.label(), if is_folder { "/" } else { "" });
    let (file_buttons, body) = match is_folder {
        true => (().into_any(), view! { <Empty icon=Icon::Files title=tr!(review.files.choose) help=tr!(review.files.choose_help) /> }.into_any()),
        false => file(browser, StoredValue::new(path.clone())),
    };
    let path_buttons = (!path.is_root()).then(|| {
        view! {
            <IconButton icon=Icon::FolderInput label=tr!(review.files.rename) on_press=move || naming.ask(Purpose::Rename) />
            {delete_button(browser, path, is_folder)}
        }
    });
    view! {
        <div class="review-bar file-head"><span class="file-path">{name}</span>{file_buttons}{path_buttons}</div>
        {body}
    }
    .into_any()
}

fn delete_button(browser: Browser, path: FilePath, is_folder: bool) -> AnyView {
    let call = Call::default();
    let open = RwSignal::new(false);
    let name = path.label().into_owned();
    let title = tr!(if is_folder => review.files.delete_folder, review.files.delete_file);
    let delete = move |()| {
        let place = browser.place.get_value();
        let path = path.clone();
        call.run(async move {
            api::delete_file(browser.bot, place, path.clone()).await?;
            browser.cursor.chosen.try_set((path.parent(), true));
            Ok(())
        });
    };
    view! {
        <IconButton icon=Icon::Trash2 label=tr!(common.delete) on_press=move || open.set(true) />
        <Confirm open title text=name action=tr!(common.delete) on_confirm=delete call />
    }
    .into_any()
}

/// The file's buttons, and its content.
fn file(browser: Browser, path: StoredValue<FilePath>) -> (AnyView, AnyView) {
    let fetch = move || read(browser, browser.place.get_value(), path.get_value());
    let content = browser.follow(Loaded::in_browser(fetch));
    let editor = Editor::new(browser, path, content);
    let label = tr!(review.files.download);
    let buttons = view! {
        {editor.button()}
        <Show when=move || content.get().is_some()>
            <a class="icon-button" href=browser.address(&path.read_value()) download="" aria-label=label title=label>
                <Icon name=Icon::Download />
            </a>
        </Show>
    };
    let shown = move |content: Arc<Content>| show(browser, &path.get_value(), &content);
    let body = view! {
        {content.status()}
        <Show when=move || !editor.is_open() fallback=move || editor.view()>
            <div class="file-body" tabindex="0">{keyed(move || content.get(), shown)}</div>
        </Show>
    };
    (buttons.into_any(), body.into_any())
}

/// A link, or a path from the feed, may turn out to be a folder.
async fn read(browser: Browser, place: Place, path: FilePath) -> Result<Arc<Content>, ApiError> {
    let content = api::read_file(browser.bot, place.clone(), path.clone()).await;
    if content == Err(Problem::Review(ReviewProblem::NotAFile).into())
        && api::list_files(browser.bot, place, path.clone())
            .await
            .is_ok()
        && browser.cursor.chosen.try_get_untracked() == Some((path.clone(), false))
    {
        browser.cursor.reveal(path, true);
    }
    content.map(Arc::new)
}

fn show(browser: Browser, path: &FilePath, content: &Content) -> AnyView {
    let image = |source: String| {
        view! { <img class="file-image" src=source alt=path.name().into_owned() /> }.into_any()
    };
    let unshown = |words: Signal<String>, bytes: &u64| {
        let size = labelled(tr!(review.files.bytes), bytes.to_string());
        view! { <Note><div>{words}</div><span class="help">{size}</span></Note> }.into_any()
    };
    match content {
        Content::Text { text, .. } if path.name().to_ascii_lowercase().ends_with(".svg") => {
            // An image runs no script, and a `data:` address has no origin even in a tab of its own.
            let text_in_address = utf8_percent_encode(text, NON_ALPHANUMERIC);
            let source = format!("data:image/svg+xml,{text_in_address}");
            vec![image(source), lines(path, text)].into_any()
        }
        Content::Text { text, .. } => lines(path, text),
        Content::Image { media_type, .. } => {
            // The time keeps the browser from reusing the picture that was there before.
            let address = browser.address(path);
            let now = js_sys::Date::now() as u64;
            image(format!("{address}&type={media_type}&at={now}"))
        }
        Content::Binary { bytes } => unshown(tr!(review.files.binary), bytes),
        Content::TooLarge { bytes } => unshown(tr!(review.files.too_large), bytes),
    }
}

pub fn lines(path: &FilePath, code: &str) -> AnyView {
    if code.is_empty() {
        return view! { <Note>{tr!(review.files.empty)}</Note> }.into_any();
    }
    let colours = Colours::of(path, code);
    let lines: Vec<_> = code.split_terminator('\n').map(str::to_owned).collect();
    let count = lines.len();
    let row = move |index: usize| {
        let number = index as u32 + 1;
        let code = colours.line(number, &lines[index], &[]);
        view! { <div class="code-line"><span class="line-number">{number}</span><code>{code}</code></div> }.into_any()
    };
    view! { <div class="code-lines">{paged(count, row)}</div> }.into_any()
}
