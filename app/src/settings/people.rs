//! Accounts and invitations, for administrators.

use berth_model::{Invitation, Person, Topic};
use futures::{TryFutureExt, future::try_join};
use leptos::prelude::*;

use super::moment::dated;
use crate::{
    Route, api,
    live::Loaded,
    paths::at,
    shell::use_shell,
    ui::{
        Badge, Button, Call, Confirm, Dialog, Icon, ListRow, Look, SaveForm, Section, Show,
        ShownOnce, Toggle, Tone, card_list, rows,
    },
    wording::tr,
};

type People = Loaded<(Vec<Person>, Vec<Invitation>)>;

pub(super) fn tab() -> AnyView {
    let loaded: People =
        Loaded::new(|| try_join(api::people(), api::invitations())).follow(Topic::People);
    let inviting = RwSignal::new(false);
    let lists = loaded.view(move |both| {
        let people = Signal::derive(move || both.read().0.clone());
        let links = Signal::derive(move || both.read().1.clone());
        let invite = move || view! { <Button icon=Icon::UserPlus label=tr!(people.invite) on_press=move || inviting.set(true) /> };
        let row = move |link: Signal<Invitation>| link_row(loaded, link.get_untracked());
        view! {
            <Section title=tr!(people.title) help=tr!(people.help) action=invite>
                <ul class="card">{rows(people, |person| person.user.id, move |person| person_row(loaded, person))}</ul>
            </Section>
            <Section title=tr!(people.links.title) help=tr!(people.links.help)>
                {card_list(links, |link| link.id, row, Some(tr!(people.links.none)))}
            </Section>
        }
        .into_any()
    });
    view! {
        {lists}
        <Dialog open=inviting title=tr!(people.invite_title)>{invitation_form(loaded)}</Dialog>
    }
    .into_any()
}

fn show_link(token: String) -> impl IntoView {
    let origin = window().location().origin().unwrap_or_default();
    let secret = origin + &at(Route::Join.with_query(&[("token", &token)]));
    view! { <ShownOnce secret help=tr!(people.link_once) copy_label=tr!(people.copy_link) /> }
}

fn invitation_form(loaded: People) -> impl IntoView {
    let call = Call::default();
    let admin = RwSignal::new(false);
    let token = RwSignal::new(String::new());
    let create = move || {
        let request = api::invite(admin.get_untracked());
        loaded.change(call, request.map_ok(move |new| token.set(new)));
    };
    let form = move || {
        view! {
            <SaveForm call on_submit=create label=tr!(people.create_link)>
                <div class="field">
                    <label class="inline-label switch-field">
                        <Toggle label=tr!(settings.administrator) checked=admin on_change=move |on| admin.set(on) />
                        {tr!(settings.administrator)}
                    </label>
                    <p class="help">{tr!(people.admin_help)}</p>
                </div>
            </SaveForm>
        }
    };
    view! { <Show when=call.succeeded fallback=form>{show_link(token.get())}</Show> }
}

fn person_row(loaded: People, person: Signal<Person>) -> AnyView {
    let user = person.get_untracked().user;
    let id = user.id;
    let name = Signal::stored(user.name);
    let help = tr!(if user.admin => settings.administrator, settings.member);
    let enabling = Call::default();
    let disabling = Call::default();
    let resetting = Call::default();
    if id == use_shell().user().id {
        return view! { <ListRow icon=Icon::UserRound title=name help><Badge text=tr!(people.you) /></ListRow> }.into_any();
    }
    let asks_disable = RwSignal::new(false);
    let asks_reset = RwSignal::new(false);
    let shows_link = RwSignal::new(false);
    let token = RwSignal::new(String::new());
    let switch = move |call, disabled| loaded.change(call, api::disable_user(id, disabled));
    let reset = move || {
        loaded.change(resetting, async move {
            token.try_set(api::reset_password(id).await?);
            asks_reset.try_set(false);
            shows_link.try_set(true);
            Ok(())
        });
    };
    let active = move || {
        view! {
            <Button look=Look::Ghost label=tr!(people.reset) on_press=move || asks_reset.set(true) />
            <Button look=Look::Ghost label=tr!(people.disable) on_press=move || asks_disable.set(true) />
        }
    };
    let disable_title = tr!(people.disable_named, name = name.get());
    let reset_title = tr!(people.reset_named, name = name.get());
    view! {
        <ListRow icon=Icon::UserRound title=name help call=enabling>
            <Show when=move || person.read().disabled fallback=active>
                <Badge tone=Tone::Warning text=tr!(people.disabled) />
                <Button look=Look::Ghost label=tr!(people.enable) call=enabling on_press=move || switch(enabling, false) />
            </Show>
            <Confirm open=asks_disable title=disable_title text=tr!(people.disable_help) action=tr!(people.disable) call=disabling on_confirm=move || switch(disabling, true) />
            <Confirm open=asks_reset title=reset_title text=tr!(people.reset_help) action=tr!(people.reset) call=resetting on_confirm=reset />
            <Dialog open=shows_link title=tr!(people.reset_link)>{show_link(token.get_untracked())}</Dialog>
        </ListRow>
    }
    .into_any()
}

fn link_row(loaded: People, link: Invitation) -> impl IntoView {
    let call = Call::default();
    let title = match (link.resets, link.admin) {
        (Some(name), _) => tr!(people.links.reset, name = &name),
        (None, true) => tr!(people.links.admin),
        (None, false) => tr!(people.links.member),
    };
    let expires = dated(tr!(people.links.expires), link.expires_at.into());
    let issued = link
        .issued_by
        .map(|name| tr!(people.links.issued_by, name = &name));
    let help = Signal::derive(move || {
        issued.map_or(expires.get(), |issued| {
            format!("{} · {}", issued.read(), expires.read())
        })
    });
    let withdraw = move || loaded.change(call, api::withdraw_invitation(link.id));
    view! {
        <ListRow icon=Icon::Link title help call>
            <Button look=Look::Ghost label=tr!(people.links.withdraw) call on_press=withdraw />
        </ListRow>
    }
}
