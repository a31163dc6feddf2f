use berth_model::Network;
use leptos::prelude::*;

use super::Detail;
use crate::{
    shell::use_shell,
    ui::{Call, Labelled, SaveForm, Section, Segments, Show, TextArea, effect},
    wording::tr,
};

pub(super) fn tab(detail: Detail) -> AnyView {
    let call = Call::default();
    let admin = use_shell().user().admin;
    let network = detail.draft(call, |settings| settings.network);
    let hosts = detail.draft(call, |settings| settings.hosts.join("\n"));
    let private = detail.draft(call, |settings| settings.private_hosts.join("\n"));
    // Each list as it was when its edit began, so that a host which a chat adds meanwhile is kept.
    let began = StoredValue::new(detail.about.get_untracked().settings);
    effect(move || {
        let saved = detail.about.get().settings;
        if *hosts.read() == saved.hosts.join("\n") {
            began.write_value().hosts = saved.hosts;
        }
        if *private.read() == saved.private_hosts.join("\n") {
            began.write_value().private_hosts = saved.private_hosts;
        }
        began.write_value().network = saved.network;
    });
    let save = move || {
        let lines =
            |text: RwSignal<String>| text.read_untracked().lines().map(str::to_owned).collect();
        detail.change_settings_from(began.get_value(), call, |settings| {
            settings.network = network.get_untracked();
            settings.hosts = lines(hosts);
            settings.private_hosts = lines(private);
        });
    };
    let options = vec![
        (Network::Listed, tr!(bot.network.listed)),
        (Network::Public, tr!(bot.network.public)),
        (Network::None, tr!(bot.network.none)),
    ];
    let meaning = move || match network.get() {
        Network::Listed => tr!(bot.network.listed_help),
        Network::Public => tr!(bot.network.public_help),
        Network::None => tr!(bot.network.none_help),
    };
    view! {
        <Section title=tr!(bot.network.title) help=tr!(bot.network.help)>
            <SaveForm call on_submit=save class="form card padded">
                <div class="field">
                    <Segments name="network" label=tr!(bot.network.title) options value=network />
                    <p class="help">{meaning}</p>
                </div>
                <Show when=move || network.get() == Network::Listed>
                    <Labelled label=tr!(bot.network.hosts) help=tr!(bot.network.hosts_help)>
                        <TextArea value=hosts code=true rows=6 placeholder="example.com" />
                    </Labelled>
                </Show>
                <Show when=move || admin && network.get() != Network::None>
                    <Labelled label=tr!(bot.network.private) help=tr!(bot.network.private_help)>
                        <TextArea value=private code=true rows=2 />
                    </Labelled>
                </Show>
            </SaveForm>
        </Section>
    }
    .into_any()
}
