//! Renders pages, and sends each visitor to the one that they may see.

use std::{
    future::poll_fn,
    sync::{Arc, OnceLock},
};

use axum::{
    Router,
    extract::{OriginalUri, Request, State},
    http::{HeaderValue, StatusCode, Uri, header, request::Parts},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use berth_app::{
    App, Deferred, Route,
    api::{Viewer, request::authenticate},
    assets::url,
    paths::{at, base, below_base},
};
use berth_engine::{Caller, Engine};
use berth_model::Problem;
use leptos::{nonce::use_nonce, prelude::*};
use leptos_axum::ResponseOptions;
use leptos_meta::MetaTags;

use super::{Failure, Server, assets};

pub fn router(server: &Server) -> Router<Server> {
    let mut router = Router::new();
    for route in leptos_axum::generate_route_list(App) {
        let path = Some(below_base(route.path())).filter(|path| !path.is_empty());
        router = router.route(path.unwrap_or("/"), get(render));
    }
    let not_found = async |server, request| (StatusCode::NOT_FOUND, render(server, request).await);
    router
        .fallback(get(not_found))
        .layer(from_fn_with_state(server.engine.clone(), admit))
}

/// Each page is sent whole, with its data, so it can be read before the WASM arrives.
///
/// Leptos finds a request's signals through a thread-local, which it sets while it renders the body
/// but not while it reads the title, one `await` later. By then another request may have set it, and
/// the title would panic or hold that request's words. So every poll runs under the request's owner.
async fn render(State(server): State<Server>, request: Request) -> Response {
    let owner = Arc::new(OnceLock::new());
    let prepare = {
        let owner = owner.clone();
        move || {
            provide_context(server.engine.clone());
            owner.get_or_init(Owner::current);
        }
    };
    let mut page = leptos_axum::render_app_async_with_context(prepare, document)(request);
    poll_fn(|context| match owner.get() {
        Some(Some(owner)) => owner.with(|| page.as_mut().poll(context)),
        _ => page.as_mut().poll(context),
    })
    .await
}

async fn admit(
    State(engine): State<Engine>,
    OriginalUri(whole): OriginalUri,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let caller = match authenticate(&engine, request.headers()).await {
        Err(Problem::SignedOut) => None,
        other => Some(other?),
    };
    if let Some(caller) = &caller {
        let viewer = Viewer::new(&engine, caller).await;
        request.extensions_mut().insert(viewer);
    }
    // The pages' router expects the base path, as it finds it in the browser.
    let route = Route::parse(whole.path());
    let uri = std::mem::replace(request.uri_mut(), whole);
    Ok(match redirection(&engine, caller, route, &uri).await? {
        Some(address) => Redirect::to(&at(address)).into_response(),
        None => next.run(request).await,
    })
}

/// Where a visitor is sent in place of the page that they asked for.
async fn redirection(
    engine: &Engine,
    caller: Option<Caller>,
    route: Option<Route>,
    uri: &Uri,
) -> Result<Option<String>, Problem> {
    let target = match (caller, route) {
        (Some(_), Some(Route::Setup)) => Some(Route::Home),
        (Some(caller), Some(Route::Home)) => caller
            .bots()
            .await?
            .first()
            .map(|bot| Route::NewChat(bot.id)),
        (Some(_), _) | (None, Some(Route::Join)) => None,
        (None, Some(Route::Setup)) => (!engine.needs_setup().await?).then_some(Route::Login),
        (None, Some(Route::Login)) => engine.needs_setup().await?.then_some(Route::Setup),
        (None, Some(Route::Home)) => Some(Route::Login),
        (None, _) => {
            let back = uri
                .path_and_query()
                .map_or(uri.path(), |whole| whole.as_str());
            return Ok(Some(Route::Login.with_query(&[("next", back)])));
        }
    };
    Ok(target.map(|route| route.to_string()))
}

fn document() -> impl IntoView {
    let nonce = use_nonce()
        .map(|nonce| nonce.to_string())
        .unwrap_or_default();
    // Styles may be inline because xterm.js writes its own.
    let policy = format!(
        "default-src 'self'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; \
         style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; object-src 'none'; \
         worker-src 'self'; manifest-src 'self'; \
         frame-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    );
    if let (Some(response), Ok(policy)) = (
        use_context::<ResponseOptions>(),
        HeaderValue::try_from(policy),
    ) {
        response.insert_header(header::CONTENT_SECURITY_POLICY, policy);
    }
    let script = url("berth.js");
    let wasm = url("berth_bg.wasm");
    let start = format!(
        "import load, {{ hydrate }} from '{script}'; await load({{ module_or_path: '{wasm}' }}); hydrate();"
    );
    let page = use_context::<Parts>().and_then(|request| Deferred::at(request.uri.path()));
    let mut files = vec![wasm];
    if let Some(page) = page {
        files.extend(assets::files_of(page.module()).map(|file| url(&file)));
    }
    let preload =
        |href: String| view! { <link rel="preload" href=href r#as="fetch" crossorigin="" /> };
    let preloads = Vec::from_iter(files.into_iter().map(preload));
    view! {
        <!DOCTYPE html>
        <html data-base=base() data-assets=at(assets::ROOT)>
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content" />
                <link rel="icon" href=url("favicon.svg") />
                <link rel="stylesheet" href=url("berth.css") />
                <link rel="modulepreload" href=script />
                <link rel="modulepreload" href=url("deferred.js") />
                {preloads}
                <script type="module" nonce=nonce inner_html=start />
                <MetaTags />
            </head>
            <body>
                <App />
            </body>
        </html>
    }
}
