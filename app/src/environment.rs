//! The card of a project's environment: what is proposed or approved, and how its set-up goes.

mod form;
mod run;

use berth_model::{
    BotId, EnvironmentRun, EnvironmentState, Network, Project, ProjectId, Proposal, Recipe, Topic,
    review::Place,
};
use futures::future::try_join;
use leptos::prelude::*;

use crate::{
    api::{self, ApiError},
    live::{Loaded, use_live},
    ui::{Button, Call, Icon, IconButton, Look, Note, Show, Tone, dynamic, maybe, part},
    variable_lines::variable_lines,
    wording::{ProblemNote, tr},
};

/// The folder that a card is about, and who looks at it.
#[derive(Clone, Copy)]
pub struct Folder {
    pub bot: BotId,
    pub place: StoredValue<Place>,
    pub project: Signal<Project>,
    pub managed: bool,
    pub network: Signal<Network>,
    /// Hands a message to the folder's agent.
    pub ask_agent: Callback<String>,
}

#[derive(Clone, Copy)]
struct Card {
    folder: Folder,
    proposal: Signal<Proposal>,
    run: Loaded<Option<EnvironmentRun>>,
    /// The proposal while it is new, and otherwise what is approved.
    shown: Memo<Recipe>,
    editing: RwSignal<bool>,
}

/// Reloads when files or projects change.
pub fn load_proposal<T: Clone + PartialEq + Send + Sync, Reply>(
    bot: BotId,
    fetch: impl Fn() -> Reply + 'static,
) -> Loaded<T>
where
    Reply: Future<Output = Result<T, ApiError>> + 'static,
{
    let live = use_live();
    let topics = [Topic::Everything, Topic::Projects(bot), Topic::Files(bot)];
    Loaded::in_browser(fetch).reload_when(move || topics.into_iter().for_each(|it| live.track(it)))
}

/// For a chat's dialog, which provides the [`Folder`].
pub fn card_in_context() -> AnyView {
    card(expect_context())
}

pub fn card(folder: Folder) -> AnyView {
    let Folder {
        bot,
        place,
        project,
        ..
    } = folder;
    let id = place.read_value().project;
    let loaded = load_proposal(bot, move || {
        try_join(
            api::proposal(bot, place.get_value()),
            api::kept_hosts(bot, id),
        )
    });
    let run =
        Loaded::in_browser(move || api::environment_run(bot, place.get_value(), run::SHOWN_BYTES));
    let run = run.follow(Topic::Environments(bot));
    loaded.view(move |both| {
        let proposal = part(both, |both| both.0.clone());
        let shown = Memo::new(move |_| match (proposal.get(), project.get().recipe) {
            (proposal, Some(approved)) if !proposal.is_new => approved,
            (proposal, _) => proposal.recipe,
        });
        let card = Card {
            folder,
            proposal,
            run,
            shown,
            editing: RwSignal::new(false),
        };
        view! {
            <div class="environment">
                <Show when=card.editing fallback=move || summary(card)>{form::form(card)}</Show>
                {run::view(card)}
                {kept_hosts(bot, id, part(both, |both| both.1.clone()), folder.managed)}
            </div>
        }
        .into_any()
    })
}

impl Card {
    fn state(self) -> Option<EnvironmentState> {
        self.run.with(|run| run.as_ref().map(|it| it.state))?
    }

    /// Whether what is shown has yet to be approved.
    fn is_proposal(self) -> bool {
        self.folder.project.read().recipe.as_ref() != Some(&self.shown.read())
    }

    fn approve(self, recipe: Recipe) -> impl Future<Output = Result<(), ApiError>> {
        let Folder { bot, place, .. } = self.folder;
        let approving = api::approve_environment(
            bot,
            place.get_value(),
            self.proposal.get_untracked().recipe,
            recipe,
        );
        async move { approving.await.map(|()| self.run.reload()) }
    }

    /// What pressing Set up means.
    fn consent(self) -> Signal<String> {
        tr!(if self.folder.network.get() == Network::None => environment.consent_offline, environment.consent)
    }
}

fn summary(card: Card) -> AnyView {
    let Card {
        folder,
        proposal,
        shown,
        ..
    } = card;
    let has_work = Signal::derive(move || shown.read().has_work());
    let is_proposal = Signal::derive(move || has_work.get() && card.is_proposal());
    let is_running = Signal::derive(move || card.state() == Some(EnvironmentState::Running));
    let is_change = move || folder.project.read().recipe.is_some();
    let sources = move || proposal.read().sources.join(", ");
    let origin = [
        tr!(environment.proposed, files = sources()),
        tr!(environment.changed, files = sources()),
    ];
    let call = Call::default();
    let approve = move || call.run(card.approve(shown.get_untracked()));
    let decline = move || {
        let project = folder.place.read_value().project;
        call.run(api::decline_environment(
            folder.bot,
            project,
            proposal.get_untracked().recipe,
        ));
    };
    let draft = tr!(environment.draft_request, file = Recipe::FILE);
    let actions = move || {
        view! {
            <div class="actions">
                <Show when=is_proposal><Button look=Look::Primary icon=Icon::Play label=tr!(environment.set_up) call on_press=approve /></Show>
                <Show when=move || has_work.get() && !is_proposal.get() && !is_running.get()>
                    <Button icon=Icon::RotateCw label=tr!(environment.run_again) call on_press=approve />
                </Show>
                <Button icon=Icon::Pencil label=tr!(common.edit) on_press=move || card.editing.set(true) />
                <Show when=move || !has_work.get() || is_proposal.get()>
                    <Button icon=Icon::Bot label=tr!(environment.draft) on_press=move || folder.ask_agent.run(draft.get_untracked()) />
                </Show>
                <Show when=move || proposal.read().is_new><Button look=Look::Ghost label=tr!(if is_change() => environment.keep, environment.decline) on_press=decline /></Show>
            </div>
        }
    };
    view! {
        <Show when=is_proposal><p class="environment-origin">{move || origin[usize::from(is_change())].get()}</p></Show>
        <Show when=has_work fallback=|| view! { <p class="help">{tr!(environment.none)}</p> }>{dynamic(move || parts(shown.get()))}</Show>
        {maybe(move || listed(tr!(environment.unusable), proposal.get().unusable).filter(|_| card.is_proposal()))}
        {maybe(move || listed(tr!(environment.secrets), proposal.get().secrets).filter(|_| card.is_proposal()))}
        <Show when=is_proposal><p class="help">{if folder.managed { card.consent() } else { tr!(environment.for_owner) }}</p></Show>
        <ProblemNote problem=call.problem />
        {folder.managed.then(actions)}
    }
    .into_any()
}

fn parts(recipe: Recipe) -> AnyView {
    let tools = recipe
        .tools
        .iter()
        .map(|tool| view! { <code class="chip-code">{tool.clone()}</code> });
    let tools = (!recipe.tools.is_empty()).then(
        || view! { <dt>{tr!(environment.tools)}</dt><dd class="chips">{tools.collect_view()}</dd> },
    );
    let code = |label, text: String| {
        (!text.is_empty())
            .then(|| view! { <dt>{label}</dt><dd><pre tabindex="0">{text}</pre></dd> })
    };
    view! {
        <dl>
            {tools}
            {code(tr!(environment.script), recipe.script)}
            {code(tr!(environment.check), recipe.check)}
            {code(tr!(environment.variables), variable_lines(&recipe.variables))}
        </dl>
    }
    .into_any()
}

fn listed(heading: Signal<String>, lines: Vec<String>) -> Option<AnyView> {
    let text = lines.join("\n");
    let note = view! { <Note tone=Tone::Warning><p>{heading}</p><pre class="note-detail" tabindex="0">{text}</pre></Note> };
    (!lines.is_empty()).then(|| note.into_any())
}

fn kept_hosts(
    bot: BotId,
    project: ProjectId,
    hosts: Signal<Vec<String>>,
    managed: bool,
) -> AnyView {
    let call = Call::default();
    let chip = move |host: String| {
        let name = Signal::stored(host);
        let forget = move || call.run(api::forget_kept_host(bot, project, name.get_untracked()));
        let label = tr!(environment.forget_host, host = name.get());
        view! { <code class="chip-code">{name}{managed.then(|| view! { <IconButton icon=Icon::X label on_press=forget /> })}</code> }
    };
    view! {
        <Show when=move || !hosts.read().is_empty()>
            <div class="field">
                <p class="help">{tr!(environment.hosts)}</p>
                <p class="chips"><For each=move || hosts.get() key=String::clone children=chip /></p>
            </div>
            <ProblemNote problem=call.problem />
        </Show>
    }
    .into_any()
}
