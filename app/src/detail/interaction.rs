use berth_model::{AgentId, AgentSetup, BudgetScope, Field, Problem, Rule, SavedRule, Topic};
use futures::future::try_join;
use leptos::prelude::*;

use super::Detail;
use crate::{
    api,
    spend::budgets,
    ui::{
        Button, Call, Look, SaveForm, Section, Select, SettingRow, TextInput, card_list, draft,
        part,
    },
    wording::{ProblemNote, tr},
};

pub(super) fn tab(detail: Detail) -> AnyView {
    let bot = detail.bot;
    let fetch = move || try_join(api::agents(bot), api::rules(bot));
    let loaded = detail.load(&[Topic::Agents(bot), Topic::Projects(bot)], fetch);
    loaded.view(move |both| {
        let settings = settings(detail, part(both, |(agents, _)| agents.clone()));
        let rules = rules(detail, part(both, |(_, rules)| rules.clone()));
        let budget = view! {
            <Section title=tr!(spend.budget.label) help=tr!(spend.budget.bot_help)>
                <div class="card">{budgets(bot, BudgetScope::Bot(bot), true)}</div>
            </Section>
        };
        (settings, budget, rules).into_any()
    })
}

fn settings(detail: Detail, agents: Signal<Vec<AgentSetup>>) -> impl IntoView {
    let call = Call::default();
    let saved_agent = part(detail.about, |bot| {
        let id = bot.settings.default_agent.clone();
        let hosted = id.filter(|id| !id.is_built_in());
        hosted.map(|id| id.0).unwrap_or_default()
    });
    let agent = draft(saved_agent, call);
    let repeats = detail.draft(call, |settings| settings.repeat_limit.to_string());
    let calls = detail.draft(call, |settings| settings.call_limit.to_string());
    let save = move || {
        let number = |text: RwSignal<String>| text.read_untracked().trim().parse();
        let (Ok(repeat_limit), Ok(call_limit)) = (number(repeats), number(calls)) else {
            return call.problem.set(Some(Problem::Malformed(Field::Limit)));
        };
        detail.change_settings(call, |settings| {
            settings.default_agent = Some(agent.get_untracked())
                .filter(|id| !id.is_empty())
                .map(AgentId);
            (settings.repeat_limit, settings.call_limit) = (repeat_limit, call_limit);
        });
    };
    let automatic = tr!(bot.interaction.automatic);
    let not_ready = tr!(bot.interaction.not_ready);
    let options = Signal::derive(move || {
        let mut options = vec![(String::new(), automatic.get())];
        for each in agents.read().iter().filter(|each| !each.id.is_built_in()) {
            if each.is_ready() {
                options.push((each.id.0.clone(), each.name.clone()));
            } else if each.id.0 == saved_agent.get() {
                let name = format!("{} ({})", each.name, not_ready.get());
                options.push((each.id.0.clone(), name));
            }
        }
        options
    });
    view! {
        <Section title=tr!(bot.interaction.title) help=tr!(bot.interaction.help)>
            <SaveForm call on_submit=save>
                <div class="card">
                    <SettingRow label=tr!(bot.interaction.default_agent) help=tr!(bot.interaction.default_agent_help)>
                        <Select label=tr!(bot.interaction.default_agent) options value=agent />
                    </SettingRow>
                    <SettingRow label=tr!(bot.interaction.repeats) help=tr!(bot.interaction.repeats_help)>
                        <TextInput value=repeats kind="number" label=tr!(bot.interaction.repeats) />
                    </SettingRow>
                    <SettingRow label=tr!(bot.interaction.calls) help=tr!(bot.interaction.calls_help)>
                        <TextInput value=calls kind="number" label=tr!(bot.interaction.calls) />
                    </SettingRow>
                </div>
            </SaveForm>
        </Section>
    }
}

fn rules(detail: Detail, rules: Signal<Vec<SavedRule>>) -> impl IntoView {
    let row = move |rule: Signal<SavedRule>| rule_row(detail, rule.get_untracked());
    view! {
        <Section title=tr!(bot.rules.title) help=tr!(bot.rules.help)>
            {card_list(rules, |rule| rule.id, row, Some(tr!(bot.rules.none)))}
        </Section>
    }
}

fn rule_row(detail: Detail, SavedRule { id, project, rule }: SavedRule) -> impl IntoView {
    let call = Call::default();
    let subject = match rule {
        Rule::Command(text) | Rule::Pattern(text) | Rule::Tool(text) | Rule::Request(text) => {
            view! { <code>{text}</code> }.into_any()
        }
        Rule::Push(repository) => {
            view! { {tr!(bot.rules.push)}" "<code>{repository}</code> }.into_any()
        }
        Rule::Edits => tr!(bot.rules.edits).into_any(),
    };
    let remove = move || detail.change(call, api::remove_rule(detail.bot, id));
    view! {
        <li class="row">
            <div class="row-text">
                <p class="rule">{subject}</p>
                <p class="help">{project}</p>
                <ProblemNote problem=call.problem />
            </div>
            <Button look=Look::Ghost label=tr!(common.remove) call on_press=remove />
        </li>
    }
}
