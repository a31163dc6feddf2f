//! Names what uses a role or a model, in the question before it is deleted.

use berth_model::{Dependants, Dependency};
use leptos::prelude::*;

use crate::{
    api,
    live::Loaded,
    ui::{Note, Tone, keyed},
    wording::{counted, labelled, tr},
};

const NAMED: usize = 8;

pub(super) fn dependants(of: Dependency) -> AnyView {
    let found = Loaded::in_browser(move || api::dependants(of));
    let list = |found: Dependants| {
        let named = |label, mut names: Vec<String>| {
            let more = names.len().saturating_sub(NAMED);
            names.truncate(NAMED);
            names.extend((more > 0).then(|| format!("+{more}")));
            (!names.is_empty()).then(|| labelled(label, names.join(", ")))
        };
        let others = |label, count| (count > 0).then(|| counted(label, count));
        let lines = [
            named(tr!(settings.dependants.schedules), found.schedules),
            others(
                tr!(settings.dependants.others_schedules),
                found.others_schedules,
            ),
            named(tr!(settings.dependants.chats), found.chats),
            others(tr!(settings.dependants.others_chats), found.others_chats),
        ];
        let lines = Vec::from_iter(
            lines
                .into_iter()
                .flatten()
                .map(|line| view! { <p>{line}</p> }),
        );
        (!lines.is_empty()).then(|| view! { <Note tone=Tone::Warning>{lines}</Note> })
    };
    (found.status(), keyed(move || found.get(), list)).into_any()
}
