//! Variables and secrets of the bot and its projects.

mod form;

use berth_model::{Project, Topic, Variable};
use futures::future::try_join;
use leptos::prelude::*;

use super::Detail;
use crate::{
    api,
    ui::{
        Badge, Call, Dialog, Icon, IconButton, ListRow, ListSection, RemoveButton, Tone, WhenEmpty,
        card_list, maybe, part,
    },
    wording::tr,
};

pub(super) fn tab(detail: Detail) -> AnyView {
    let bot = detail.bot;
    let loaded = detail.load(&[Topic::Projects(bot)], move || {
        try_join(api::variables(bot), api::projects(bot))
    });
    loaded.view(move |both| {
        let variables = part(both, |both| both.0.clone());
        let projects = part(both, |both| both.1.clone());
        let form = move || form::form(detail, projects, variables, None);
        let row = move |variable| row(detail, projects, variables, variable);
        view! {
            <ListSection title=tr!(variables.title) help=tr!(variables.help) add=tr!(variables.add) form>
                <WhenEmpty slot when=part(variables, Vec::is_empty) icon=Icon::KeyRound title=tr!(variables.none) help=tr!(variables.none_help) />
                {card_list(variables, |it| (it.project, it.name.clone()), row, None)}
            </ListSection>
        }
        .into_any()
    })
}

fn row(
    detail: Detail,
    projects: Signal<Vec<Project>>,
    all: Signal<Vec<Variable>>,
    variable: Signal<Variable>,
) -> impl IntoView {
    let Variable { project, name, .. } = variable.get_untracked();
    let name = Signal::stored(name);
    let call = Call::default();
    let editing = RwSignal::new(false);
    let on_remove = move || {
        detail.change(
            call,
            api::remove_variable(detail.bot, project, name.get_untracked()),
        )
    };
    let tied = tr!(variables.tied, host = variable.get().host);
    let readable = tr!(variables.readable);
    let help = Signal::derive(move || match variable.get() {
        Variable {
            secret: false,
            value,
            ..
        } => String::from_iter(value.chars().take(200)),
        Variable { host, .. } if host.is_empty() => readable.get(),
        _ => tied.get(),
    });
    let scope = move || {
        let own = projects
            .get()
            .into_iter()
            .find(|it| Some(it.id) == project)?;
        Some(view! { <Badge tone=Tone::Neutral text=own.name /> })
    };
    let icon = if variable.read_untracked().secret {
        Icon::KeyRound
    } else {
        Icon::SlidersHorizontal
    };
    view! {
        <ListRow icon title=name help>
            {maybe(scope)}
            <IconButton icon=Icon::Pencil label=tr!(common.edit) on_press=move || editing.set(true) />
            <RemoveButton name text=tr!(variables.remove_help) call on_remove />
            <Dialog open=editing title=name>{form::form(detail, projects, all, Some(variable.get_untracked()))}</Dialog>
        </ListRow>
    }
}
