//! The user's own password, git identity and API tokens.

use berth_model::{ApiToken, Problem, Topic, review::Identity};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    controls::{either, entry, field, input, list, opener, pairs, shown_once, typed_input, when},
    moment::moment,
};
use crate::{
    api::{self, ApiError},
    i18n::{t_string, use_i18n},
    live::Loaded,
    paths::at,
    shell::use_frame,
    ui::{
        Button, Call, Confirm, Dialog, Form, Note, Section, SettingRow, Submit, TextInput, draft,
        rows,
    },
    wording::{ProblemNote, tr},
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Account {
    identity: Option<Identity>,
    tokens: Vec<ApiToken>,
    sign_on: Option<String>,
}

async fn account() -> Result<Account, ApiError> {
    let (identity, tokens, sign_on) =
        futures::try_join!(api::git_identity(), api::api_tokens(), api::sign_on_name())?;
    Ok(Account {
        identity,
        tokens,
        sign_on,
    })
}

pub(super) fn tab() -> AnyView {
    let loaded = Loaded::new(Topic::People, account);
    loaded.view(move |account| {
        let sign_on = account.read_untracked().sign_on.clone();
        vec![
            signing_in(sign_on),
            identity(loaded, account),
            tokens(loaded, account),
        ]
        .into_any()
    })
}

fn signing_in(sign_on: Option<String>) -> AnyView {
    let (i18n, user) = (use_i18n(), use_frame().user());
    let standing = if user.admin {
        tr!(settings.administrator)
    } else {
        tr!(settings.member)
    };
    let who = Signal::derive(move || format!("{} · {}", user.name, standing.get()));
    let changing = RwSignal::new(false);
    let link = sign_on.map(|name| {
        let label = Signal::derive(move || t_string!(i18n, account.sign_on.link, name = &name));
        view! {
            <SettingRow label=tr!(account.sign_on.title) help=tr!(account.sign_on.help)>
                <a class="button" rel="external" href=at("/oidc/start?link=1")>{label}</a>
            </SettingRow>
        }
    });
    view! {
        <Section title=tr!(account.title) help=who>
            <div class="card">
                <SettingRow label=tr!(shell.password) help=tr!(account.password.help)>
                    {opener("button", "lock", tr!(account.password.title), changing)}
                </SettingRow>
                {link}
            </div>
        </Section>
        <Dialog open=changing title=tr!(account.password.title)>{password_form(changing)}</Dialog>
    }
    .into_any()
}

fn password_form(open: RwSignal<bool>) -> AnyView {
    let (call, current, new) = (Call::default(), RwSignal::default(), RwSignal::default());
    let submit = move || {
        call.run(api::change_password(
            current.get_untracked(),
            new.get_untracked(),
        ))
    };
    // The usual wording also doubts the name.
    let wrong = Signal::derive(move || call.problem.get() == Some(Problem::WrongPassword));
    let problem = Signal::derive(move || call.problem.get().filter(|_| !wrong.get()));
    let changed = move || {
        view! {
            <Note tone="success"><p role="status">{tr!(account.password.changed)}</p></Note>
            <div class="actions end"><Button class="button primary" label=tr!(account.done) on_press=move || open.set(false) /></div>
        }
        .into_any()
    };
    let form = move || {
        let current = view! { <TextInput value=current kind="password" autocomplete="current-password" autofocus=true /> }.into_any();
        view! {
            <Form call on_submit=submit>
                {field(tr!(account.password.current), None, current)}
                {field(tr!(account.password.new), Some(tr!(shell.password_help)), typed_input("password", new, "".into()))}
                {when(wrong, || view! { <Note tone="danger"><p role="alert">{tr!(account.password.wrong)}</p></Note> }.into_any())}
                <ProblemNote problem />
                <div class="actions end"><Submit call label=tr!(account.password.title) /></div>
            </Form>
        }
        .into_any()
    };
    either(call.succeeded.into(), Box::new(changed), Box::new(form))
}

fn identity(loaded: Loaded<Account>, account: Signal<Account>) -> AnyView {
    let call = Call::default();
    let saved = |part: fn(Identity) -> String| {
        draft(
            Signal::derive(move || account.get().identity.map(part).unwrap_or_default()),
            call,
        )
    };
    let (name, email) = (
        saved(|identity| identity.name),
        saved(|identity| identity.email),
    );
    let save = move || {
        let identity = Identity {
            name: name.get_untracked(),
            email: email.get_untracked(),
        };
        call.run(async move {
            api::save_git_identity(identity)
                .await
                .map(|()| loaded.reload())
        });
    };
    view! {
        <Section title=tr!(account.identity.title) help=tr!(account.identity.help)>
            <Form call on_submit=save class="form card padded">
                {pairs(vec![
                    field(tr!(account.identity.name), None, input(name, "")),
                    field(tr!(problem.field.email), None, input(email, "")),
                ])}
                <ProblemNote problem=call.problem />
                <div class="actions"><Submit call /></div>
            </Form>
        </Section>
    }
    .into_any()
}

fn tokens(loaded: Loaded<Account>, account: Signal<Account>) -> AnyView {
    let tokens = Signal::derive(move || account.read().tokens.clone());
    let adding = RwSignal::new(false);
    let add = move || opener("button", "plus", tr!(account.tokens.add), adding);
    let rows = move || {
        rows(
            tokens,
            |token| token.id,
            move |token| token_row(loaded, token.get_untracked()),
        )
    };
    view! {
        <Section title=tr!(account.tokens.title) help=tr!(account.tokens.help) action=add>
            {list(Signal::derive(move || !tokens.read().is_empty()), tr!(account.tokens.none), Box::new(rows))}
        </Section>
        <Dialog open=adding title=tr!(account.tokens.add)>{token_form(loaded, adding)}</Dialog>
    }
    .into_any()
}

fn token_row(
    loaded: Loaded<Account>,
    ApiToken {
        id,
        name,
        created_at,
    }: ApiToken,
) -> AnyView {
    let (i18n, call, open) = (use_i18n(), Call::default(), RwSignal::new(false));
    let (name, created) = (Signal::stored(name), moment(created_at.into()));
    let help = Signal::derive(move || {
        format!(
            "{} {}",
            t_string!(i18n, account.tokens.created),
            created.get()
        )
    });
    let title =
        Signal::derive(move || t_string!(i18n, account.tokens.revoke_named, name = name.get()));
    let revoke =
        move || call.run(async move { api::revoke_api_token(id).await.map(|()| loaded.reload()) });
    let controls = view! {
        <Button class="button ghost" label=tr!(account.tokens.revoke) on_press=move || open.set(true) />
        <Confirm open title text=tr!(account.tokens.revoke_help) action=tr!(account.tokens.revoke) call on_confirm=revoke />
    };
    entry(
        "key-round",
        name,
        help,
        Call::default(),
        vec![controls.into_any()],
    )
}

fn token_form(loaded: Loaded<Account>, open: RwSignal<bool>) -> AnyView {
    let (call, name, token) = (
        Call::default(),
        RwSignal::default(),
        RwSignal::new(String::new()),
    );
    let create = move || {
        let request = api::create_api_token(name.get_untracked());
        call.run(async move {
            token.try_set(request.await?);
            loaded.reload();
            Ok(())
        });
    };
    let made = move || {
        shown_once(
            token.get(),
            tr!(account.tokens.once),
            tr!(account.tokens.copy),
            open,
        )
    };
    let form = move || {
        view! {
            <Form call on_submit=create>
                {field(tr!(common.name), Some(tr!(account.tokens.name_help)), input(name, ""))}
                <ProblemNote problem=call.problem />
                <div class="actions end"><Submit call label=tr!(account.tokens.create) /></div>
            </Form>
        }
        .into_any()
    };
    either(call.succeeded.into(), Box::new(made), Box::new(form))
}
