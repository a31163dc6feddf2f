//! Signing in to an MCP server: the browser goes to its authorization server, and comes back here.

use berth_model::{McpServerId, McpSignIn};
use leptos::prelude::*;
use leptos_router::{NavigateOptions, hooks::use_navigate};

use crate::{
    BotTab, Route, api,
    detail::Detail,
    paths::at,
    ui::{Badge, Button, Call, Progress, Tone, effect},
    wording::{ProblemNote, tr},
};

/// Only the browser knows at which address it has Berth.
pub fn callback() -> String {
    window().location().origin().unwrap_or_default() + &at("/mcp/callback")
}

pub fn controls(detail: Detail, server: McpServerId, state: McpSignIn, call: Call) -> AnyView {
    let bot = detail.bot;
    let sign_in = move || {
        call.run(async move {
            let address = api::begin_mcp_sign_in(bot, server, callback()).await?;
            window().location().assign(&address).ok();
            Ok(())
        });
    };
    let sign_out = move || detail.change(call, api::sign_out_of_mcp_server(bot, server));
    let (tone, text) = match state {
        McpSignIn::SignedIn => (Tone::Success, tr!(mcp.signed_in)),
        McpSignIn::SignedOut => (Tone::Warning, tr!(mcp.signed_out)),
        McpSignIn::Expired => (Tone::Warning, tr!(mcp.expired)),
    };
    let is_in = state == McpSignIn::SignedIn;
    let label = tr!(if is_in => mcp.sign_out, mcp.sign_in);
    let on_press = move || if is_in { sign_out() } else { sign_in() };
    view! { <Badge tone text /><Button label call on_press /> }.into_any()
}

/// Finishes the sign-in whose answer is in the page's address.
pub fn returning(detail: Detail) -> AnyView {
    let call = Call::default();
    let navigate = use_navigate();
    effect(move || {
        let query = window().location().search().unwrap_or_default();
        let Some(answer) = query.strip_prefix('?').filter(|it| it.contains("state=")) else {
            return;
        };
        let finishing = api::finish_mcp_sign_in(detail.bot, answer.to_owned());
        detail.change(call, finishing);
        // An answer works once, so a reload must not send it again.
        let options = NavigateOptions {
            replace: true,
            ..NavigateOptions::default()
        };
        untrack(|| navigate(&Route::Bot(detail.bot, BotTab::Mcp).to_string(), options));
    });
    view! { <Progress call text=tr!(mcp.signing_in) /><ProblemNote problem=call.problem /> }
        .into_any()
}
