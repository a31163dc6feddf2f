//! The state and the log of a folder's latest set-up.

use berth_model::{EnvironmentState, Recipe};
use leptos::{html, prelude::*};

use super::Card;
use crate::{
    api,
    ui::{Button, Call, Icon, Look, Show, Spinner, effect, keyed},
    wording::{ProblemNote, tr},
};

pub const SHOWN_BYTES: usize = 64 * 1024;
const TOLD_LINES: usize = 40;
/// Nearer to its end than this, the log is followed.
const FOLLOWING_PIXELS: i32 = 40;

pub fn view(card: Card) -> AnyView {
    let has_work = move || {
        card.folder
            .project
            .read()
            .recipe
            .as_ref()
            .is_some_and(Recipe::has_work)
    };
    view! {
        {card.run.status()}
        {keyed(move || card.state().filter(|_| has_work()), move |state| at_state(card, state))}
    }
    .into_any()
}

fn at_state(card: Card, state: EnvironmentState) -> AnyView {
    let folder = card.folder;
    let log = Memo::new(move |_| {
        let log = card
            .run
            .get()
            .flatten()
            .map(|run| run.log)
            .unwrap_or_default();
        // A progress line is redrawn after a carriage return.
        let lines = log
            .lines()
            .filter_map(|line| line.rsplit('\r').find(|it| !it.is_empty()));
        Vec::from_iter(lines).join("\n")
    });
    let call = Call::default();
    let cancel = move || {
        card.run.change(
            call,
            api::cancel_environment_run(folder.bot, folder.place.get_value()),
        )
    };
    let request = tr!(environment.fix_request, file = Recipe::FILE);
    let ask = move || {
        let log = log.get_untracked();
        let lines = Vec::from_iter(log.lines());
        let end = lines[lines.len().saturating_sub(TOLD_LINES)..].join("\n");
        let recipe = folder.project.get_untracked().recipe.unwrap_or_default();
        let recipe = format!(
            "tools = {:?}\ncheck = {:?}\nsetup = '''\n{}\n'''",
            recipe.tools, recipe.check, recipe.script
        );
        folder.ask_agent.run(format!(
            "{}\n\n````toml\n{recipe}\n````\n\n````text\n{end}\n````",
            request.get_untracked()
        ));
    };
    let (icon, words) = match state {
        EnvironmentState::Running => (Spinner().into_any(), tr!(environment.running)),
        EnvironmentState::Ready => (
            view! { <Icon name=Icon::CircleCheck /> }.into_any(),
            tr!(environment.ready),
        ),
        EnvironmentState::Failed => (
            view! { <Icon name=Icon::TriangleAlert /> }.into_any(),
            tr!(environment.failed),
        ),
        EnvironmentState::Cancelled => (
            view! { <Icon name=Icon::CircleStop /> }.into_any(),
            tr!(environment.cancelled),
        ),
    };
    let has_failed = state == EnvironmentState::Failed;
    let is_running = state == EnvironmentState::Running;
    let shows_log = RwSignal::new(is_running || has_failed);
    let toggle = tr!(if shows_log.get() => environment.hide_log, environment.show_log);
    view! {
        <div class="environment-state" class:failed=has_failed>
            <p role="status">{icon}{words}</p>
            <Button look=Look::Ghost label=toggle on_press=move || shows_log.update(|it| *it = !*it) />
            {is_running.then(|| view! { <Button label=tr!(common.cancel) call on_press=cancel /> })}
            {has_failed.then(|| view! { <Button look=Look::Primary icon=Icon::Bot label=tr!(environment.fix) on_press=ask /> })}
        </div>
        <ProblemNote problem=call.problem />
        <Show when=shows_log>{followed(log)}</Show>
    }
    .into_any()
}

fn followed(log: Memo<String>) -> AnyView {
    let element = NodeRef::<html::Pre>::new();
    effect(move || {
        if let Some(pre) = element.get() {
            let is_at_end =
                pre.scroll_height() - pre.scroll_top() - pre.client_height() < FOLLOWING_PIXELS;
            pre.set_text_content(Some(&log.read()));
            if is_at_end {
                pre.set_scroll_top(pre.scroll_height());
            }
        }
    });
    view! { <pre class="environment-log" node_ref=element role="group" tabindex="0" aria-label=tr!(environment.log) /> }.into_any()
}
