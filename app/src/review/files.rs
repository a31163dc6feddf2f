//! The file browser: a tree, and the chosen file or folder.

mod editor;
mod naming;
mod tree;
mod upload;
mod viewer;

use berth_model::{
    BotId, Topic,
    review::{FilePath, Place, ReviewProblem},
};
use itertools::Itertools;
use leptos::{ev, prelude::*};
use naming::{Naming, Purpose};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use upload::Uploads;

use crate::{
    live::Loaded,
    paths::at,
    ui::{Icon, IconButton, TreeAndContent, keyed},
    wording::tr,
};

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
    /// Keeps `loaded` in step with the files and with the Refresh button.
    fn follow<T: Clone + PartialEq + Send + Sync>(self, loaded: Loaded<T>) -> Loaded<T> {
        let loaded = loaded.follow(Topic::Files(self.bot));
        loaded.reload_when(move || self.refresh.track())
    }

    /// The address for downloading and uploading. More of a query may follow it.
    fn address(self, path: &FilePath) -> String {
        let Place { project, worktree } = self.place.get_value();
        let mut address = format!("/bots/{}/projects/{project}/file?path={path}", self.bot);
        if let Some(worktree) = worktree {
            address += "&worktree=";
            address.extend(utf8_percent_encode(&worktree, NON_ALPHANUMERIC));
        }
        at(address)
    }
}

/// A path as people and agents write it.
pub fn typed_path(text: &str) -> Result<FilePath, ReviewProblem> {
    let mut names = text.split('/').filter(|name| !matches!(*name, "" | "."));
    FilePath::new(names.join("/"))
}

/// For the browser only.
pub fn browser(bot: BotId, place: Place, cursor: Cursor) -> AnyView {
    let browser = Browser {
        bot,
        place: StoredValue::new(place),
        cursor,
        refresh: Trigger::new(),
    };
    let uploads = Uploads::new(browser);
    let naming = Naming::default();
    let viewer = move |(path, is_folder)| viewer::view(browser, naming, path, is_folder);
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
            <div class="review-bar">
                {uploads.button()}
                <IconButton icon=Icon::FilePlus label=tr!(review.files.new_file) on_press=move || naming.ask(Purpose::NewFile) />
                <IconButton icon=Icon::FolderPlus label=tr!(review.files.new_folder) on_press=move || naming.ask(Purpose::NewFolder) />
                <span class="spacer" />
                <IconButton icon=Icon::RefreshCw label=tr!(review.refresh) on_press=move || browser.refresh.notify() />
            </div>
            {uploads.view()}
            <TreeAndContent label=tr!(review.files.title) tree=tree::view(browser)>
                {keyed(move || Some(cursor.chosen.get()), viewer)}
            </TreeAndContent>
            {naming.view(browser)}
        </div>
    }
    .into_any()
}
