//! The audit log, for administrators.

use berth_model::{AuditAction, AuditArea, AuditRecord, Topic};
use leptos::prelude::*;

use super::{
    controls::{Text, list, when},
    moment::moment,
};
use crate::{
    api,
    live::Loaded,
    ui::{Button, Call, For, Icon, Section, Segments, removable},
    wording::{ProblemNote, tr},
};

/// The server sends at least this many records, unless they are the last.
const PAGE: usize = 100;

pub(super) fn tab() -> AnyView {
    let area = RwSignal::new(None);
    let loaded = Loaded::new(Topic::People, move || {
        let area = area.get();
        async move { Ok((area, api::audit_log(area, None).await?)) }
    });
    let options = vec![
        (None, tr!(audit.all)),
        (Some(AuditArea::SignIns), tr!(audit.sign_ins)),
        (Some(AuditArea::Credentials), tr!(audit.credentials)),
        (Some(AuditArea::Approvals), tr!(audit.approvals)),
        (Some(AuditArea::Network), tr!(bot.network.title)),
    ];
    let records = loaded.view(|page| {
        let area = Memo::new(move |_| page.read().0);
        let newest = Signal::derive(move || page.read().1.clone());
        let show = move || {
            let area = area.get();
            removable(|| records(area, newest))
        };
        show.into_any()
    });
    view! {
        <Section title=tr!(audit.title) help=tr!(audit.help)>
            <Segments name="area" label=tr!(audit.area) options value=area />
            {records}
        </Section>
    }
    .into_any()
}

fn records(area: Option<AuditArea>, newest: Signal<Vec<AuditRecord>>) -> AnyView {
    // Once older ones are shown, the list stops following the newest page, which would leave a gap.
    let (call, longer, ended) = (Call::default(), RwSignal::new(None), RwSignal::new(false));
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
    let rows = move || {
        let each = move || shown.get().into_iter().enumerate();
        view! { <For each key=|(place, record)| (*place, record.at) children=|(_, record)| row(record) /> }.into_any()
    };
    let more = when(
        Signal::derive(move || shown.read().len() >= PAGE && !ended.get()),
        move || {
            view! { <div class="actions"><Button label=tr!(audit.older) call on_press=older /></div> }.into_any()
        },
    );
    view! {
        {list(Signal::derive(move || !shown.read().is_empty()), tr!(audit.none), Box::new(rows))}
        <ProblemNote problem=call.problem />
        {more}
    }
    .into_any()
}

fn row(record: AuditRecord) -> AnyView {
    let icon = match (record.action, record.action.area()) {
        (AuditAction::SignInFailed | AuditAction::Denied | AuditAction::HostRefused, _) => "ban",
        (_, AuditArea::SignIns) => "user-round",
        (_, AuditArea::Credentials) => "key-round",
        (_, AuditArea::Approvals) => "hand",
        (_, AuditArea::Network) => "globe",
    };
    let names = record.user.into_iter().chain(record.bot);
    let who: String = names.flat_map(|name| [" · ".to_owned(), name]).collect();
    view! {
        <li class="row record">
            <Icon name=icon />
            <div class="row-text">
                <p><span class="row-title">{deed_text(record.action)}</span><span class="muted">{who}</span></p>
                {(!record.subject.is_empty()).then(|| view! { <code class="rule help">{record.subject}</code> })}
            </div>
            <span class="help">{moment(record.at.into())}</span>
        </li>
    }
    .into_any()
}

fn deed_text(deed: AuditAction) -> Text {
    match deed {
        AuditAction::SignedIn => tr!(audit.deed.signed_in),
        AuditAction::SignInFailed => tr!(audit.deed.sign_in_failed),
        AuditAction::SignedOut => tr!(audit.deed.signed_out),
        AuditAction::PasswordChanged => tr!(audit.deed.password_changed),
        AuditAction::UserJoined => tr!(audit.deed.user_joined),
        AuditAction::UserDisabled => tr!(audit.deed.user_disabled),
        AuditAction::UserEnabled => tr!(audit.deed.user_enabled),
        AuditAction::LinkIssued => tr!(audit.deed.link_issued),
        AuditAction::MemberAdded => tr!(audit.deed.member_added),
        AuditAction::MemberRemoved => tr!(audit.deed.member_removed),
        AuditAction::TokenCreated => tr!(audit.deed.token_created),
        AuditAction::TokenRevoked => tr!(audit.deed.token_revoked),
        AuditAction::CredentialSaved => tr!(audit.deed.credential_saved),
        AuditAction::CredentialRemoved => tr!(audit.deed.credential_removed),
        AuditAction::Approved => tr!(audit.deed.approved),
        AuditAction::Denied => tr!(audit.deed.denied),
        AuditAction::NetworkChanged => tr!(audit.deed.network_changed),
        AuditAction::HostAllowed => tr!(audit.deed.host_allowed),
        AuditAction::HostRefused => tr!(audit.deed.host_refused),
    }
}
