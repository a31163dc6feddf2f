//! Commit, pull and push.

use std::collections::HashSet;

use berth_model::{
    BotId,
    review::{Change, ChangeStatus, GitStatus, Head, Identity, Place, Pulled},
};
use leptos::prelude::*;

use super::{
    Review,
    changes::Changes,
    fetched::fetched,
    parts::{Control, block, button, checkbox, icon, named, text, when, with_each},
};
use crate::{
    api::{self, ApiError},
    ui::{Call, Dialog, TextArea, TextInput, effect},
    wording::{ProblemNote, tr},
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
        let field = |value, label: Signal<String>, autocomplete| {
            view! { <TextInput value label placeholder=label autocomplete /> }.into_any()
        };
        let fields = vec![
            text("help", tr!(review.ship.identity)),
            field(self.name, tr!(review.ship.name), "name"),
            field(self.email, tr!(review.ship.email), "email"),
        ];
        block("author", fields)
    }
}

pub fn view(review: Review, changes: RwSignal<Option<Changes>>, refresh: Trigger) -> AnyView {
    let (bot, place, author) = (review.bot, review.place, Author::default());
    let (call, outcome, pushing) = (
        Call::default(),
        RwSignal::new(String::new()),
        RwSignal::new(false),
    );
    let status = fetched(bot, move || {
        refresh.track();
        Some(api::git_status(bot, place.get()))
    });
    let identity = fetched(bot, || Some(api::git_identity()));
    effect(move || {
        author
            .needed
            .set(matches!(*identity.value.read(), Some(None)))
    });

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
        let (saved, place, words) = (author.save(), place.get(), committed.get());
        let (paths, message) = (names(chosen.get()), review.commit_message.get());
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
        let (saved, place) = (author.save(), place.get());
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

    let count = move || changes.read().as_ref().map_or(0, |changes| changes.len());
    let commit_form = move || {
        let choose_all = Callback::new(move |all: bool| {
            let changes = changes.get().filter(|_| !all).unwrap_or_default();
            review
                .left_out
                .set(changes.iter().map(|change| change.path.clone()).collect());
        });
        let (all, action) = (tr!(review.ship.all), tr!(review.ship.commit));
        let has_all = Signal::derive(move || chosen.read().len() == count());
        let action = Signal::derive(move || format!("{} ({})", action.read(), chosen.read().len()));
        view! {
            <label><span class="field-label">{tr!(review.ship.message)}</span><TextArea value=review.commit_message rows=2 /></label>
            <div class="actions">
                <label class="choice">{checkbox(all, has_all, true, choose_all)}{all}</label>
                <span class="spacer" />
                {Control::new("button primary", Some("git-commit-horizontal"), action).disabled(move || call.pending.get()).view(commit)}
            </div>
        }
        .into_any()
    };
    let remote = |icon, label| {
        Control::new("button", Some(icon), label).disabled(move || call.pending.get())
    };
    let branch_line = vec![
        with_each(status.value, branch_state),
        text("spacer", ""),
        when(
            move || call.pending.get(),
            || view! { <crate::ui::Icon name="loader-circle" class="spin" /> }.into_any(),
        ),
        remote("arrow-down", tr!(review.ship.pull)).view(pull),
        remote("arrow-up", tr!(review.ship.push)).view(move || {
            call.reset();
            outcome.set(String::new());
            pushing.set(true);
        }),
    ];
    let branch = Signal::derive(move || {
        status
            .value
            .get()
            .map(|status| head_name(status.head))
            .unwrap_or_default()
    });
    view! {
        <div class="review-foot">
            {when(move || author.needed.get(), move || author.view())}
            {when(move || count() > 0, commit_form)}
            {block("actions", branch_line)}
            <ProblemNote problem=Signal::derive(move || call.problem.get().or_else(|| status.state.problem.get())) />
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
    let mut parts = vec![icon("git-branch"), text("truncate", head_name(status.head))];
    match status.upstream {
        None => parts.push(text("badge", tr!(review.ship.unpublished))),
        Some(upstream) => {
            for (commits, words) in [
                (upstream.ahead, tr!(review.ship.ahead)),
                (upstream.behind, tr!(review.ship.behind)),
            ] {
                parts.extend((commits > 0).then(|| {
                    text(
                        "badge",
                        Signal::derive(move || format!("{commits} {}", words.read())),
                    )
                }));
            }
        }
    }
    block("branch-state", parts)
}

/// An agent can change the remote's address, so the user sees it first.
fn push_form(
    bot: BotId,
    place: Place,
    branch: Signal<String>,
    open: RwSignal<bool>,
    outcome: RwSignal<String>,
) -> AnyView {
    let (place, call, pushed) = (
        StoredValue::new(place),
        Call::default(),
        tr!(review.ship.pushed),
    );
    let address = fetched(bot, move || Some(api::push_address(bot, place.get_value())));
    let push = move || {
        let (place, pushed, shown) = (place.get_value(), pushed.get(), address.value.get());
        call.run(async move {
            api::push(bot, place, shown).await?;
            outcome.try_set(pushed);
            open.try_set(false);
            Ok(())
        });
    };
    let destination = move |address: String| {
        let lines = vec![
            text("", named(tr!(review.branch.label), branch.get())),
            text("", named(tr!(review.ship.push_to), address)),
        ];
        block("push-destination", lines)
    };
    let actions = vec![
        button("button", None, tr!(common.cancel), move || open.set(false)),
        Control::new("button primary", None, tr!(review.ship.push))
            .disabled(move || call.pending.get() || address.value.read().is_none())
            .view(push),
    ];
    vec![
        address.state.view(),
        with_each(address.value, destination),
        view! { <ProblemNote problem=call.problem /> }.into_any(),
        block("actions end", actions),
    ]
    .into_any()
}
