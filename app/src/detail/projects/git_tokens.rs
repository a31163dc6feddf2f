use berth_model::review::GitToken;
use leptos::prelude::*;

use crate::{
    api,
    detail::Detail,
    settings::controls::{entry, field, input, list, opener, removal, typed_input},
    ui::{Call, Dialog, Form, Section, Submit, rows},
    wording::{ProblemNote, tr},
};

pub(super) fn section(detail: Detail) -> AnyView {
    let tokens = detail.part(|overview| overview.extras.git_tokens.clone());
    let adding = RwSignal::new(false);
    let add = move || opener("button", "plus", tr!(bot.tokens.add), adding);
    let rows = move || {
        rows(
            tokens,
            |token| token.host.clone(),
            move |token| row(detail, token),
        )
    };
    view! {
        <Section title=tr!(bot.tokens.title) help=tr!(bot.tokens.help) action=add>
            {list(Signal::derive(move || !tokens.read().is_empty()), tr!(bot.tokens.none), Box::new(rows))}
        </Section>
        <Dialog open=adding title=tr!(bot.tokens.add)>{form(detail, String::new(), String::new(), adding)}</Dialog>
    }
    .into_any()
}

fn row(detail: Detail, token: Signal<GitToken>) -> AnyView {
    let (call, replacing) = (Call::default(), RwSignal::new(false));
    let host = Signal::stored(token.get_untracked().host);
    let user = Signal::derive(move || token.get().user);
    let remove = Callback::new(move |()| {
        detail.change(
            call,
            api::remove_git_token(detail.bot, host.get_untracked()),
        )
    });
    let controls = view! {
        {opener("icon-button", "pencil", tr!(bot.tokens.replace), replacing)}
        {removal(host, tr!(bot.tokens.remove_help), call, remove)}
        <Dialog open=replacing title=tr!(bot.tokens.replace)>{form(detail, host.get_untracked(), user.get_untracked(), replacing)}</Dialog>
    };
    entry(
        "key-round",
        host,
        user,
        Call::default(),
        vec![controls.into_any()],
    )
}

fn form(detail: Detail, host: String, user: String, open: RwSignal<bool>) -> AnyView {
    let call = Call::default();
    let [host, user, token] = [host, user, String::new()].map(RwSignal::new);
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
            {field(tr!(problem.field.host), Some(tr!(bot.tokens.host_help)), input(host, "https://github.com"))}
            {field(tr!(problem.field.token), Some(tr!(bot.tokens.token_help)), typed_input("password", token, "".into()))}
            {field(tr!(bot.tokens.user), Some(tr!(bot.tokens.user_help)), input(user, tr!(common.optional)))}
            <ProblemNote problem=call.problem />
            <div class="actions end"><Submit call /></div>
        </Form>
    }
    .into_any()
}
