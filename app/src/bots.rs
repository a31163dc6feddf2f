//! The list of bots, and making one.

use berth_model::{Bot, Topic};
use leptos::prelude::*;

use crate::{
    BotTab, Route, api,
    live::Loaded,
    paths::at,
    shell::{PageHeader, use_shell},
    ui::{
        Button, Call, Dialog, Empty, Form, Icon, Labelled, Show, Submit, TextInput, effect, rows,
    },
    wording::{ProblemNote, tr},
};

#[component]
pub fn HomePage() -> impl IntoView {
    let shell = use_shell();
    let content = Loaded::new(api::bots)
        .follow(Topic::Bots)
        .view(move |bots| {
            // Only on arrival: a bot that is made here leads to its Agents tab instead.
            match bots.read_untracked().first().map(|bot| bot.id) {
                Some(bot) => {
                    effect(move || shell.redirect(Route::NewChat(bot)));
                    ().into_any()
                }
                None => first_bot(),
            }
        });
    view! {
        <PageHeader title=tr!(shell.welcome) />
        <div class="page">{content}</div>
    }
}

#[component]
pub fn BotsPage() -> impl IntoView {
    let creating = RwSignal::new(false);
    let content = Loaded::new(api::bots).follow(Topic::Bots).view(|bots| {
        view! {
            <Show when=move || !bots.read().is_empty() fallback=first_bot>
                <ul class="card" aria-label=tr!(shell.bots)>{rows(bots, |bot| bot.id, row)}</ul>
            </Show>
        }
        .into_any()
    });
    view! {
        <PageHeader title=tr!(shell.bots)>
            <Button icon=Icon::Plus label=tr!(shell.new_bot) on_press=move || creating.set(true) />
        </PageHeader>
        <div class="page">{content}</div>
        <NewBotDialog open=creating />
    }
}

fn row(bot: Signal<Bot>) -> impl IntoView {
    let id = bot.read_untracked().id;
    let name = Signal::derive(move || bot.read().name.clone());
    view! {
        <li class="row" aria-label=name>
            <a class="row-main" href=at(Route::NewChat(id))>
                <Initial name />
                <span class="row-title truncate">{name}</span>
            </a>
            <a class="button ghost" href=at(Route::Bot(id, BotTab::Agents))>
                <Icon name=Icon::SlidersHorizontal />
                {tr!(shell.bot_settings)}
            </a>
        </li>
    }
}

fn first_bot() -> AnyView {
    view! {
        <Empty icon=Icon::Bot title=tr!(shell.first_bot) help=tr!(shell.bot_help)>
            <NewBotForm />
        </Empty>
    }
    .into_any()
}

#[component]
pub fn NewBotDialog(open: RwSignal<bool>) -> impl IntoView {
    view! {
        <Dialog open title=tr!(shell.new_bot)>
            <p class="help">{tr!(shell.bot_help)}</p>
            <NewBotForm dialog=open />
        </Dialog>
    }
}

#[component]
fn NewBotForm(#[prop(optional)] dialog: RwSignal<bool>) -> impl IntoView {
    let shell = use_shell();
    let name = RwSignal::default();
    let call = Call::default();
    let submit = move || {
        call.run(async move {
            let bot = api::create_bot(name.get_untracked()).await?;
            dialog.try_set(false);
            shell.go(Route::Bot(bot.id, BotTab::Agents));
            Ok(())
        });
    };
    view! {
        <Form call on_submit=submit>
            <Labelled label=tr!(shell.bot_name)>
                <TextInput value=name autofocus=true />
            </Labelled>
            <ProblemNote problem=call.problem />
            <Submit call label=tr!(shell.create_bot) />
        </Form>
    }
}

#[component]
pub fn Initial(name: Signal<String>) -> impl IntoView {
    let letter = move || name.read().chars().take(1).collect::<String>();
    view! { <span class="initial" aria-hidden="true" data-letter=letter /> }
}
