//! What was spent, and the budgets that hold for it. Their styles are in `style/spend.css`.

use berth_model::{
    BotId, Budget, BudgetScope, BudgetState, Field, Spent, Topic, dollars_text, tokens_text,
    validate,
};
use leptos::prelude::*;

use crate::{
    api,
    i18n::{Locale, t_string, td_string, use_i18n},
    live::Loaded,
    ui::{Call, Form, Select, Submit, TextInput},
    wording::{ProblemNote, tr},
};

/// Never a sum that passes for the whole when a part of it has no price.
pub fn cost_text(locale: Locale, spent: &Spent) -> String {
    let known = dollars_text(spent.dollars);
    match spent.tokens.total() {
        0 => known,
        all if spent.subscribed == all => td_string!(locale, spend.subscription).into(),
        all if spent.unpriced + spent.subscribed == all => td_string!(locale, spend.unknown).into(),
        _ if spent.unpriced > 0 => td_string!(locale, spend.partly_unknown, known),
        _ => known,
    }
}

/// `share` is 1 when it is full. The words beside it say the same.
pub fn bar(share: f64, warns: bool) -> AnyView {
    let width = format!("{:.1}%", share.clamp(0.0, 1.0) * 100.0);
    view! { <svg class="share" class:warning=warns aria-hidden="true"><rect width=width height="100%" /></svg> }.into_any()
}

/// For a chat, all that hold for it.
pub fn budgets(bot: BotId, scope: BudgetScope, managed: bool) -> AnyView {
    let loaded = Loaded::in_browser(move || api::budgets(bot, scope)).follow(Topic::Spend(bot));
    loaded.view(move |all| {
        let row = move |first: BudgetState| {
            let state = Memo::new(move |_| *all.read().iter().find(|it| it.scope == first.scope).unwrap_or(&first));
            budget_row(bot, state.into(), managed || !matches!(first.scope, BudgetScope::Bot(_)))
        };
        view! { <div class="budgets"><For each=move || all.get() key=|it| it.scope children=row /></div> }.into_any()
    })
}

fn budget_row(bot: BotId, state: Signal<BudgetState>, may_change: bool) -> AnyView {
    let i18n = use_i18n();
    let BudgetState {
        scope,
        budget,
        spent,
    } = state.get_untracked();
    let name = match scope {
        BudgetScope::Chat(_) => tr!(spend.budget.chat),
        BudgetScope::Schedule(_) => tr!(spend.budget.schedule),
        BudgetScope::Bot(_) => tr!(spend.budget.bot),
    };
    let summary = move || {
        let BudgetState { budget, spent, .. } = state.get();
        let (tokens, cost) = (
            tokens_text(spent.tokens.total()),
            cost_text(i18n.get_locale(), &spent),
        );
        let used = t_string!(i18n, spend.tokens_and_cost, tokens, cost);
        let most = match budget {
            None => return used,
            Some(Budget::Dollars(most)) => dollars_text(most),
            Some(Budget::Tokens(most)) => tokens_text(most),
        };
        match budget.is_some_and(|it| it.share(&spent) >= 1.0) {
            true => t_string!(i18n, spend.budget.used_up, used, most),
            false => t_string!(i18n, spend.budget.of, used, most),
        }
    };
    let share = move || {
        let BudgetState { budget, spent, .. } = state.get();
        budget.map(|it| bar(it.share(&spent), it.share(&spent) >= 0.9))
    };

    let (typed, in_tokens) = match budget {
        Some(Budget::Dollars(most)) => (most.to_string(), false),
        Some(Budget::Tokens(most)) => (most.to_string(), true),
        None => (String::new(), spent.unpriced + spent.subscribed > 0),
    };
    let (amount, in_tokens, call) = (
        RwSignal::new(typed),
        RwSignal::new(in_tokens),
        Call::default(),
    );
    let units = Signal::derive(move || {
        vec![
            (false, t_string!(i18n, spend.budget.dollars).to_owned()),
            (true, t_string!(i18n, spend.budget.tokens).to_owned()),
        ]
    });
    let save = move |()| {
        let (typed, in_tokens) = (amount.get_untracked(), in_tokens.get_untracked());
        call.run(async move {
            let most = (!typed.trim().is_empty())
                .then(|| validate::amount(&typed, in_tokens, Field::Budget));
            let budget = most.transpose()?.map(|most| match in_tokens {
                true => Budget::Tokens(most.round() as u64),
                false => Budget::Dollars(most),
            });
            api::set_budget(bot, scope, budget).await
        });
    };
    let form = may_change.then(|| view! {
        <Form call on_submit=save>
            <div class="budget-fields">
                <TextInput value=amount label=tr!(spend.budget.label) placeholder=tr!(spend.budget.none) />
                <Select label=tr!(spend.budget.unit) options=units value=in_tokens />
                <Submit call />
            </div>
            <ProblemNote problem=call.problem />
        </Form>
    });
    view! {
        <div class="gauge" role="group" aria-label=name>
            <p><strong>{name}</strong><span class="muted">{summary}</span></p>
            {share}
            {form}
            {(!may_change).then(|| view! { <span class="help">{tr!(spend.budget.only_owner)}</span> })}
        </div>
    }
    .into_any()
}
