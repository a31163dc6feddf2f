//! The user's own password, git identity and API tokens.

use berth_model::{ApiToken, Problem, Topic, review::Identity};
use futures::{TryFutureExt, future::try_join3};
use leptos::prelude::*;

use super::moment::dated;
use crate::{
    api,
    live::Loaded,
    paths::at,
    shell::use_shell,
    ui::{
        Button, Call, Confirm, Dialog, DoneButton, Form, Icon, Labelled, ListRow, ListSection,
        Look, Note, SaveForm, Section, SettingRow, Show, ShownOnce, Submit, TextInput, Tone,
        card_list, draft, part,
    },
    wording::{reworded, tr},
};

/// The last is the name of the single sign-on provider.
type Account = Loaded<(Option<Identity>, Vec<ApiToken>, Option<String>)>;

pub(super) fn tab() -> AnyView {
    let fetch = || try_join3(api::git_identity(), api::api_tokens(), api::sign_on_name());
    let loaded: Account = Loaded::new(fetch).follow(Topic::People);
    loaded.view(move |all| {
        view! {
            {signing_in(all.get_untracked().2)}
            {identity(loaded, part(all, |(identity, ..)| identity.clone()))}
            {tokens(loaded, part(all, |(_, tokens, _)| tokens.clone()))}
        }
        .into_any()
    })
}

fn signing_in(sign_on: Option<String>) -> impl IntoView {
    let user = use_shell().user();
    let standing = tr!(if user.admin => settings.administrator, settings.member);
    let who = Signal::derive(move || format!("{} · {}", user.name, standing.get()));
    let changing = RwSignal::new(false);
    let link = sign_on.map(|name| {
        let label = tr!(account.sign_on.link, name = &name);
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
        <Dialog open=changing title=tr!(account.password.title)>{password_form()}</Dialog>
    }
}

fn password_form() -> impl IntoView {
    let call = Call::default();
    let current = RwSignal::default();
    let new = RwSignal::default();
    let submit = move || {
        let request = api::change_password(current.get_untracked(), new.get_untracked());
        call.run(request);
    };
    // The usual wording of a wrong password also doubts the user name.
    let wrong = |problem: &Problem| {
        (*problem == Problem::WrongPassword).then(|| tr!(account.password.wrong))
    };
    let form = move || {
        view! {
            <Form call on_submit=submit>
                <Labelled label=tr!(account.password.current)>
                    <TextInput value=current kind="password" autocomplete="current-password" autofocus=true />
                </Labelled>
                <Labelled label=tr!(account.password.new) help=tr!(shell.password_help)><TextInput kind="password" value=new /></Labelled>
                {reworded(call, wrong)}
                <div class="actions end"><Submit call label=tr!(account.password.title) /></div>
            </Form>
        }
    };
    view! {
        <Show when=call.succeeded fallback=form>
            <Note tone=Tone::Success><p role="status">{tr!(account.password.changed)}</p></Note>
            <DoneButton />
        </Show>
    }
}

fn identity(loaded: Account, identity: Signal<Option<Identity>>) -> impl IntoView {
    let call = Call::default();
    let saved = |part: fn(Identity) -> String| {
        let saved = Signal::derive(move || identity.get().map(part).unwrap_or_default());
        draft(saved, call)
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
            <SaveForm call on_submit=save class="form card padded">
                <div class="field-pair">
                    <Labelled label=tr!(account.identity.name)><TextInput value=name /></Labelled>
                    <Labelled label=tr!(problem.field.email)><TextInput value=email /></Labelled>
                </div>
            </SaveForm>
        </Section>
    }
}

fn tokens(loaded: Account, tokens: Signal<Vec<ApiToken>>) -> impl IntoView {
    let form = move || token_form(loaded);
    let row = move |token: Signal<ApiToken>| token_row(loaded, token.get_untracked());
    view! {
        <ListSection title=tr!(account.tokens.title) help=tr!(account.tokens.help) add=tr!(account.tokens.add) form>
            {card_list(tokens, |token| token.id, row, Some(tr!(account.tokens.none)))}
        </ListSection>
    }
}

fn token_row(loaded: Account, token: ApiToken) -> impl IntoView {
    let call = Call::default();
    let open = RwSignal::new(false);
    let name = Signal::stored(token.name);
    let help = dated(tr!(account.tokens.created), token.created_at.into());
    let title = tr!(account.tokens.revoke_named, name = name.get());
    let revoke = move || loaded.change(call, api::revoke_api_token(token.id));
    view! {
        <ListRow icon=Icon::KeyRound title=name help>
            <Button look=Look::Ghost label=tr!(account.tokens.revoke) on_press=move || open.set(true) />
            <Confirm open title text=tr!(account.tokens.revoke_help) action=tr!(account.tokens.revoke) call on_confirm=revoke />
        </ListRow>
    }
}

fn token_form(loaded: Account) -> impl IntoView {
    let call = Call::default();
    let name = RwSignal::default();
    let token = RwSignal::new(String::new());
    let create = move || {
        let request = api::create_api_token(name.get_untracked());
        loaded.change(call, request.map_ok(move |new| token.set(new)));
    };
    let form = move || {
        view! {
            <SaveForm call on_submit=create label=tr!(account.tokens.create)>
                <Labelled label=tr!(common.name) help=tr!(account.tokens.name_help)><TextInput value=name /></Labelled>
            </SaveForm>
        }
    };
    view! {
        <Show when=call.succeeded fallback=form>
            <ShownOnce secret=token.get() help=tr!(account.tokens.once) copy_label=tr!(account.tokens.copy) />
        </Show>
    }
}
