//! The dialog that asks for a path.

use berth_model::{
    Field, Problem,
    review::{FilePath, Overwrite, ReviewProblem},
};
use leptos::prelude::*;

use super::{Browser, typed_path, upload};
use crate::{
    api,
    review::name_form::NameForm,
    ui::{Call, Dialog},
    wording::tr,
};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    #[default]
    NewFile,
    NewFolder,
    Rename,
}

#[derive(Clone, Copy, Default)]
pub struct Naming {
    purpose: RwSignal<Purpose>,
    open: RwSignal<bool>,
}

impl Naming {
    pub fn ask(self, purpose: Purpose) {
        self.purpose.set(purpose);
        self.open.set(true);
    }

    pub fn view(self, browser: Browser) -> AnyView {
        let file = tr!(review.files.new_file);
        let folder = tr!(review.files.new_folder);
        let rename = tr!(review.files.rename);
        let title = Signal::derive(move || match self.purpose.get() {
            Purpose::NewFile => file.get(),
            Purpose::NewFolder => folder.get(),
            Purpose::Rename => rename.get(),
        });
        view! { <Dialog open=self.open title>{self.form(browser)}</Dialog> }.into_any()
    }

    fn form(self, browser: Browser) -> AnyView {
        let open = self.open;
        let purpose = self.purpose.get();
        let renames = purpose == Purpose::Rename;
        let action = tr!(if renames => review.files.rename, review.branch.create);
        let (chosen, chosen_is_folder) = browser.cursor.chosen.get();
        let (start, folder) = match browser.cursor.folder() {
            _ if renames => (chosen.label().into_owned(), chosen.parent()),
            root if root.is_root() => (String::new(), root),
            folder => (format!("{}/", folder.label()), folder),
        };
        let is_folder = purpose == Purpose::NewFolder || (renames && chosen_is_folder);
        let call = Call::default();
        let typed = RwSignal::new(start);
        let submit = move |()| {
            let path = match path_from(typed.read().trim(), &folder) {
                Ok(path) if !path.is_root() => path,
                Ok(_) => return call.problem.set(Some(Problem::Empty(Field::Name))),
                Err(problem) => return call.problem.set(Some(Problem::Review(problem))),
            };
            let bot = browser.bot;
            let place = browser.place.get_value();
            let from = chosen.clone();
            let move_edits = super::editor::follow_rename(browser, &from, &path);
            let address = browser.address(&path);
            call.run(async move {
                match purpose {
                    Purpose::NewFile => upload::put(&address, None, Box::new(drop)).await?,
                    Purpose::NewFolder => api::create_folder(bot, place, path.clone()).await?,
                    Purpose::Rename if from == path => {}
                    Purpose::Rename => {
                        api::rename_file(bot, place, from, path.clone(), Overwrite::Refuse).await?;
                        move_edits();
                    }
                }
                if open.try_set(false).is_none() {
                    browser.cursor.reveal(path, is_folder);
                }
                Ok(())
            });
        };
        view! { <NameForm open call value=typed label=tr!(review.files.path) action on_submit=submit /> }
        .into_any()
    }
}

/// A folder's name may not be UTF-8, so its label stands for its bytes.
fn path_from(typed: &str, folder: &FilePath) -> Result<FilePath, ReviewProblem> {
    match typed.strip_prefix(&format!("{}/", folder.label())) {
        Some(below) => folder.join(typed_path(below)?.as_bytes()),
        None => typed_path(typed),
    }
}
