//! The branch, on the line under the composer.

use berth_model::{
    BotId, Problem, Topic,
    review::{Branch, Place, ReviewProblem},
};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::name_form::NameForm;
use crate::{
    api,
    chat::ChipMenu,
    live::Loaded,
    ui::{Call, Dialog, Icon, MenuItem, Show, effect, keyed},
    wording::{ProblemNote, tr},
};

/// Where a new chat is to work.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum PlannedWorktree {
    #[default]
    IfBusy,
    Shared,
    /// On this branch, or with an empty name on one that is named after the task.
    Own(String),
}

impl PlannedWorktree {
    pub fn branch(self) -> Option<String> {
        match self {
            Self::Own(name) if !name.is_empty() => Some(name),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Branches {
    bot: BotId,
    place: StoredValue<Place>,
    all: Loaded<Vec<Branch>>,
    new_worktree: Option<RwSignal<PlannedWorktree>>,
    /// The new chat would get in the way of one that is at work.
    collides: Signal<bool>,
}

/// Shows, switches and creates branches; a folder that is no repository gets nothing. In a new chat,
/// `new_chat` has what the user plans, and whether the chat could write.
pub fn branch_menu(
    bot: BotId,
    place: Memo<Option<Place>>,
    new_chat: Option<(RwSignal<PlannedWorktree>, Signal<bool>)>,
) -> AnyView {
    let (new_worktree, writes) = new_chat.unzip();
    // The planned worktree's branch was chosen for one project, and is dropped with it.
    effect(move |earlier: Option<()>| {
        place.with(|_| ());
        if let Some(worktree) = earlier.and(new_worktree) {
            worktree.set(PlannedWorktree::IfBusy);
        }
    });
    let menu = move |place: Place| {
        let place = StoredValue::new(place);
        let all = Loaded::in_browser(move || api::branches(bot, place.get_value()))
            .follow(Topic::Files(bot))
            // A clone has branches once it ends.
            .follow(Topic::Projects(bot));
        let shown = move || all.with(Vec::is_empty) == Some(false) || all.problem().is_some();
        let is_busy = new_worktree.map(|_| {
            Loaded::in_browser(move || api::is_folder_busy(bot, place.read_value().project))
                .follow(Topic::Chats(bot))
                .follow(Topic::Files(bot))
        });
        let branches = Branches {
            collides: Signal::derive(move || {
                writes.is_some_and(|it| it.get()) && is_busy.and_then(Loaded::get) == Some(true)
            }),
            bot,
            place,
            all,
            new_worktree,
        };
        view! { <Show when=shown>{branches.view()}</Show> }
    };
    keyed(move || place.get(), menu)
}

impl Branches {
    /// Its branch, which is empty if the task is to name it.
    fn planned_worktree(self) -> Option<String> {
        match self.new_worktree?.get() {
            PlannedWorktree::IfBusy => self.collides.get().then(String::new),
            PlannedWorktree::Shared => None,
            PlannedWorktree::Own(name) => Some(name),
        }
    }

    fn plan_no_worktree(self) {
        let plan = if self.collides.get_untracked() {
            PlannedWorktree::Shared
        } else {
            PlannedWorktree::IfBusy
        };
        self.new_worktree.inspect(|planned| planned.set(plan));
    }

    fn view(self) -> AnyView {
        let current = move || self.all.get()?.into_iter().find(|branch| branch.current);
        let own = tr!(review.worktree.own);
        let name = move || {
            self.planned_worktree()
                .map(|name| if name.is_empty() { own.get() } else { name })
                .or_else(|| Some(current()?.name))
        };
        let nameless =
            tr!(if self.all.get().is_some() => review.branch.detached, review.branch.unknown);
        let words = Signal::derive(move || name().unwrap_or_else(|| nameless.get()));
        let has_worktree = self.place.read_value().worktree.is_some();
        let in_worktree = move || has_worktree || self.planned_worktree().is_some();
        let label = tr!(if in_worktree() => review.worktree.label, review.branch.label);
        let icon = move || match in_worktree() {
            true => Icon::GitFork,
            false => Icon::GitBranch,
        };

        let switch = Call::default();
        let open = RwSignal::new(false);
        let refused = RwSignal::new(false);
        let creating = RwSignal::new(false);
        let planning = RwSignal::new(false);
        effect(move || refused.set(switch.problem.read().is_some()));
        // The terminal may have changed the branches, which nothing announces.
        effect(move || {
            if open.get() {
                self.all.reload();
            }
        });
        let items = move || {
            let item = move |branch| self.item(branch, switch);
            let list = move |all: Vec<Branch>| all.into_iter().map(item).collect_view();
            let own = self.new_worktree.map(|_| {
                let checked = Signal::derive(move || self.planned_worktree().is_some());
                let select = move |()| {
                    if checked.get() {
                        self.plan_no_worktree()
                    } else {
                        planning.set(true)
                    }
                };
                view! {
                    <MenuItem icon=Icon::GitFork checked on_select=select>
                        {tr!(review.worktree.own)}
                        <Show when=self.collides><small>{tr!(review.worktree.busy)}</small></Show>
                    </MenuItem>
                }
            });
            view! {
                <ProblemNote problem=move || self.all.problem() />
                {keyed(move || self.all.get(), list)}
                <hr />
                <MenuItem icon=Icon::GitBranchPlus on_select=move |()| creating.set(true)>{tr!(review.branch.new)}</MenuItem>
                {own}
            }
            .into_any()
        };
        view! {
            <ChipMenu label words icon class="up branch-menu" open>{items()}</ChipMenu>
            <Show when=move || self.collides.get() && self.planned_worktree().is_some_and(|it| it.is_empty())>
                <p class="help worktree-note">{tr!(review.worktree.automatic)}</p>
            </Show>
            <Dialog open=refused title=tr!(review.branch.not_switched)><ProblemNote problem=switch.problem /></Dialog>
            <Dialog open=creating title=tr!(review.branch.new)>{self.name_form(creating, None)}</Dialog>
            <Dialog open=planning title=tr!(review.worktree.own)>{self.name_form(planning, self.new_worktree)}</Dialog>
        }
        .into_any()
    }

    fn item(self, branch: Branch, call: Call) -> AnyView {
        let name = branch.name.clone();
        let current = branch.current;
        let select = move |()| {
            self.plan_no_worktree();
            if !current {
                call.run(self.switch(name.clone(), false));
            }
        };
        view! {
            <MenuItem checked=Signal::derive(move || current && self.planned_worktree().is_none()) on_select=select>
                {branch.name}
                {branch.remote_only.then(|| view! { <small>{tr!(review.branch.remote_only)}</small> })}
            </MenuItem>
        }
        .into_any()
    }

    fn switch(self, name: String, create: bool) -> impl Future<Output = Result<(), api::ApiError>> {
        api::switch_branch(self.bot, self.place.get_value(), name, create)
    }

    /// Creates the branch now, or with `planned` leaves it to the chat's start.
    fn name_form(
        self,
        open: RwSignal<bool>,
        planned: Option<RwSignal<PlannedWorktree>>,
    ) -> AnyView {
        let call = Call::default();
        let name = RwSignal::new(String::new());
        let (help, action) = match planned {
            Some(_) => (tr!(review.worktree.own_help), tr!(review.worktree.start)),
            None => (tr!(review.branch.new_help), tr!(review.branch.create)),
        };
        let submit = move |()| {
            let name = name.get().trim().to_owned();
            let is_taken = self.all.get().iter().flatten().any(|it| it.name == name);
            let create = self.switch(name.clone(), true);
            call.run(async move {
                match planned {
                    None => create.await?,
                    Some(_) if is_taken => Err(Problem::Review(ReviewProblem::BranchExists))?,
                    Some(planned) => planned.set(PlannedWorktree::Own(name)),
                }
                open.try_set(false);
                Ok(())
            });
        };
        view! { <NameForm open call value=name label=tr!(review.branch.name) help action on_submit=submit /> }
            .into_any()
    }
}
