//! Accounts and invitations, for administrators.

use berth_model::{Invitation, Person, Topic};
use futures::future::try_join;
use leptos::prelude::*;

use super::moment::moment;
use crate::{
    Route, api,
    i18n::{t_string, use_i18n},
    live::Loaded,
    paths::at,
    shell::use_shell,
    ui::{
        Badge, Button, Call, Confirm, Dialog, Form, Icon, ListRow, Look, Section, Show, ShownOnce,
        Submit, Toggle, Tone, card_list, empty_card, rows,
    },
    wording::{ProblemNote, tr},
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
                {card_list(links, |link| link.id, row, || empty_card(tr!(people.links.none)))}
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
    let secret = origin + &at(Route::Join.with_query(&[("token", &token)]));
    view! { <ShownOnce secret help=tr!(people.link_once) copy_label=tr!(people.copy_link) open /> }
        .into_any()
}

fn invitation_form(loaded: People, open: RwSignal<bool>) -> AnyView {
    let call = Call::default();
    let admin = RwSignal::new(false);
    let token = RwSignal::new(String::new());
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
    };
    view! { <Show when=call.succeeded fallback=form>{show_link(token.get(), open)}</Show> }
        .into_any()
}

fn person_row(loaded: People, person: Signal<Person>) -> AnyView {
    let i18n = use_i18n();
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
        resetting.run(async move {
            token.try_set(api::reset_password(id).await?);
            asks_reset.try_set(false);
            shows_link.try_set(true);
            loaded.reload();
            Ok(())
        });
    };
    let active = move || {
        view! {
            <Button look=Look::Ghost label=tr!(people.reset) on_press=move || asks_reset.set(true) />
            <Button look=Look::Ghost label=tr!(people.disable) on_press=move || asks_disable.set(true) />
        }
        .into_any()
    };
    let disable_title =
        Signal::derive(move || t_string!(i18n, people.disable_named, name = name.get()));
    let reset_title =
        Signal::derive(move || t_string!(i18n, people.reset_named, name = name.get()));
    view! {
        <ListRow icon=Icon::UserRound title=name help call=enabling>
            <Show when=move || person.read().disabled fallback=active>
                <Badge tone=Tone::Warning text=tr!(people.disabled) />
                <Button look=Look::Ghost label=tr!(people.enable) call=enabling on_press=move || switch(enabling, false) />
            </Show>
            <Confirm open=asks_disable title=disable_title text=tr!(people.disable_help) action=tr!(people.disable) call=disabling on_confirm=move || switch(disabling, true) />
            <Confirm open=asks_reset title=reset_title text=tr!(people.reset_help) action=tr!(people.reset) call=resetting on_confirm=reset />
            <Dialog open=shows_link title=tr!(people.reset_link)>{show_link(token.get_untracked(), shows_link)}</Dialog>
        </ListRow>
    }
    .into_any()
}

fn link_row(loaded: People, link: Invitation) -> AnyView {
    let i18n = use_i18n();
    let call = Call::default();
    let id = link.id;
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
    let withdraw = move || loaded.change(call, api::withdraw_invitation(id));
    view! {
        <ListRow icon=Icon::Link title help call>
            <Button look=Look::Ghost label=tr!(people.links.withdraw) call on_press=withdraw />
        </ListRow>
    }
    .into_any()
}
