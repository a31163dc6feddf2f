//! The audit log, for administrators.

use berth_model::{AuditAction, AuditArea, AuditRecord, Topic};
use leptos::prelude::*;

use super::moment::moment;
use crate::{
    api,
    i18n::use_i18n,
    live::Loaded,
    ui::{Button, Call, Icon, Section, Segments, Show, empty_card, keyed},
    wording::{ProblemNote, sentence, tr},
};

/// The server sends at least this many records, unless they are the last.
const PAGE: usize = 100;

pub(super) fn tab() -> AnyView {
    let area = RwSignal::new(None);
    let loaded = Loaded::new(move || {
        let area = area.get();
        async move { Ok((area, api::audit_log(area, None).await?)) }
    })
    .follow(Topic::People);
    let options = vec![
        (None, tr!(audit.all)),
        (Some(AuditArea::SignIns), tr!(audit.sign_ins)),
        (Some(AuditArea::Credentials), tr!(audit.credentials)),
        (Some(AuditArea::Approvals), tr!(audit.approvals)),
        (Some(AuditArea::Network), tr!(bot.network.title)),
    ];
    let records = loaded.view(|page| {
        let newest = Signal::derive(move || page.read().1.clone());
        let area = move || Some(page.read().0);
        keyed(area, move |area| records(area, newest))
    });
    view! {
        <Section title=tr!(audit.title) help=tr!(audit.help)>
            <Segments name="area" label=tr!(audit.area) options value=area />
            {records}
        </Section>
    }
    .into_any()
}

fn records(area: Option<AuditArea>, newest: Signal<Vec<AuditRecord>>) -> impl IntoView {
    // Once older ones are shown, the list stops following the newest page, which would leave a gap.
    let call = Call::default();
    let longer = RwSignal::new(None);
    let ended = RwSignal::new(false);
    let shown = Memo::new(move |_| longer.get().unwrap_or_else(|| newest.get()));
    let older = move || {
        let mut records = shown.get_untracked();
        call.run(async move {
            let page = api::audit_log(area, records.last().map(|record| record.at)).await?;
            ended.try_set(page.len() < PAGE);
            records.extend(page);
            longer.try_set(Some(records));
            Ok(())
        });
    };
    let each = move || shown.get().into_iter().enumerate();
    view! {
        <Show when=move || !shown.read().is_empty() fallback=|| empty_card(tr!(audit.none))>
            <ul class="card"><For each key=|(index, record)| (*index, record.at) children=|(_, record)| row(record) /></ul>
        </Show>
        <ProblemNote problem=call.problem />
        <Show when=move || { shown.read().len() >= PAGE && !ended.get() }>
            <div class="actions"><Button label=tr!(audit.older) call on_press=older /></div>
        </Show>
    }
}

fn row(record: AuditRecord) -> impl IntoView {
    let icon = match (record.action, record.action.area()) {
        (AuditAction::SignInFailed | AuditAction::Denied | AuditAction::HostRefused, _) => {
            Icon::Ban
        }
        (_, AuditArea::SignIns) => Icon::UserRound,
        (_, AuditArea::Credentials) => Icon::KeyRound,
        (_, AuditArea::Approvals) => Icon::Hand,
        (_, AuditArea::Network) => Icon::Globe,
    };
    let i18n = use_i18n();
    let action = move || sentence(i18n.get_locale(), "audit/deed", record.action);
    let names = record.user.into_iter().chain(record.bot);
    let who: String = names.flat_map(|name| [" · ".to_owned(), name]).collect();
    view! {
        <li class="row record">
            <Icon name=icon />
            <div class="row-text">
                <p><span class="row-title">{action}</span><span class="muted">{who}</span></p>
                {(!record.subject.is_empty()).then(|| view! { <code class="rule help">{record.subject}</code> })}
            </div>
            <span class="help">{moment(record.at.into())}</span>
        </li>
    }
}
