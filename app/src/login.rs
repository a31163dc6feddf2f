//! The pages that need no login.

use berth_model::Invitation;
use leptos::prelude::*;
use leptos_meta::Title;
use leptos_router::hooks::use_query_map;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use web_sys::Url;

use crate::{
    Route,
    api::{self, ApiError},
    assets,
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
    let next = query.with_untracked(|query| query.get("next"));
    let failure = query.with_untracked(|query| match query.get_str("sign_on")? {
        "unknown" => Some(tr!(account.sign_on.unknown)),
        "disabled" => Some(tr!(account.sign_on.disabled)),
        _ => Some(tr!(account.sign_on.failed)),
    });
    view! {
        <Entrance title=tr!(shell.sign_in_title)>
            {failure.map(|text| view! { <Note tone=Tone::Danger><p role="alert">{text}</p></Note> })}
            {form(Purpose::SignIn, next.clone(), api::sign_in)}
            {sign_on(next)}
        </Entrance>
    }
}

fn sign_on(next: Option<String>) -> AnyView {
    let i18n = use_i18n();
    let provider = Loaded::new(api::sign_on_name);
    let next = utf8_percent_encode(next.as_deref().unwrap_or("/"), NON_ALPHANUMERIC);
    let href = at(format!("/oidc/start?next={next}"));
    let link = move || {
        let name = provider.get()??;
        let label = t_string!(i18n, account.sign_on.sign_in, name);
        Some(view! { <a class="button" rel="external" href=href.clone()>{label}</a> })
    };
    provider.after_first_reply(|| maybe(link))
}

#[component]
pub fn SetupPage() -> impl IntoView {
    let content = match use_query_map().with_untracked(|query| query.get("token")) {
        Some(token) => {
            let send = move |name, password| api::set_up(token.clone(), name, password);
            view! { <p class="muted">{tr!(shell.setup_help)}</p>{form(Purpose::NewAccount, None, send)} }.into_any()
        }
        None => view! { <Note>{tr!(shell.setup_needs_link)}</Note> }.into_any(),
    };
    view! { <Entrance title=tr!(shell.setup_title)>{content}</Entrance> }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    SignIn,
    NewAccount,
    NewPassword,
}

/// `send` takes the name and the password, and gets a login.
fn form<Reply: Future<Output = Result<(), ApiError>> + 'static>(
    purpose: Purpose,
    next: Option<String>,
    send: impl Fn(String, String) -> Reply + Send + Sync + 'static,
) -> impl IntoView {
    let name = RwSignal::new(String::new());
    let password = RwSignal::new(String::new());
    let call = Call::default();
    let submit = move || {
        let request = send(name.get_untracked(), password.get_untracked());
        let next = next.clone();
        call.run(async move { request.await.map(|()| enter(next)) });
    };
    let (label, autocomplete) = match purpose {
        Purpose::SignIn => (tr!(shell.sign_in), "current-password"),
        Purpose::NewAccount => (tr!(shell.create_account), "new-password"),
        Purpose::NewPassword => (tr!(account.join.reset), "new-password"),
    };
    let help = (purpose != Purpose::SignIn).then(|| tr!(shell.password_help));
    let asks_name = purpose != Purpose::NewPassword;
    let name_field = asks_name.then(|| {
        view! { <Labelled label=tr!(shell.user_name)><TextInput value=name autocomplete="username" autofocus=true /></Labelled> }
    });
    view! {
        <Form call on_submit=submit>
            {name_field}
            <Labelled label=tr!(shell.password) nostrip:help=help>
                <TextInput value=password kind="password" autocomplete autofocus=!asks_name />
            </Labelled>
            <ProblemNote problem=call.problem />
            <Submit call label />
        </Form>
    }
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

fn join_form(token: StoredValue<String>, invitation: Invitation) -> impl IntoView {
    let send = move |name, password| api::join(token.get_value(), name, password);
    let (purpose, help) = match invitation.resets {
        Some(name) => (
            Purpose::NewPassword,
            tr!(account.join.reset_help, name = &name),
        ),
        None => (Purpose::NewAccount, tr!(account.join.help)),
    };
    view! { <p class="muted">{help}</p>{form(purpose, None, send)} }
}
