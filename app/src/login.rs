//! The two pages that need no login.

use leptos::prelude::*;
use leptos_meta::Title;
use leptos_router::hooks::use_query_map;
use web_sys::Url;

use crate::{
    api, assets,
    language::LanguageSwitch,
    ui::{Call, Form, Labelled, Note, Submit, TextInput},
    wording::{ProblemNote, tr},
};

#[component]
pub fn LoginPage() -> impl IntoView {
    let query = use_query_map();
    let (name, password, call) = (RwSignal::default(), RwSignal::default(), Call::default());
    let submit = move || {
        let next = query.with_untracked(|query| query.get("next"));
        call.run(async move {
            api::sign_in(name.get_untracked(), password.get_untracked()).await?;
            enter(next);
            Ok(())
        });
    };
    view! {
        <Entrance title=tr!(shell.sign_in_title)>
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
        </Entrance>
    }
    .into_any()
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
    let (name, password, call) = (RwSignal::default(), RwSignal::default(), Call::default());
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

/// Loads a page afresh with the new login. `next` comes from a link, so it may name another site.
fn enter(next: Option<String>) {
    let location = window().location();
    let origin = location.origin().unwrap_or_default();
    let next = next
        .and_then(|next| Url::new_with_base(&next, &origin).ok())
        .filter(|url| url.origin() == origin);
    location
        .replace(&next.map_or(origin, |url| url.href()))
        .ok();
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

#[component]
pub fn JoinPage() -> impl IntoView {}
