//! Commit, pull and push.

use std::collections::HashSet;

use berth_model::{
    BotId, Topic,
    review::{Change, ChangeStatus, GitStatus, Head, Identity, Place, Pulled},
};
use leptos::prelude::*;

use super::{Review, changes::Changes};
use crate::{
    api::{self, ApiError},
    live::Loaded,
    ui::{
        Badge, Button, Call, Checkbox, Dialog, Icon, Look, Show, Spinner, TextArea, TextInput,
        effect, keyed,
    },
    wording::{ProblemNote, labelled, tr},
};

/// The author's fields, which show until the user has an identity.
#[derive(Clone, Copy, Default)]
struct Author {
    needed: RwSignal<bool>,
    name: RwSignal<String>,
    email: RwSignal<String>,
}

impl Author {
    fn save(self) -> impl Future<Output = Result<(), ApiError>> {
        let identity = self.needed.get().then(|| Identity {
            name: self.name.get(),
            email: self.email.get(),
        });
        async move {
            if let Some(identity) = identity {
                api::save_git_identity(identity).await?;
                self.needed.try_set(false);
            }
            Ok(())
        }
    }

    fn view(self) -> AnyView {
        let field = |value, label: Signal<String>, autocomplete: &'static str| {
            view! { <TextInput value label placeholder=label autocomplete /> }
        };
        view! {
            <div class="author">
                <span class="help">{tr!(review.ship.identity)}</span>
                {field(self.name, tr!(review.ship.name), "name")}
                {field(self.email, tr!(review.ship.email), "email")}
            </div>
        }
        .into_any()
    }
}

pub fn view(review: Review, changes: Loaded<Changes>, refresh: Trigger) -> AnyView {
    let bot = review.bot;
    let place = review.place;
    let author = Author::default();
    let call = Call::default();
    let outcome = RwSignal::new(String::new());
    let pushing = RwSignal::new(false);
    let status = Loaded::in_browser(move || api::git_status(bot, place.get()))
        .follow(Topic::Files(bot))
        .reload_when(move || refresh.track());
    let identity = Loaded::in_browser(api::git_identity).follow(Topic::Files(bot));
    effect(move || author.needed.set(identity.get() == Some(None)));

    let chosen = Signal::derive(move || {
        let left_out = review.left_out.read();
        let left_out: HashSet<_> = left_out.iter().collect();
        let all = changes.get().unwrap_or_default();
        all.iter()
            .filter(|change| !left_out.contains(&change.path))
            .cloned()
            .collect::<Vec<_>>()
    });
    let committed = tr!(review.ship.committed);
    let commit = move || {
        let saved = author.save();
        let place = place.get();
        let words = committed.get();
        let paths = names(chosen.get());
        let message = review.commit_message.get();
        outcome.set(String::new());
        call.run(async move {
            saved.await?;
            let id = api::commit(bot, place, paths, message).await?;
            review.commit_message.try_set(String::new());
            outcome.try_set(format!("{words} {id:.7}"));
            Ok(())
        });
    };
    let pulled = [
        tr!(review.ship.up_to_date),
        tr!(review.ship.fast_forwarded),
        tr!(review.ship.merged),
    ];
    let pull = move || {
        let saved = author.save();
        let place = place.get();
        let [up_to_date, fast_forwarded, merged] = pulled.map(|words| words.get());
        outcome.set(String::new());
        call.run(async move {
            saved.await?;
            outcome.try_set(match api::pull(bot, place).await? {
                Pulled::UpToDate => up_to_date,
                Pulled::FastForwarded => fast_forwarded,
                Pulled::Merged => merged,
            });
            Ok(())
        });
    };

    let count = move || changes.with(|changes| changes.len()).unwrap_or(0);
    let commit_form = move || {
        let choose_all = Callback::new(move |all: bool| {
            let changes = changes.get().filter(|_| !all).unwrap_or_default();
            review
                .left_out
                .set(changes.iter().map(|change| change.path.clone()).collect());
        });
        let all = tr!(review.ship.all);
        let action = tr!(review.ship.commit);
        let has_all = Signal::derive(move || chosen.read().len() == count());
        let action = Signal::derive(move || format!("{} ({})", action.read(), chosen.read().len()));
        view! {
            <label><span class="field-label">{tr!(review.ship.message)}</span><TextArea value=review.commit_message rows=2 /></label>
            <div class="actions">
                <label class="choice"><Checkbox label=all checked=has_all on_change=choose_all />{all}</label>
                <span class="spacer" />
                <Button look=Look::Primary icon=Icon::GitCommitHorizontal label=action disabled=call.pending on_press=commit />
            </div>
        }
        .into_any()
    };
    let push = move || {
        call.reset();
        outcome.set(String::new());
        pushing.set(true);
    };
    let branch = Signal::derive(move || {
        status
            .get()
            .map(|status| head_name(status.head))
            .unwrap_or_default()
    });
    view! {
        <div class="review-foot">
            <Show when=author.needed>{author.view()}</Show>
            <Show when=move || { count() > 0 }>{commit_form()}</Show>
            <div class="actions">
                {keyed(move || status.get(), branch_state)}
                <span class="spacer" />
                <Show when=call.pending><Spinner /></Show>
                <Button icon=Icon::ArrowDown label=tr!(review.ship.pull) disabled=call.pending on_press=pull />
                <Button icon=Icon::ArrowUp label=tr!(review.ship.push) disabled=call.pending on_press=push />
            </div>
            <ProblemNote problem=move || call.problem.get().or_else(|| status.problem()) />
            <p class="help outcome" role="status">{outcome}</p>
            <Dialog open=pushing title=tr!(review.ship.push_title)>
                {push_form(bot, place.get_untracked(), branch, pushing, outcome)}
            </Dialog>
        </div>
    }
    .into_any()
}

/// A rename is committed by both its names.
fn names(changes: Vec<Change>) -> Vec<berth_model::review::FilePath> {
    let mut paths = Vec::new();
    for change in changes {
        paths.push(change.path);
        if let ChangeStatus::Renamed { from } = change.status {
            paths.push(from);
        }
    }
    paths
}

fn head_name(head: Head) -> String {
    match head {
        Head::Branch(name) => name,
        Head::Detached { commit } => format!("{commit:.7}"),
    }
}

fn branch_state(status: GitStatus) -> AnyView {
    let commits = |count, words: Signal<String>| {
        (count > 0).then(|| view! { <Badge text=move || format!("{count} {}", words.read()) /> })
    };
    let badges = match status.upstream {
        None => view! { <Badge text=tr!(review.ship.unpublished) /> }.into_any(),
        Some(upstream) => (
            commits(upstream.ahead, tr!(review.ship.ahead)),
            commits(upstream.behind, tr!(review.ship.behind)),
        )
            .into_any(),
    };
    view! {
        <div class="branch-state">
            <Icon name=Icon::GitBranch />
            <span class="truncate">{head_name(status.head)}</span>
            {badges}
        </div>
    }
    .into_any()
}

/// An agent can change the remote's address, so the user sees it first.
fn push_form(
    bot: BotId,
    place: Place,
    branch: Signal<String>,
    open: RwSignal<bool>,
    outcome: RwSignal<String>,
) -> AnyView {
    let place = StoredValue::new(place);
    let call = Call::default();
    let pushed = tr!(review.ship.pushed);
    let address = Loaded::in_browser(move || api::push_address(bot, place.get_value()))
        .follow(Topic::Files(bot));
    let push = move || {
        let place = place.get_value();
        let pushed = pushed.get();
        let shown = address.get();
        call.run(async move {
            api::push(bot, place, shown).await?;
            outcome.try_set(pushed);
            open.try_set(false);
            Ok(())
        });
    };
    let destination = move |address: String| {
        view! {
            <div class="push-destination">
                <span>{labelled(tr!(review.branch.label), branch)}</span>
                <span>{labelled(tr!(review.ship.push_to), address)}</span>
            </div>
        }
    };
    let blocked = move || call.pending.get() || address.get().is_none();
    view! {
        {address.status()}
        {keyed(move || address.get(), destination)}
        <ProblemNote problem=call.problem />
        <div class="actions end">
            <Button label=tr!(common.cancel) on_press=move || open.set(false) />
            <Button look=Look::Primary label=tr!(review.ship.push) disabled=blocked on_press=push />
        </div>
    }
    .into_any()
}
