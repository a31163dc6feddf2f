//! Rewinding a chat's files, with a preview first. Edit and Retry take the conversation back too.

use std::collections::BTreeMap;

use berth_model::{
    Attachment, Draft, Message, MessageId, Problem, Seq, Topic,
    review::{Reversal, RewindAction, RewindFile, RewindNotes, RewindScope},
};
use leptos::prelude::*;

use super::{Review, unsaved::some_names};
use crate::{
    Deferred, api,
    i18n::use_i18n,
    live::Loaded,
    ui::{
        Badge, Button, Call, Checkbox, Dialog, Icon, IconButton, Labelled, Look, Note, TextArea,
        Tone, keyed, paged,
    },
    wording::{ProblemNote, counted, labelled, sentence, tr},
};

/// The message that takes the place of the first rewound turn.
#[derive(Clone)]
pub struct Redo {
    message: Message,
    is_edited: bool,
}

/// For the message that began `turn`.
pub fn redo_buttons(turn: Seq, message: Message) -> AnyView {
    let review = expect_context::<Review>();
    let message = StoredValue::new(message);
    let redo = move |is_edited| {
        let message = message.get_value();
        preview(
            review,
            RewindScope::From(turn),
            Some(Redo { message, is_edited }),
        );
    };
    view! {
        <IconButton icon=Icon::Pencil label=tr!(review.redo.edit) on_press=move || redo(true) />
        <IconButton icon=Icon::RotateCw label=tr!(review.redo.retry) on_press=move || redo(false) />
    }
    .into_any()
}

/// Previews a rewind to before the turn that the entry `turn` began.
pub fn rewind_button(turn: Seq) -> AnyView {
    let review = expect_context::<Review>();
    review.load_back_to(turn);
    let on_press = move || preview(review, RewindScope::From(turn), None);
    view! { <IconButton icon=Icon::History label=tr!(review.rewind.button) on_press /> }.into_any()
}

/// The feed's row for a rewind, which offers to undo it.
pub fn rewind_notice(entry: Seq, files: usize, is_undo: bool) -> AnyView {
    let review = expect_context::<Review>();
    review.load_back_to(entry);
    let words = tr!(if is_undo => review.rewind.undone, review.rewind.done);
    let undo = move || preview(review, RewindScope::Only(entry), None);
    view! {
        <div class="rewind-notice">
            <Icon name=Icon::History />
            <span>{counted(words, files)}</span>
            <Button look=Look::Ghost label=tr!(review.title) on_press=move || review.open_turn(entry, None) />
            {(!is_undo).then(|| view! { <Button look=Look::Ghost icon=Icon::Undo2 label=tr!(review.rewind.undo) on_press=undo /> })}
        </div>
    }
    .into_any()
}

fn preview(review: Review, scope: RewindScope, redo: Option<Redo>) {
    review.redo.set(redo);
    review.rewind.set(scope);
    review.rewind_open.set(true);
}

pub(super) fn dialog(review: Review) -> AnyView {
    let is_undo = move || matches!(review.rewind.get(), RewindScope::Only(_));
    let of_rewind = tr!(if is_undo() => review.rewind.undo_title, review.rewind.title);
    let is_edited = move || review.redo.read().as_ref().map(|it| it.is_edited);
    let of_redo = tr!(if is_edited() == Some(true) => review.redo.edit, review.redo.retry);
    let title = Signal::derive(move || {
        if is_edited().is_some() {
            of_redo.get()
        } else {
            of_rewind.get()
        }
    });
    view! {
        <Dialog open=review.rewind_open title>{Deferred::RewindForm.view()}</Dialog>
        <Dialog open=review.fork_open title=tr!(review.fork.title)>{Deferred::ForkForm.view()}</Dialog>
    }
    .into_any()
}

pub fn rewind_form() -> AnyView {
    let review = expect_context::<Review>();
    let scope = review.rewind.get_untracked();
    let call = Call::default();
    let chosen = RwSignal::new(Vec::<bool>::new());
    let notes = Loaded::in_browser(move || api::rewind_notes(review.chat, scope));
    let shown = StoredValue::new(Vec::<RewindFile>::new());
    let preview = Loaded::in_browser(move || api::preview_rewind(review.chat, scope))
        .follow(Topic::Files(review.bot));
    let redo = StoredValue::new(review.redo.get_untracked());
    let is_redo = redo.read_value().is_some();
    let message = redo.get_value().map(|it| it.message);
    let (text, attached) = message
        .map(|it| (it.text, it.attachments))
        .unwrap_or_default();
    let (text, attached) = (RwSignal::new(text), RwSignal::new(attached));
    // The same for every try, so that the message is sent once.
    let id = MessageId::random();
    let (help, action) = match scope {
        _ if is_redo => (tr!(review.redo.help), tr!(review.redo.action)),
        RewindScope::From(_) => (tr!(review.rewind.help), tr!(review.rewind.action)),
        RewindScope::Only(_) => (tr!(review.rewind.undo_help), tr!(review.rewind.undo)),
    };
    let rewind = move || {
        let mut files = shown.get_value();
        let mut chosen = chosen.get().into_iter();
        files.retain(|_| chosen.next() == Some(true));
        let draft = redo.get_value().map(|Redo { message, .. }| Draft {
            attachments: attached.get_untracked(),
            quote: message.quote,
            ..Draft::new(id, text.get_untracked())
        });
        call.run(async move {
            let rewound = match (draft, scope) {
                (Some(draft), RewindScope::From(turn)) => {
                    api::go_back(review.chat, turn, files, draft).await
                }
                _ => api::rewind(review.chat, scope, files).await,
            };
            // A file that changed meanwhile needs a new preview.
            rewound.inspect_err(|_| preview.reload())?;
            review.rewind_open.try_set(false);
            Ok(())
        });
    };
    let list = move |files: Vec<RewindFile>| {
        // What the user has unticked stays so, and what they have ticked for as long as it is the same.
        let earlier = shown.get_value().into_iter().zip(chosen.get_untracked());
        let earlier =
            BTreeMap::from_iter(earlier.map(|(file, on)| (file.path.clone(), (file, on))));
        let is_chosen = |file: &RewindFile| match earlier.get(&file.path) {
            Some((same, on)) if same == file => *on,
            Some((_, false)) => false,
            _ => file.reversal.is_chosen_by_default(),
        };
        chosen.set(files.iter().map(is_chosen).collect());
        shown.set_value(files.clone());
        if files.is_empty() {
            return view! { <Note>{tr!(review.rewind.nothing)}</Note> }.into_any();
        }
        let rows = paged(files.len(), move |index| row(&files[index], index, chosen));
        view! { <div class="rewind-files">{rows}</div> }.into_any()
    };
    let count = move || chosen.read().iter().filter(|chosen| **chosen).count();
    let action = Signal::derive(move || {
        if is_redo {
            action.get()
        } else {
            format!("{} ({})", action.read(), count())
        }
    });
    let is_ready = move || {
        if is_redo {
            preview.with(|_| ()).is_some()
        } else {
            count() > 0
        }
    };
    let blocked = move || !is_ready() || call.pending.get() || review.working.get();
    let is_edited = redo.get_value().is_some_and(|it| it.is_edited);
    view! {
        {is_edited.then(|| message_fields(text, attached))}
        <span class="muted">{help}</span>
        {preview.status()}
        {keyed(move || preview.get(), list)}
        {keyed(move || notes.get(), not_covered)}
        <ProblemNote problem=move || review.working.get().then_some(Problem::StillRunning) />
        <ProblemNote problem=call.problem />
        <div class="actions end">
            <Button label=tr!(common.cancel) on_press=move || review.rewind_open.set(false) />
            <Button look=Look::Primary label=action disabled=blocked on_press=rewind />
        </div>
    }
    .into_any()
}

fn message_fields(text: RwSignal<String>, attached: RwSignal<Vec<Attachment>>) -> AnyView {
    let choice = move |file: Attachment| {
        let (id, name) = (file.id, Signal::<String>::from(file.name.clone()));
        let change = move |on: bool| {
            let mut files = attached.write();
            files.retain(|it| it.id != id);
            files.extend(on.then(|| file.clone()));
        };
        view! {
            <label class="rewind-file">
                <Checkbox label=name checked=move || attached.read().iter().any(|it| it.id == id) on_change=change />
                <span class="file-path">{name}</span>
                <Badge text=tr!(review.redo.attached) />
            </label>
        }
    };
    view! {
        <Labelled label=tr!(chat.composer.message)><TextArea value=text rows=5 autofocus=true /></Labelled>
        {attached.get_untracked().into_iter().map(choice).collect_view()}
    }
    .into_any()
}

fn not_covered(notes: RewindNotes) -> AnyView {
    let moved = notes.moved.map(|(from, to)| {
        let (from, to) = (StoredValue::new(format!("{from:.7}")), StoredValue::new(format!("{to:.7}")));
        view! { <Note>{tr!(review.rewind.moved, from = from.get_value(), to = to.get_value())}</Note> }
    });
    let uncovered = (!notes.uncovered.is_empty()).then(|| {
        labelled(
            tr!(review.rewind.uncovered_here),
            some_names(&notes.uncovered),
        )
    });
    view! {
        {moved}
        {notes.repository_gone.then(|| view! { <Note tone=Tone::Warning>{tr!(review.rewind.repository_gone)}</Note> })}
        <p class="help">{tr!(review.rewind.uncovered)}" "{uncovered}</p>
    }
    .into_any()
}

fn row(file: &RewindFile, index: usize, chosen: RwSignal<Vec<bool>>) -> AnyView {
    let action = match file.action {
        RewindAction::Restore => tr!(review.rewind.restore),
        RewindAction::Recreate => tr!(review.rewind.recreate),
        RewindAction::Delete => tr!(review.rewind.delete),
    };
    let remark = match file.reversal {
        Reversal::Clean => None,
        Reversal::Merged => Some(tr!(review.rewind.merged)),
        Reversal::Overlapping => Some(tr!(review.rewind.overlapping)),
        Reversal::Unattributed { overlapping, doubt } => {
            let (i18n, overwrites) = (use_i18n(), tr!(review.rewind.overlapping));
            let why = move || sentence(i18n.get_locale(), "review/doubt", doubt);
            Some(Signal::derive(move || {
                if overlapping {
                    format!("{} {}", why(), overwrites.read())
                } else {
                    why().into()
                }
            }))
        }
        Reversal::Uncaptured => Some(tr!(review.rewind.uncaptured)),
        Reversal::Blocked => Some(tr!(review.rewind.blocked)),
    };
    let needs_care = !file.reversal.is_chosen_by_default();
    let name = Signal::<String>::from(file.path.label().into_owned());
    view! {
        <label class="rewind-file">
            <Checkbox
                label=name
                checked=move || chosen.read().get(index) == Some(&true)
                disabled=!file.reversal.can_be_chosen()
                on_change=move |on| chosen.write()[index] = on
            />
            <span class="file-path">{name}</span>
            <Badge text=action />
            {remark.map(|remark| view! { <span class="help" class:warning=needs_care>{remark}</span> })}
        </label>
    }
    .into_any()
}
