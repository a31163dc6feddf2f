//! Commit, pull and push.

use berth_model::{
    Topic,
    review::{Change, GitStatus, Head, Identity, Pulled, PushPlan},
};
use futures::{TryFutureExt, future::LocalBoxFuture};
use leptos::prelude::*;

use super::{Review, changes::Changes, commit_draft::CommitDraft};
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
        let mut chosen = changes.get().unwrap_or_default().to_vec();
        chosen.retain(|change| review.commit.includes(change));
        chosen
    });
    let count = move || {
        changes
            .with(|all| all.iter().filter(|it| CommitDraft::can_include(it)).count())
            .unwrap_or(0)
    };
    effect(move || match changes.get() {
        Some(listed) if !review.commit.message.read().is_empty() => review.commit.fix(&listed),
        Some(listed) if listed.is_empty() => review.commit.untouch(),
        _ => {}
    });
    // `work` returns the words for what it has done.
    let run = move |work: LocalBoxFuture<'static, Result<String, ApiError>>| {
        let identity = author.needed.get().then(|| Identity {
            name: author.name.get(),
            email: author.email.get(),
        });
        outcome.set(String::new());
        call.run(async move {
            if let Some(identity) = identity {
                api::save_git_identity(identity).await?;
                author.needed.try_set(false);
            }
            outcome.try_set(work.await?);
            Ok(())
        });
    };
    let committed = tr!(review.ship.committed);
    let commit = move || {
        let words = committed.get();
        let shown = chosen.get();
        let has_left_out = shown.len() < count();
        let paths = shown.iter().flat_map(Change::paths).cloned().collect();
        let commit = api::commit(
            bot,
            place.get(),
            paths,
            review.commit.message.get(),
            Some(shown),
        );
        run(Box::pin(commit.map_ok(move |id| {
            review.commit.clear(has_left_out);
            format!("{words} {id:.7}")
        })));
    };
    let pulled = [
        tr!(review.ship.up_to_date),
        tr!(review.ship.fast_forwarded),
        tr!(review.ship.merged),
    ];
    let pull = move || {
        let [up_to_date, fast_forwarded, merged] = pulled.map(|words| words.get());
        let pull = api::pull(bot, place.get());
        run(Box::pin(pull.map_ok(move |pulled| match pulled {
            Pulled::UpToDate => up_to_date,
            Pulled::FastForwarded => fast_forwarded,
            Pulled::Merged => merged,
        })));
    };

    let commit_form = move || {
        let choose_all = Callback::new(move |all: bool| {
            review
                .commit
                .tick_only(&changes.get().filter(|_| all).unwrap_or_default());
        });
        let all = tr!(review.ship.all);
        let action = tr!(review.ship.commit);
        let has_all = Signal::derive(move || chosen.read().len() == count());
        let action = Signal::derive(move || format!("{} ({})", action.read(), chosen.read().len()));
        view! {
            <label><span class="field-label">{tr!(review.ship.message)}</span><TextArea value=review.commit.message rows=2 /></label>
            <div class="actions">
                <label class="choice"><Checkbox label=all checked=has_all on_change=choose_all />{all}</label>
                <span class="spacer" />
                <Button look=Look::Primary icon=Icon::GitCommitHorizontal label=action disabled=move || call.pending.get() || chosen.read().is_empty() on_press=commit />
            </div>
        }
        .into_any()
    };
    let push = move || {
        call.reset();
        outcome.set(String::new());
        pushing.set(true);
    };
    view! {
        <div class="review-foot">
            <Show when=author.needed>{author.view()}</Show>
            <Show when=move || { count() > 0 }>{commit_form()}</Show>
            <div class="actions end">
                {keyed(move || status.get(), branch_state)}
                <Show when=call.pending><Spinner /></Show>
                <Button icon=Icon::ArrowDown label=tr!(review.ship.pull) disabled=call.pending on_press=pull />
                <Button icon=Icon::ArrowUp label=tr!(review.ship.push) disabled=call.pending on_press=push />
            </div>
            <ProblemNote problem=move || call.problem.get().or_else(|| status.problem()) />
            <p class="help outcome" role="status">{outcome}</p>
            <Dialog open=pushing title=tr!(review.ship.push_title)>
                {push_form(review, pushing, outcome)}
            </Dialog>
        </div>
    }
    .into_any()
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
    Review { bot, place, .. }: Review,
    open: RwSignal<bool>,
    outcome: RwSignal<String>,
) -> AnyView {
    let place = StoredValue::new(place.get_untracked());
    let call = Call::default();
    let pushed = tr!(review.ship.pushed);
    let plan = Loaded::in_browser(move || api::push_plan(bot, place.get_value()))
        .follow(Topic::Files(bot));
    let push = move || {
        let place = place.get_value();
        let pushed = pushed.get();
        let shown = plan.get();
        call.run(async move {
            api::push(bot, place, shown).await?;
            outcome.try_set(pushed);
            open.try_set(false);
            Ok(())
        });
    };
    let destination = move |PushPlan {
                                address,
                                branch,
                                commit,
                            }| {
        view! {
            <div class="push-destination">
                <span>{labelled(tr!(review.branch.label), branch)}</span>
                <span>{labelled(tr!(review.ship.push_commit), commit)}</span>
                <span>{labelled(tr!(review.ship.push_to), address)}</span>
            </div>
        }
    };
    let blocked = move || call.pending.get() || plan.get().is_none();
    view! {
        {plan.status()}
        {keyed(move || plan.get(), destination)}
        <ProblemNote problem=call.problem />
        <div class="actions end">
            <Button label=tr!(common.cancel) on_press=move || open.set(false) />
            <Button look=Look::Primary label=tr!(review.ship.push) disabled=blocked on_press=push />
        </div>
    }
    .into_any()
}
