//! The file browser: a tree, and the chosen file or folder.

mod editor;
mod naming;
mod tree;
mod upload;
mod viewer;

use berth_model::{
    BotId,
    review::{FilePath, Place, ReviewProblem},
};
use leptos::{ev, prelude::*};
use naming::Naming;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use upload::Uploads;

use super::parts::{anew, block, icon_button, text, tree_and_content};
use crate::{paths, wording::tr};

/// Where the user is in the tree.
#[derive(Clone, Copy)]
pub struct Cursor {
    /// A path, and whether it is known to be a folder.
    chosen: RwSignal<(FilePath, bool)>,
    expanded: RwSignal<Vec<FilePath>>,
}

impl Default for Cursor {
    fn default() -> Self {
        Self {
            chosen: RwSignal::new((FilePath::default(), true)),
            expanded: RwSignal::default(),
        }
    }
}

impl Cursor {
    pub fn reveal(self, path: FilePath, is_folder: bool) {
        self.expanded.update(|expanded| {
            for folder in path.folders().chain(is_folder.then(|| path.clone())) {
                if !expanded.contains(&folder) {
                    expanded.push(folder);
                }
            }
        });
        let is_folder = is_folder || path.is_root();
        self.chosen.set((path, is_folder));
    }

    /// Where new files go.
    fn folder(self) -> FilePath {
        match self.chosen.get() {
            (folder, true) => folder,
            (file, false) => file.parent(),
        }
    }
}

#[derive(Clone, Copy)]
struct Browser {
    bot: BotId,
    place: StoredValue<Place>,
    cursor: Cursor,
    refresh: Trigger,
}

impl Browser {
    /// The address for downloading and uploading. More of a query may follow it.
    fn address(self, path: &FilePath) -> String {
        let Place { project, worktree } = self.place.get_value();
        let worktree = worktree.map(|worktree| {
            format!(
                "&worktree={}",
                utf8_percent_encode(&worktree, NON_ALPHANUMERIC)
            )
        });
        let (bot, worktree) = (self.bot, worktree.unwrap_or_default());
        paths::at(format!(
            "/bots/{bot}/projects/{project}/file?path={path}{worktree}"
        ))
    }
}

/// A path as people and agents write it.
pub fn typed_path(text: &str) -> Result<FilePath, ReviewProblem> {
    let names: Vec<_> = text
        .split('/')
        .filter(|name| !matches!(*name, "" | "."))
        .collect();
    FilePath::new(names.join("/"))
}

/// Build it in the browser only.
pub fn browser(bot: BotId, place: Place, cursor: Cursor) -> AnyView {
    let browser = Browser {
        bot,
        place: StoredValue::new(place),
        cursor,
        refresh: Trigger::new(),
    };
    let (uploads, naming) = (Uploads::new(browser), Naming::new(browser));
    let toolbar = vec![
        uploads.button(),
        icon_button("file-plus", tr!(review.files.new_file), move || {
            naming.ask(naming::Purpose::NewFile)
        }),
        icon_button("folder-plus", tr!(review.files.new_folder), move || {
            naming.ask(naming::Purpose::NewFolder)
        }),
        text("spacer", ""),
        icon_button("refresh-cw", tr!(review.refresh), move || {
            browser.refresh.notify()
        }),
    ];
    let chosen = Memo::new(move |_| cursor.chosen.get());
    let content = anew(
        move || chosen.with(|_| ()),
        move || {
            let (path, is_folder) = chosen.get();
            viewer::view(browser, naming, path, is_folder)
        },
    );
    let parts = vec![
        block("review-bar", toolbar),
        uploads.view(),
        tree_and_content(tr!(review.files.title), tree::view(browser), content),
        naming.view(),
    ];
    // The composer takes files that are dropped anywhere else on the page.
    let keep = |event: ev::DragEvent| event.stop_propagation();
    view! {
        <div
            class="review-tab file-browser"
            on:dragenter=keep
            on:dragleave=keep
            on:dragover=move |event| uploads.drag_over(&event)
            on:drop=move |event| uploads.dropped(&event)
        >
            {parts}
        </div>
    }
    .into_any()
}
