//! The user's own password, git identity and API tokens.

use berth_model::{ApiToken, Problem, Topic, review::Identity};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::moment::moment;
use crate::{
    api::{self, ApiError},
    i18n::{t_string, use_i18n},
    live::Loaded,
    paths::at,
    shell::use_shell,
    ui::{
        Button, Call, Confirm, Dialog, Form, Icon, Labelled, ListRow, Look, Note, Section,
        SettingRow, Show, ShownOnce, Submit, TextInput, Tone, card_list, draft, empty_card,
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
    let loaded = Loaded::new(account).follow(Topic::People);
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
    let i18n = use_i18n();
    let user = use_shell().user();
    let standing = tr!(if user.admin => settings.administrator, settings.member);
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
                    <Button icon=Icon::Lock label=tr!(account.password.title) on_press=move || changing.set(true) />
                </SettingRow>
                {link}
            </div>
        </Section>
        <Dialog open=changing title=tr!(account.password.title)>{password_form(changing)}</Dialog>
    }
    .into_any()
}

fn password_form(open: RwSignal<bool>) -> AnyView {
    let call = Call::default();
    let current = RwSignal::default();
    let new = RwSignal::default();
    let submit = move || {
        call.run(api::change_password(
            current.get_untracked(),
            new.get_untracked(),
        ))
    };
    // The usual wording of a wrong password also doubts the user name.
    let wrong = Signal::derive(move || call.problem.get() == Some(Problem::WrongPassword));
    let problem = Signal::derive(move || call.problem.get().filter(|_| !wrong.get()));
    let form = move || {
        view! {
            <Form call on_submit=submit>
                <Labelled label=tr!(account.password.current)>
                    <TextInput value=current kind="password" autocomplete="current-password" autofocus=true />
                </Labelled>
                <Labelled label=tr!(account.password.new) help=tr!(shell.password_help)><TextInput kind="password" value=new /></Labelled>
                <Show when=wrong><Note tone=Tone::Danger><p role="alert">{tr!(account.password.wrong)}</p></Note></Show>
                <ProblemNote problem />
                <div class="actions end"><Submit call label=tr!(account.password.title) /></div>
            </Form>
        }
    };
    view! {
        <Show when=call.succeeded fallback=form>
            <Note tone=Tone::Success><p role="status">{tr!(account.password.changed)}</p></Note>
            <div class="actions end"><Button look=Look::Primary label=tr!(account.done) on_press=move || open.set(false) /></div>
        </Show>
    }
    .into_any()
}

fn identity(loaded: Loaded<Account>, account: Signal<Account>) -> AnyView {
    let call = Call::default();
    let saved = |part: fn(Identity) -> String| {
        draft(
            Signal::derive(move || account.get().identity.map(part).unwrap_or_default()),
            call,
        )
    };
    let name = saved(|identity| identity.name);
    let email = saved(|identity| identity.email);
    let save = move || {
        let identity = Identity {
            name: name.get_untracked(),
            email: email.get_untracked(),
        };
        loaded.change(call, api::save_git_identity(identity));
    };
    view! {
        <Section title=tr!(account.identity.title) help=tr!(account.identity.help)>
            <Form call on_submit=save class="form card padded">
                <div class="field-pair">
                    <Labelled label=tr!(account.identity.name)><TextInput value=name /></Labelled>
                    <Labelled label=tr!(problem.field.email)><TextInput value=email /></Labelled>
                </div>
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
    let add = move || view! { <Button icon=Icon::Plus label=tr!(account.tokens.add) on_press=move || adding.set(true) /> };
    let row = move |token: Signal<ApiToken>| token_row(loaded, token.get_untracked());
    view! {
        <Section title=tr!(account.tokens.title) help=tr!(account.tokens.help) action=add>
            {card_list(tokens, |token| token.id, row, || empty_card(tr!(account.tokens.none)))}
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
    let i18n = use_i18n();
    let call = Call::default();
    let open = RwSignal::new(false);
    let name = Signal::stored(name);
    let created = moment(created_at.into());
    let help = Signal::derive(move || {
        format!(
            "{} {}",
            t_string!(i18n, account.tokens.created),
            created.get()
        )
    });
    let title =
        Signal::derive(move || t_string!(i18n, account.tokens.revoke_named, name = name.get()));
    let revoke = move || loaded.change(call, api::revoke_api_token(id));
    view! {
        <ListRow icon=Icon::KeyRound title=name help>
            <Button look=Look::Ghost label=tr!(account.tokens.revoke) on_press=move || open.set(true) />
            <Confirm open title text=tr!(account.tokens.revoke_help) action=tr!(account.tokens.revoke) call on_confirm=revoke />
        </ListRow>
    }
    .into_any()
}

fn token_form(loaded: Loaded<Account>, open: RwSignal<bool>) -> AnyView {
    let call = Call::default();
    let name = RwSignal::default();
    let token = RwSignal::new(String::new());
    let create = move || {
        let request = api::create_api_token(name.get_untracked());
        call.run(async move {
            token.try_set(request.await?);
            loaded.reload();
            Ok(())
        });
    };
    let form = move || {
        view! {
            <Form call on_submit=create>
                <Labelled label=tr!(common.name) help=tr!(account.tokens.name_help)><TextInput value=name /></Labelled>
                <ProblemNote problem=call.problem />
                <div class="actions end"><Submit call label=tr!(account.tokens.create) /></div>
            </Form>
        }
    };
    view! {
        <Show when=call.succeeded fallback=form>
            <ShownOnce secret=token.get() help=tr!(account.tokens.once) copy_label=tr!(account.tokens.copy) open />
        </Show>
    }
    .into_any()
}
