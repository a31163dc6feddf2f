//! The chosen file or folder, with what can be done to it.

use std::sync::Arc;

use berth_model::{
    Problem,
    review::{Content, FilePath, ReviewProblem},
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
    review::{
        code::Colours,
        fetched::fetched,
        parts::{block, icon, icon_button, named, note, paged, text, when, with_each},
    },
    ui::{Call, Confirm, Empty},
    wording::tr,
};

pub fn view(browser: Browser, naming: Naming, path: FilePath, is_folder: bool) -> AnyView {
    let mut head = vec![text(
        "file-path",
        format!("{}{}", path.label(), if is_folder { "/" } else { "" }),
    )];
    let body = match is_folder {
        true => view! { <Empty icon="files" title=tr!(review.files.choose) help=tr!(review.files.choose_help) /> }.into_any(),
        false => file(browser, StoredValue::new(path.clone()), &mut head),
    };
    if !path.is_root() {
        head.push(icon_button(
            "folder-input",
            tr!(review.files.rename),
            move || naming.ask(Purpose::Rename),
        ));
        head.push(delete_button(browser, path, is_folder));
    }
    vec![block("review-bar file-head", head), body].into_any()
}

fn delete_button(browser: Browser, path: FilePath, is_folder: bool) -> AnyView {
    let (call, open, name) = (
        Call::default(),
        RwSignal::new(false),
        path.label().into_owned(),
    );
    let title = if is_folder {
        tr!(review.files.delete_folder)
    } else {
        tr!(review.files.delete_file)
    };
    let delete = move |()| {
        let (place, path) = (browser.place.get_value(), path.clone());
        call.run(async move {
            api::delete_file(browser.bot, place, path.clone()).await?;
            browser.cursor.chosen.try_set((path.parent(), true));
            Ok(())
        });
    };
    view! {
        {icon_button("trash-2", tr!(common.delete), move || open.set(true))}
        <Confirm open title text=name action=tr!(common.delete) on_confirm=delete call />
    }
    .into_any()
}

fn file(browser: Browser, path: StoredValue<FilePath>, head: &mut Vec<AnyView>) -> AnyView {
    let content = fetched(browser.bot, move || {
        browser.refresh.track();
        Some(read(browser, browser.place.get_value(), path.get_value()))
    });
    let editor = Editor::new(browser, path, content);
    let download = move || {
        let (label, href) = (
            tr!(review.files.download),
            browser.address(&path.read_value()),
        );
        view! { <a class="icon-button" href=href download="" aria-label=label title=label>{icon("download")}</a> }.into_any()
    };
    head.push(editor.button());
    head.push(when(move || content.value.read().is_some(), download));
    let reading = move || {
        let shown = with_each(content.value, move |content: Arc<Content>| {
            show(browser, &path.get_value(), &content)
        });
        view! { <div class="file-body" tabindex="0">{shown}</div> }.into_any()
    };
    vec![
        content.state.view(),
        when(move || !editor.is_open(), reading),
        when(move || editor.is_open(), move || editor.view()),
    ]
    .into_any()
}

/// A link, or a path from the feed, may turn out to be a folder.
async fn read(
    browser: Browser,
    place: berth_model::review::Place,
    path: FilePath,
) -> Result<Arc<Content>, ApiError> {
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
    let unshown = |words, bytes: &u64| {
        let size = text("help", named(tr!(review.files.bytes), bytes.to_string()));
        note("", vec![block("", vec![text("", words)]), size])
    };
    match content {
        Content::Text { text, .. } if path.name().to_ascii_lowercase().ends_with(".svg") => {
            // An image runs no script, and a `data:` address has no origin even in a tab of its own.
            let source = format!(
                "data:image/svg+xml,{}",
                utf8_percent_encode(text, NON_ALPHANUMERIC)
            );
            vec![image(source), lines(path, text)].into_any()
        }
        Content::Text { text, .. } => lines(path, text),
        Content::Image { media_type, .. } => {
            // The time keeps the browser from reusing the picture that was there before.
            image(format!(
                "{}&type={media_type}&at={}",
                browser.address(path),
                js_sys::Date::now() as u64
            ))
        }
        Content::Binary { bytes } => unshown(tr!(review.files.binary), bytes),
        Content::TooLarge { bytes } => unshown(tr!(review.files.too_large), bytes),
    }
}

pub fn lines(path: &FilePath, code: &str) -> AnyView {
    if code.is_empty() {
        return note("", vec![text("", tr!(review.files.empty))]);
    }
    let colours = Colours::of(path, code);
    let lines: Vec<_> = code.split_terminator('\n').map(str::to_owned).collect();
    let count = lines.len();
    let row = move |place: usize| {
        let (number, line) = (place as u32 + 1, &lines[place]);
        let code = view! { <code>{colours.line(number, line, &[])}</code> }.into_any();
        block(
            "code-line",
            vec![text("line-number", number.to_string()), code],
        )
    };
    block("code-lines", vec![paged(0..count, Arc::new(row))])
}
