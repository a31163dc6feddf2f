mod git_tokens;

use berth_model::{NewProject, Project, ProjectSource, ProjectState, Topic};
use futures::TryFutureExt;
use leptos::prelude::*;

use super::{Detail, deletion::ConfirmDeletion, workspace};
use crate::{
    Route, api,
    chat::prepare_new_chat,
    environment::{self, Folder},
    shell::use_shell,
    ui::{
        Badge, Button, Call, Checkbox, Icon, IconButton, Labelled, ListSection, Note, SaveForm,
        Segments, Show, Spinner, TextInput, Toggle, Tone, WhenEmpty, dialog_call, keyed, part,
        rows,
    },
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Empty,
    Git,
    Host,
}

pub(super) fn tab(detail: Detail) -> AnyView {
    let bot = detail.bot;
    let may_attach = detail.managed && use_shell().user().admin;
    let loaded = detail.load(&[Topic::Projects(bot)], move || async move {
        let projects = api::projects(bot).await?;
        let attaches = may_attach
            && workspace::load(bot)
                .await?
                .is_some_and(|it| it.attaches_folders);
        Ok((projects, attaches))
    });
    loaded.view(move |both| {
        let projects = part(both, |(projects, _)| projects.clone());
        list(detail, projects, both.read().1)
    })
}

/// `attaches` says whether a folder of the host can be a project.
fn list(detail: Detail, projects: Signal<Vec<Project>>, attaches: bool) -> AnyView {
    let is_empty = part(projects, Vec::is_empty);
    let help = tr!(if detail.managed => bot.projects.none_help, bot.projects.none_for_member);
    let add = tr!(bot.projects.add);
    let form = move || form(detail, attaches);
    view! {
        <ListSection title=tr!(bot.projects.title) help=tr!(bot.projects.help) add form may_add=detail.managed>
            <WhenEmpty slot when=is_empty icon=Icon::Folder title=tr!(bot.projects.none) help />
            <Show when=move || !is_empty.get()>
                <ul class="card">{rows(projects, |project| project.id, move |project| row(detail, project))}</ul>
                <p class="help">{tr!(bot.projects.trusted_help)}</p>
            </Show>
        </ListSection>
        {detail.managed.then(|| git_tokens::section(detail))}
    }
    .into_any()
}

fn row(detail: Detail, project: Signal<Project>) -> impl IntoView {
    let first = project.get_untracked();
    let id = first.id;
    let name = Signal::stored(first.name.clone());
    let (icon, location) = match &first.source {
        ProjectSource::Empty => (Icon::Folder, first.directory()),
        ProjectSource::Git { url } => (Icon::FolderGit2, url.clone()),
        ProjectSource::Host { folder } => (Icon::HardDrive, folder.clone()),
    };
    let is_attached = matches!(first.source, ProjectSource::Host { .. });
    let loss = tr!(if is_attached => bot.projects.detach_help, bot.projects.remove_help);
    let call = Call::default();
    let removal = Call::default();
    let confirming = RwSignal::new(false);
    let trust = move |trusted| detail.change(call, api::trust_project(detail.bot, id, trusted));
    let retry = move || detail.change(call, api::retry_clone(detail.bot, id));
    let remove = move |shown| detail.change(removal, api::remove_project(detail.bot, id, shown));
    let state = Memo::new(move |_| project.read().state.clone());
    let state = keyed(
        move || Some(state.get()),
        move |state| {
            match state {
        ProjectState::Ready => ready(detail, project),
        ProjectState::Cloning { progress } => view! {
            <p class="help progress" role="status">
                <Spinner />
                {tr!(bot.projects.cloning)}
                <span class="truncate">{progress}</span>
            </p>
        }
        .into_any(),
        ProjectState::Failed { detail: cause } => view! {
            <Note tone=Tone::Danger>
                <p role="alert">{tr!(bot.projects.clone_failed)}</p>
                <pre class="note-detail">{cause}</pre>
            </Note>
            {detail.managed.then(|| view! { <div class="actions"><Button label=tr!(common.try_again) call on_press=retry /></div> })}
        }
        .into_any(),
    }
        },
    );
    let question = tr!(common.remove_named, name = name.get());
    let trusted = Signal::derive(move || project.read().trusted);
    let controls = match detail.managed {
        true => view! {
            <label class="inline-label">
                {tr!(bot.projects.trusted)}
                <Toggle label=tr!(bot.projects.trusted) checked=trusted on_change=trust />
            </label>
            <IconButton icon=Icon::Trash2 label=tr!(bot.projects.remove) on_press=move || confirming.set(true) />
        }
        .into_any(),
        false => view! { <Show when=trusted><Badge text=tr!(bot.projects.trusted) /></Show> }.into_any(),
    };
    view! {
        <li aria-label=name>
            <div class="row">
                <Icon name=icon />
                <div class="row-text">
                    <p class="row-title truncate">{name}</p>
                    <p class="help truncate">{location}</p>
                </div>
                {controls}
            </div>
            <div class="row-notes">{state}<ProblemNote problem=call.problem /></div>
            <ConfirmDeletion bot=detail.bot project=id open=confirming title=question text=loss action=tr!(common.remove) call=removal on_confirm=remove />
        </li>
    }
}

/// What its checkout lacks, and its environment.
fn ready(detail: Detail, project: Signal<Project>) -> AnyView {
    let bot = detail.bot;
    let id = project.read_untracked().id;
    let call = Call::default();
    let retry = move || detail.change(call, api::retry_clone(bot, id));
    let warning = |words: Signal<String>, text: String| view! { <Note tone=Tone::Warning><p>{words}</p><pre class="note-detail" tabindex="0">{text}</pre></Note> };
    let incomplete = keyed(
        move || project.get().incomplete,
        move |cause| {
            view! {
                {warning(tr!(bot.projects.incomplete), cause)}
                {detail.managed.then(|| view! { <div class="actions"><Button label=tr!(common.try_again) call on_press=retry /></div> })}
            }
        },
    );
    let outside = keyed(
        move || project.get().repository_outside,
        move |folder| warning(tr!(review.problem.repository_outside), folder),
    );
    let shell = use_shell();
    let folder = Folder {
        bot,
        place: StoredValue::new(id.into()),
        project,
        managed: detail.managed,
        network: Signal::derive(move || detail.about.read().settings.network),
        ask_agent: Callback::new(move |text| {
            prepare_new_chat(bot, id, text);
            shell.go(Route::NewChat(bot));
        }),
    };
    let asks = Signal::derive(move || project.read().asks_every_push);
    let ask = move |asks| detail.change(call, api::ask_for_every_push(bot, id, asks));
    let pushes = detail.managed.then(|| view! {
        <label class="choice help"><Checkbox label=tr!(bot.projects.asks_every_push) checked=asks on_change=ask />{tr!(bot.projects.asks_every_push)}</label>
        <ProblemNote problem=call.problem />
    });
    (incomplete, outside, environment::card(folder), pushes).into_any()
}

fn form(detail: Detail, attaches: bool) -> impl IntoView {
    let call = dialog_call();
    let origin = RwSignal::new(Origin::Empty);
    let name = RwSignal::new(String::new());
    let url = RwSignal::new(String::new());
    let folder = RwSignal::new(String::new());
    let mut options = vec![
        (Origin::Empty, tr!(bot.projects.empty)),
        (Origin::Git, tr!(bot.projects.git)),
    ];
    options.extend(attaches.then(|| (Origin::Host, tr!(bot.projects.host))));
    let submit = move || {
        let source = match origin.get_untracked() {
            Origin::Empty => ProjectSource::Empty,
            Origin::Git => ProjectSource::Git {
                url: url.get_untracked(),
            },
            Origin::Host => ProjectSource::Host {
                folder: folder.get_untracked(),
            },
        };
        let project = NewProject {
            name: name.get_untracked(),
            source,
        };
        detail.change(call, api::add_project(detail.bot, project).map_ok(drop));
    };
    let optional = tr!(common.optional);
    let hint = Signal::derive(move || match origin.get() {
        Origin::Empty => "my-app".to_owned(),
        Origin::Git | Origin::Host => optional.get(),
    });
    view! {
        <SaveForm call on_submit=submit label=tr!(common.add)>
            <Segments name="origin" label=tr!(bot.projects.source) options value=origin />
            <Show when=move || origin.get() == Origin::Git>
                <Labelled label=tr!(problem.field.git_url) help=tr!(bot.projects.git_help)>
                    <TextInput value=url placeholder="https://example.com/team/app.git" />
                </Labelled>
            </Show>
            <Show when=move || origin.get() == Origin::Host>
                <Labelled label=tr!(problem.field.folder) help=tr!(bot.projects.host_help)>
                    <TextInput value=folder placeholder="/srv/app" />
                </Labelled>
            </Show>
            <Labelled label=tr!(bot.projects.name) help=tr!(bot.projects.name_help)>
                <TextInput value=name placeholder=hint autofocus=true />
            </Labelled>
        </SaveForm>
    }
}
