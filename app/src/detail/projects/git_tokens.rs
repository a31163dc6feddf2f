use berth_model::{Topic, review::GitToken};
use leptos::prelude::*;

use crate::{
    api,
    detail::Detail,
    ui::{
        Call, Dialog, Icon, IconButton, Labelled, ListRow, ListSection, RemoveButton, SaveForm,
        TextInput, bind, card_list, dialog_call,
    },
    wording::tr,
};

pub(super) fn section(detail: Detail) -> impl IntoView {
    let bot = detail.bot;
    let loaded = detail.load(&[Topic::Projects(bot)], move || api::git_tokens(bot));
    let list = loaded.view(move |tokens| {
        let row = move |token| row(detail, token);
        let none = Some(tr!(bot.tokens.none));
        card_list(tokens, |token| token.host.clone(), row, none)
    });
    let form = move || form(detail, String::new(), String::new());
    view! {
        <ListSection title=tr!(bot.tokens.title) help=tr!(bot.tokens.help) add=tr!(bot.tokens.add) form>
            {list}
        </ListSection>
    }
}

fn row(detail: Detail, token: Signal<GitToken>) -> impl IntoView {
    let call = Call::default();
    let replacing = RwSignal::new(false);
    let host = Signal::stored(token.get_untracked().host);
    let user = Signal::derive(move || token.get().user);
    let bot = detail.bot;
    let on_remove = move || detail.change(call, api::remove_git_token(bot, host.get_untracked()));
    view! {
        <ListRow icon=Icon::KeyRound title=host help=user>
            <IconButton icon=Icon::Pencil label=tr!(bot.tokens.replace) on_press=move || replacing.set(true) />
            <RemoveButton name=host text=tr!(bot.tokens.remove_help) call on_remove />
            <Dialog open=replacing title=tr!(bot.tokens.replace)>{form(detail, host.get_untracked(), user.get_untracked())}</Dialog>
        </ListRow>
    }
}

fn form(detail: Detail, host: String, user: String) -> impl IntoView {
    let call = dialog_call();
    let token = String::new();
    let new = RwSignal::new(GitToken { host, user, token });
    let save = move || detail.change(call, api::save_git_token(detail.bot, new.get_untracked()));
    view! {
        <SaveForm call on_submit=save>
            <Labelled label=tr!(problem.field.host) help=tr!(bot.tokens.host_help)>
                <TextInput value=bind(new, |new| &mut new.host) placeholder="https://github.com" />
            </Labelled>
            <Labelled label=tr!(problem.field.token) help=tr!(bot.tokens.token_help)>
                <TextInput kind="password" value=bind(new, |new| &mut new.token) />
            </Labelled>
            <Labelled label=tr!(bot.tokens.user) help=tr!(bot.tokens.user_help)>
                <TextInput value=bind(new, |new| &mut new.user) placeholder=tr!(common.optional) />
            </Labelled>
        </SaveForm>
    }
}
