//! Accounts and invitations, for administrators.

use berth_model::{Invitation, Person, Topic};
use leptos::prelude::*;

use super::{
    controls::{badge, either, entry, list, opener, shown_once},
    moment::moment,
};
use crate::{
    api,
    i18n::{t_string, use_i18n},
    live::Loaded,
    paths::at,
    shell::use_frame,
    ui::{Button, Call, Confirm, Dialog, Form, Section, Submit, Toggle, rows},
    wording::{ProblemNote, tr},
};

type People = Loaded<(Vec<Person>, Vec<Invitation>)>;

pub(super) fn tab() -> AnyView {
    let loaded: People = Loaded::new(Topic::People, || {
        futures::future::try_join(api::people(), api::invitations())
    });
    let inviting = RwSignal::new(false);
    let lists = loaded.view(move |both| {
        let people = Signal::derive(move || both.read().0.clone());
        let links = Signal::derive(move || both.read().1.clone());
        let invite = move || opener("button", "user-plus", tr!(people.invite), inviting);
        let link_rows = move || rows(links, |link| link.id, move |link| link_row(loaded, link.get_untracked()));
        view! {
            <Section title=tr!(people.title) help=tr!(people.help) action=invite>
                <ul class="card">{rows(people, |person| person.user.id, move |person| person_row(loaded, person))}</ul>
            </Section>
            <Section title=tr!(people.links.title) help=tr!(people.links.help)>
                {list(Signal::derive(move || !links.read().is_empty()), tr!(people.links.none), Box::new(link_rows))}
            </Section>
        }
        .into_any()
    });
    view! {
        {lists}
        <Dialog open=inviting title=tr!(people.invite_title)>{invitation_form(loaded, inviting)}</Dialog>
    }
    .into_any()
}

fn show_link(token: String, open: RwSignal<bool>) -> AnyView {
    let origin = window().location().origin().unwrap_or_default();
    let link = format!("{origin}{}?token={token}", at("/join"));
    shown_once(link, tr!(people.link_once), tr!(people.copy_link), open)
}

fn invitation_form(loaded: People, open: RwSignal<bool>) -> AnyView {
    let (call, admin, token) = (
        Call::default(),
        RwSignal::new(false),
        RwSignal::new(String::new()),
    );
    let create = move || {
        let request = api::invite(admin.get_untracked());
        call.run(async move {
            token.try_set(request.await?);
            loaded.reload();
            Ok(())
        });
    };
    let form = move || {
        view! {
            <Form call on_submit=create>
                <div class="field">
                    <label class="inline-label switch-field">
                        <Toggle label=tr!(settings.administrator) checked=admin on_change=move |on| admin.set(on) />
                        {tr!(settings.administrator)}
                    </label>
                    <p class="help">{tr!(people.admin_help)}</p>
                </div>
                <ProblemNote problem=call.problem />
                <div class="actions end"><Submit call label=tr!(people.create_link) /></div>
            </Form>
        }
        .into_any()
    };
    either(
        call.succeeded.into(),
        Box::new(move || show_link(token.get(), open)),
        Box::new(form),
    )
}

fn person_row(loaded: People, person: Signal<Person>) -> AnyView {
    let (i18n, user) = (use_i18n(), person.get_untracked().user);
    let (id, name) = (user.id, Signal::stored(user.name));
    let standing = if user.admin {
        tr!(settings.administrator)
    } else {
        tr!(settings.member)
    };
    let [enabling, disabling, resetting] = [(); 3].map(|()| Call::default());
    if id == use_frame().user().id {
        return entry(
            "user-round",
            name,
            standing,
            enabling,
            vec![badge("badge", tr!(people.you))],
        );
    }
    let [asks_disable, asks_reset, shows_link] = [(); 3].map(|()| RwSignal::new(false));
    let token = RwSignal::new(String::new());
    let switch = move |call: Call, disabled| {
        call.run(async move {
            api::disable_user(id, disabled)
                .await
                .map(|()| loaded.reload())
        })
    };
    let reset = move || {
        resetting.run(async move {
            token.try_set(api::reset_password(id).await?);
            asks_reset.try_set(false);
            shows_link.try_set(true);
            loaded.reload();
            Ok(())
        });
    };
    let disabled = move || {
        view! {
            {badge("badge warning", tr!(people.disabled))}
            <Button class="button ghost" label=tr!(people.enable) call=enabling on_press=move || switch(enabling, false) />
        }
        .into_any()
    };
    let active = move || {
        view! {
            <Button class="button ghost" label=tr!(people.reset) on_press=move || asks_reset.set(true) />
            <Button class="button ghost" label=tr!(people.disable) on_press=move || asks_disable.set(true) />
        }
        .into_any()
    };
    let disable_title =
        Signal::derive(move || t_string!(i18n, people.disable_named, name = name.get()));
    let reset_title =
        Signal::derive(move || t_string!(i18n, people.reset_named, name = name.get()));
    let dialogs = view! {
        <Confirm open=asks_disable title=disable_title text=tr!(people.disable_help) action=tr!(people.disable) call=disabling on_confirm=move || switch(disabling, true) />
        <Confirm open=asks_reset title=reset_title text=tr!(people.reset_help) action=tr!(people.reset) call=resetting on_confirm=reset />
        <Dialog open=shows_link title=tr!(people.reset_link)>{show_link(token.get_untracked(), shows_link)}</Dialog>
    };
    let buttons = either(
        Signal::derive(move || person.read().disabled),
        Box::new(disabled),
        Box::new(active),
    );
    entry(
        "user-round",
        name,
        standing,
        enabling,
        vec![buttons, dialogs.into_any()],
    )
}

fn link_row(loaded: People, link: Invitation) -> AnyView {
    let (i18n, call, id) = (use_i18n(), Call::default(), link.id);
    let title = match (link.resets, link.admin) {
        (Some(name), _) => {
            Signal::derive(move || t_string!(i18n, people.links.reset, name = &name))
        }
        (None, true) => tr!(people.links.admin),
        (None, false) => tr!(people.links.member),
    };
    let expires = moment(link.expires_at.into());
    let help = Signal::derive(move || {
        format!(
            "{} {}",
            t_string!(i18n, people.links.expires),
            expires.get()
        )
    });
    let withdraw = move || {
        call.run(async move { api::withdraw_invitation(id).await.map(|()| loaded.reload()) })
    };
    let button = view! { <Button class="button ghost" label=tr!(people.links.withdraw) call on_press=withdraw /> };
    entry("link", title, help, call, vec![button.into_any()])
}
