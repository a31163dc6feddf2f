//! This browser's Web Push subscription, and the service worker that shows what it receives.

use berth_model::{Problem, PushSubscription, Topic};
use js_sys::{JSON, Reflect};
use leptos::{prelude::*, task::spawn_local};
use leptos_i18n::Locale as _;
use serde_json::{Value, json};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Notification, NotificationPermission, PushManager, ServiceWorkerRegistration};

use super::use_shell;
use crate::{
    api::{self, ApiError},
    i18n::{t_string, use_i18n},
    live::Loaded,
    paths::at,
    storage,
    ui::{Button, Call, Note, SettingRow, Show, Toggle, Tone, effect, maybe},
    wording::{I18n, ProblemNote, problem_text, tr},
};

#[derive(Clone, Copy)]
struct Push {
    i18n: I18n,
    /// Names this user's choice in local storage: others may sign in on the same browser.
    key: StoredValue<String>,
    on: RwSignal<bool>,
    busy: RwSignal<bool>,
    obstacle: RwSignal<Option<Obstacle>>,
}

#[derive(Clone)]
enum Obstacle {
    PlainHttp,
    Unsupported,
    Blocked,
    /// In the browser's own words.
    Browser(String),
    Server(Problem),
}

impl From<JsValue> for Obstacle {
    fn from(error: JsValue) -> Self {
        Self::Browser(error.unchecked_into::<js_sys::Object>().to_string().into())
    }
}

impl From<ApiError> for Obstacle {
    fn from(ApiError(problem): ApiError) -> Self {
        Self::Server(problem)
    }
}

pub fn provide_push() {
    let push = Push {
        i18n: use_i18n(),
        key: StoredValue::new(format!("{}{}", storage::PUSH, use_shell().user().id)),
        on: RwSignal::default(),
        busy: RwSignal::default(),
        obstacle: RwSignal::default(),
    };
    provide_context(push);
    // A subscription belongs to one login and one language, and a browser may replace it.
    effect(move || {
        push.i18n.get_locale();
        let is_wanted = storage::read(&push.key.read_value()).is_some();
        match lasting_obstacle() {
            Some(obstacle) => push.obstacle.set(Some(obstacle)),
            None if is_wanted && Notification::permission() == NotificationPermission::Granted => {
                push.on.set(true);
                push.switch(true);
            }
            None => {}
        }
    });
    // An ordinary tab has the browser's own page for a lost connection, and needs no worker.
    effect(|| {
        let installed = window().match_media("(display-mode: standalone)");
        if installed.ok().flatten().is_some_and(|it| it.matches()) && has_workers() {
            spawn_local(async { drop(worker().await) });
        }
    });
}

#[component]
pub fn PushSetting() -> impl IntoView {
    let push = expect_context::<Push>();
    let obstacle = move || {
        let words = words(push.i18n, push.obstacle.get()?);
        let note = view! { <Note tone=Tone::Warning>{words}</Note> };
        Some(view! { <div class="push-obstacle" role="status">{note}</div> })
    };
    let is_possible = move || {
        let obstacle = push.obstacle.get();
        !matches!(obstacle, Some(Obstacle::PlainHttp | Obstacle::Unsupported))
    };
    let failures = Loaded::in_browser(api::push_failures).follow(Topic::Waiting);
    let test = Call::default();
    let text = tr!(shell.push.test_text);
    let run_test = move || failures.change(test, api::test_push(text.get_untracked()));
    let outcome = move || {
        let failures = failures.get().unwrap_or_default();
        let note = if test.problem.read().is_some() && push.on.get() {
            view! { <ProblemNote problem=test.problem /> }.into_any()
        } else if !failures.is_empty() {
            let details = view! { <pre class="note-detail">{failures.join("\n")}</pre> };
            view! { <Note tone=Tone::Warning><p>{tr!(shell.push.undelivered)}</p>{details}</Note> }
                .into_any()
        } else if test.succeeded.get() && push.on.get() {
            view! { <Note tone=Tone::Success>{tr!(shell.push.test_sent)}</Note> }.into_any()
        } else {
            return None;
        };
        Some(view! { <div class="push-obstacle" role="status">{note}</div> })
    };
    view! {
        <SettingRow label=tr!(shell.push.title) help=tr!(shell.push.help)>
            <Show when=push.on><Button label=tr!(shell.push.test) call=test on_press=run_test /></Show>
            <Show when=is_possible>
                <Toggle label=tr!(shell.push.title) checked=push.on on_change=move |on| push.switch(on) />
            </Show>
        </SettingRow>
        {maybe(obstacle)}
        {maybe(outcome)}
    }
}

fn words(i18n: I18n, obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::PlainHttp => t_string!(i18n, shell.push.plain_http).to_owned(),
        Obstacle::Unsupported => t_string!(i18n, shell.push.unsupported).to_owned(),
        Obstacle::Blocked => t_string!(i18n, shell.push.blocked).to_owned(),
        Obstacle::Browser(detail) => t_string!(i18n, shell.push.failed, detail),
        Obstacle::Server(problem) => problem_text(i18n.get_locale(), &problem),
    }
}

impl Push {
    fn switch(self, on: bool) {
        if self.busy.get_untracked() {
            return;
        }
        self.busy.set(true);
        self.obstacle.set(None);
        let key = self.key.get_value();
        spawn_local(async move {
            let result = match on {
                true => subscribe(self.i18n).await,
                false => unsubscribe().await,
            };
            if result.is_ok() {
                storage::write(&key, on.then_some("on"));
                self.on.try_set(on);
            }
            self.obstacle.try_set(result.err());
            self.busy.try_set(false);
        });
    }
}

fn has_workers() -> bool {
    Reflect::has(&window().navigator(), &"serviceWorker".into()) == Ok(true)
}

fn lasting_obstacle() -> Option<Obstacle> {
    let has = |name: &str| Reflect::has(&window(), &name.into()) == Ok(true);
    if !window().is_secure_context() {
        Some(Obstacle::PlainHttp)
    } else if !(has_workers() && has("PushManager") && has("Notification")) {
        Some(Obstacle::Unsupported)
    } else {
        (Notification::permission() == NotificationPermission::Denied).then_some(Obstacle::Blocked)
    }
}

/// Its scope is the folder that it is served from, which is Berth's base path.
async fn worker() -> Result<ServiceWorkerRegistration, JsValue> {
    let workers = window().navigator().service_worker();
    workers.register(&at("/service-worker.js")).await?;
    Ok(workers.ready()?.await?.unchecked_into())
}

async fn subscribe(i18n: I18n) -> Result<(), Obstacle> {
    // First, since a browser asks only in answer to a click.
    Notification::request_permission()?.await?;
    if Notification::permission() != NotificationPermission::Granted {
        return Err(Obstacle::Blocked);
    }
    let manager = worker().await?.push_manager()?;
    let options =
        json!({ "userVisibleOnly": true, "applicationServerKey": api::push_key().await? });
    let options = JSON::parse(&options.to_string())?;
    let ask = || manager.subscribe_with_options(options.unchecked_ref());
    let granted = match ask()?.await {
        // The browser holds one for another key, from a server that had this address before.
        Err(error) if Reflect::get(&error, &"name".into())? == "InvalidStateError" => {
            end_subscription(&manager).await?;
            ask()?.await?
        }
        other => other?,
    };
    let granted = String::from(JSON::stringify(&granted)?);
    let granted: Value = serde_json::from_str(&granted).unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    loop {
        let locale = i18n.get_locale_untracked();
        api::subscribe_to_push(PushSubscription {
            endpoint: text(&granted["endpoint"]),
            p256dh: text(&granted["keys"]["p256dh"]),
            auth: text(&granted["keys"]["auth"]),
            locale: locale.as_str().to_owned(),
        })
        .await?;
        if locale == i18n.get_locale_untracked() {
            return Ok(());
        }
    }
}

async fn unsubscribe() -> Result<(), Obstacle> {
    api::unsubscribe_from_push().await?;
    Ok(end_subscription(&worker().await?.push_manager()?).await?)
}

async fn end_subscription(manager: &PushManager) -> Result<(), JsValue> {
    let held: JsValue = manager.get_subscription()?.await?;
    if !held.is_null() {
        let held: web_sys::PushSubscription = held.unchecked_into();
        held.unsubscribe()?.await?;
    }
    Ok(())
}
