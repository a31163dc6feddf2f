//! The widgets that every page is made of. Their styles are in `style/controls.css`.

mod binding;
mod button;
mod call;
mod copy;
mod dialog;
mod flow;
mod form;
mod icon;
mod menu;
mod note;
mod page;
mod paged;
mod rows;
mod secret;
mod tree;

pub use binding::{Binding, bind};
pub use button::{Button, IconButton, Look};
pub use call::{Call, go_to_login};
pub use copy::CopyButton;
pub use dialog::{Confirm, Dialog, DoneButton, RemoveButton, dialog_call};
pub use flow::{Show, Value, dynamic, effect, every, keyed, maybe, part, removable};
pub use form::{
    Checkbox, Form, Labelled, SaveForm, Segments, Select, SelectField, Submit, TextArea, TextInput,
    Toggle, draft,
};
pub use icon::{Icon, Spinner};
pub use menu::{Menu, MenuItem};
pub use note::{Badge, Empty, LoadFailure, Loading, NotFound, Note, Progress, Tone};
pub use page::{DrawerButton, provide_page, use_current_bot, use_page};
pub use paged::{folded, paged};
pub use rows::{ListRow, ListSection, Section, SettingRow, WhenEmpty, card_list, empty_card, rows};
pub use secret::{KeptSecret, ShownOnce};
pub use tree::{TreeAndContent, TreeRow};

/// For the two elements whose text Leptos does not escape: `<title>` and `<textarea>`.
pub fn escape_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
