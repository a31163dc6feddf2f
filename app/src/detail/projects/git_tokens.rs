use berth_model::{Topic, review::GitToken};
use leptos::prelude::*;

use crate::{
    api,
    detail::Detail,
    ui::{
        Button, Call, Dialog, Form, Icon, IconButton, Labelled, ListRow, RemoveButton, Section,
        Submit, TextInput, card_list, empty_card,
    },
    wording::{ProblemNote, tr},
};

pub(super) fn section(detail: Detail) -> AnyView {
    let loaded = detail.load(&[Topic::Projects(detail.bot)], move || {
        api::git_tokens(detail.bot)
    });
    let list = loaded.view(move |tokens| {
        let none = || empty_card(tr!(bot.tokens.none));
        card_list(
            tokens,
            |token| token.host.clone(),
            move |token| row(detail, token),
            none,
        )
    });
    let adding = RwSignal::new(false);
    let add = move || view! { <Button icon=Icon::Plus label=tr!(bot.tokens.add) on_press=move || adding.set(true) /> };
    view! {
        <Section title=tr!(bot.tokens.title) help=tr!(bot.tokens.help) action=add>
            {list}
        </Section>
        <Dialog open=adding title=tr!(bot.tokens.add)>{form(detail, String::new(), String::new(), adding)}</Dialog>
    }
    .into_any()
}

fn row(detail: Detail, token: Signal<GitToken>) -> AnyView {
    let call = Call::default();
    let replacing = RwSignal::new(false);
    let host = Signal::stored(token.get_untracked().host);
    let user = Signal::derive(move || token.get().user);
    let on_remove = move || {
        detail.change(
            call,
            api::remove_git_token(detail.bot, host.get_untracked()),
        )
    };
    view! {
        <ListRow icon=Icon::KeyRound title=host help=user>
            <IconButton icon=Icon::Pencil label=tr!(bot.tokens.replace) on_press=move || replacing.set(true) />
            <RemoveButton name=host text=tr!(bot.tokens.remove_help) call on_remove />
            <Dialog open=replacing title=tr!(bot.tokens.replace)>{form(detail, host.get_untracked(), user.get_untracked(), replacing)}</Dialog>
        </ListRow>
    }
    .into_any()
}

fn form(detail: Detail, host: String, user: String, open: RwSignal<bool>) -> AnyView {
    let call = Call::default();
    let host = RwSignal::new(host);
    let user = RwSignal::new(user);
    let token = RwSignal::new(String::new());
    let save = move || {
        let token = GitToken {
            host: host.get_untracked(),
            user: user.get_untracked(),
            token: token.get_untracked(),
        };
        detail.change(call, async move {
            api::save_git_token(detail.bot, token).await?;
            open.try_set(false);
            Ok(())
        });
    };
    view! {
        <Form call on_submit=save>
            <Labelled label=tr!(problem.field.host) help=tr!(bot.tokens.host_help)>
                <TextInput value=host placeholder="https://github.com" />
            </Labelled>
            <Labelled label=tr!(problem.field.token) help=tr!(bot.tokens.token_help)>
                <TextInput kind="password" value=token />
            </Labelled>
            <Labelled label=tr!(bot.tokens.user) help=tr!(bot.tokens.user_help)>
                <TextInput value=user placeholder=tr!(common.optional) />
            </Labelled>
            <ProblemNote problem=call.problem />
            <div class="actions end"><Submit call /></div>
        </Form>
    }
    .into_any()
}
