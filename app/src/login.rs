//! The pages that need no login.

use berth_model::Invitation;
use leptos::prelude::*;
use leptos_meta::Title;
use leptos_router::hooks::use_query_map;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use web_sys::Url;

use crate::{
    Route, api, assets,
    i18n::{t_string, use_i18n},
    language::LanguageSwitch,
    live::Loaded,
    paths::at,
    ui::{Call, Form, Labelled, Note, Show, Submit, TextInput, Tone, keyed, maybe},
    wording::{ProblemNote, tr},
};

#[component]
pub fn LoginPage() -> impl IntoView {
    let query = use_query_map();
    let name = RwSignal::default();
    let password = RwSignal::default();
    let call = Call::default();
    let submit = move || {
        let next = query.with_untracked(|query| query.get("next"));
        call.run(async move {
            api::sign_in(name.get_untracked(), password.get_untracked()).await?;
            enter(next);
            Ok(())
        });
    };
    let failure = query.with_untracked(|query| match query.get_str("sign_on")? {
        "unknown" => Some(tr!(account.sign_on.unknown)),
        "disabled" => Some(tr!(account.sign_on.disabled)),
        _ => Some(tr!(account.sign_on.failed)),
    });
    view! {
        <Entrance title=tr!(shell.sign_in_title)>
            {failure.map(|text| view! { <Note tone=Tone::Danger><p role="alert">{text}</p></Note> })}
            <Form call on_submit=submit>
                <Labelled label=tr!(shell.user_name)>
                    <TextInput value=name autocomplete="username" autofocus=true />
                </Labelled>
                <Labelled label=tr!(shell.password)>
                    <TextInput value=password kind="password" autocomplete="current-password" />
                </Labelled>
                <ProblemNote problem=call.problem />
                <Submit call label=tr!(shell.sign_in) />
            </Form>
            {sign_on(query.with_untracked(|query| query.get("next")))}
        </Entrance>
    }
    .into_any()
}

fn sign_on(next: Option<String>) -> AnyView {
    let i18n = use_i18n();
    let provider = Loaded::new(api::sign_on_name);
    let next = utf8_percent_encode(next.as_deref().unwrap_or("/"), NON_ALPHANUMERIC);
    let href = at(format!("/oidc/start?next={next}"));
    let link = move || {
        let name = provider.get()??;
        Some(
            view! { <a class="button" rel="external" href=href.clone()>{t_string!(i18n, account.sign_on.sign_in, name)}</a> },
        )
    };
    provider.after_first_reply(|| maybe(link))
}

#[component]
pub fn SetupPage() -> impl IntoView {
    let content = match use_query_map().with_untracked(|query| query.get("token")) {
        Some(token) => setup_form(token),
        None => view! { <Note>{tr!(shell.setup_needs_link)}</Note> }.into_any(),
    };
    view! { <Entrance title=tr!(shell.setup_title)>{content}</Entrance> }
}

fn setup_form(token: String) -> AnyView {
    let name = RwSignal::default();
    let password = RwSignal::default();
    let call = Call::default();
    let submit = move || {
        let request = api::set_up(
            token.clone(),
            name.get_untracked(),
            password.get_untracked(),
        );
        call.run(async move { request.await.map(|()| enter(None)) });
    };
    view! {
        <p class="muted">{tr!(shell.setup_help)}</p>
        <Form call on_submit=submit>
            <Labelled label=tr!(shell.user_name)>
                <TextInput value=name autocomplete="username" autofocus=true />
            </Labelled>
            <Labelled label=tr!(shell.password) help=tr!(shell.password_help)>
                <TextInput value=password kind="password" autocomplete="new-password" />
            </Labelled>
            <ProblemNote problem=call.problem />
            <Submit call label=tr!(shell.create_account) />
        </Form>
    }
    .into_any()
}

/// Loads a page afresh with the new login. `next` is a path below the base. It comes from a link,
/// so it may try to name another site.
fn enter(next: Option<String>) {
    let location = window().location();
    let root = format!("{}{}", location.origin().unwrap_or_default(), at(""));
    let home = format!("{root}/");
    let next = next
        .and_then(|next| Url::new(&format!("{root}{next}")).ok())
        .map(|url| url.href())
        .filter(|address| address.starts_with(&home));
    location.replace(&next.unwrap_or(home)).ok();
}

#[component]
fn Entrance(title: Signal<String>, children: Children) -> impl IntoView {
    view! {
        <Title text=move || title.get() />
        <main class="entrance">
            <div class="entrance-card">
                <img src=assets::url("favicon.svg") alt="" width="40" height="40" />
                <h1>{title}</h1>
                {children()}
            </div>
            <LanguageSwitch />
        </main>
    }
}

/// Where an invitation or a password reset leads.
#[component]
pub fn JoinPage() -> impl IntoView {
    let token = use_query_map().with_untracked(|query| query.get("token"));
    let token = StoredValue::new(token.unwrap_or_default());
    let invitation = Loaded::new(move || api::invitation(token.get_value()));
    let content = invitation.after_first_reply(move || {
        view! {
            {keyed(move || invitation.get(), move |invitation| join_form(token, invitation))}
            <Show when=move || invitation.problem().is_some()>
                <ProblemNote problem=move || invitation.problem() />
                <a class="button" rel="external" href=at(Route::Login)>{tr!(shell.sign_in)}</a>
            </Show>
        }
        .into_any()
    });
    view! { <Entrance title=tr!(account.join.title)>{content}</Entrance> }
}

fn join_form(token: StoredValue<String>, invitation: Invitation) -> AnyView {
    let i18n = use_i18n();
    let call = Call::default();
    let name = RwSignal::default();
    let password = RwSignal::default();
    let submit = move || {
        let request = api::join(
            token.get_value(),
            name.get_untracked(),
            password.get_untracked(),
        );
        call.run(async move { request.await.map(|()| enter(None)) });
    };
    let is_new = invitation.resets.is_none();
    let (help, action) = match invitation.resets {
        Some(name) => (
            Signal::derive(move || t_string!(i18n, account.join.reset_help, name = &name)),
            tr!(account.join.reset),
        ),
        None => (tr!(account.join.help), tr!(shell.create_account)),
    };
    let name_field = is_new.then(|| {
        view! { <Labelled label=tr!(shell.user_name)><TextInput value=name autocomplete="username" autofocus=true /></Labelled> }
    });
    view! {
        <p class="muted">{help}</p>
        <Form call on_submit=submit>
            {name_field}
            <Labelled label=tr!(shell.password) help=tr!(shell.password_help)>
                <TextInput value=password kind="password" autocomplete="new-password" autofocus=!is_new />
            </Labelled>
            <ProblemNote problem=call.problem />
            <Submit call label=action />
        </Form>
    }
    .into_any()
}
