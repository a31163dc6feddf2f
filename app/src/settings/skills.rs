//! A person's instructions, skills, slash commands and subagents.

mod import;

use berth_model::{Skill, SkillKind, Topic};
use leptos::prelude::*;

use crate::{
    api,
    live::Loaded,
    ui::{
        Badge, Call, Dialog, Icon, IconButton, Labelled, ListRow, ListSection, RemoveButton,
        SaveForm, Segments, Show, TextArea, TextInput, bind, card_list, dialog_call,
    },
    wording::tr,
};

type Skills = Loaded<Vec<Skill>>;

pub(super) fn tab() -> AnyView {
    let loaded = Loaded::new(api::own_skills).follow(Topic::Preferences);
    let list = loaded.view(move |skills| {
        let row = move |skill| row(loaded, skill);
        card_list(
            skills,
            |it| (it.kind, it.name.clone()),
            row,
            Some(tr!(skills.none)),
        )
    });
    let form = move || form(loaded, None);
    view! {
        {import::section(loaded)}
        <ListSection title=tr!(skills.yours) help=tr!(skills.help) add=tr!(skills.add) form>{list}</ListSection>
    }
    .into_any()
}

fn kind_name(kind: SkillKind) -> Signal<String> {
    match kind {
        SkillKind::Instructions => tr!(skills.kind.instructions),
        SkillKind::Skill => tr!(skills.kind.skill),
        SkillKind::Command => tr!(skills.kind.command),
        SkillKind::Subagent => tr!(skills.kind.subagent),
    }
}

fn row(loaded: Skills, skill: Signal<Skill>) -> impl IntoView {
    let Skill { kind, name, .. } = skill.get_untracked();
    let (icon, mark) = match kind {
        SkillKind::Instructions => (Icon::ScrollText, ""),
        SkillKind::Skill => (Icon::Zap, "/"),
        SkillKind::Command => (Icon::Command, "/"),
        SkillKind::Subagent => (Icon::Bot, ""),
    };
    let title = Signal::stored(format!("{mark}{name}"));
    let call = Call::default();
    let editing = RwSignal::new(false);
    let help = Signal::derive(move || {
        let description = skill.get().description;
        let more = if description.chars().nth(160).is_some() {
            "…"
        } else {
            ""
        };
        String::from_iter(description.chars().take(160)) + more
    });
    let on_remove =
        move || loaded.change(call, api::remove_skill(kind, skill.get_untracked().name));
    view! {
        <ListRow icon title help>
            <Badge text=kind_name(kind) />
            <IconButton icon=Icon::Pencil label=tr!(common.edit) on_press=move || editing.set(true) />
            <RemoveButton name=title text=tr!(skills.remove_help) call on_remove />
            <Dialog open=editing title>{form(loaded, Some(skill.get_untracked()))}</Dialog>
        </ListRow>
    }
}

fn form(loaded: Skills, saved: Option<Skill>) -> impl IntoView {
    use SkillKind::{Command, Instructions, Subagent};

    let call = dialog_call();
    let is_new = saved.is_none();
    let replaces = StoredValue::new(saved.as_ref().map(|it| it.name.clone()));
    let kind = RwSignal::new(saved.as_ref().map_or(Instructions, |it| it.kind));
    let skill = RwSignal::new(saved.unwrap_or_default());
    let save = move || {
        let mut skill = Skill {
            kind: kind.get_untracked(),
            ..skill.get_untracked()
        };
        if skill.kind == Instructions {
            skill.description.clear();
        }
        loaded.change(call, api::save_skill(skill, replaces.get_value()));
    };
    let options = Vec::from(
        [Instructions, SkillKind::Skill, Command, Subagent].map(|kind| (kind, kind_name(kind))),
    );
    let meaning = move || match kind.get() {
        Instructions => tr!(skills.meaning.instructions),
        SkillKind::Skill => tr!(skills.meaning.skill),
        Command => tr!(skills.meaning.command),
        Subagent => tr!(skills.meaning.subagent),
    };
    view! {
        <SaveForm call on_submit=save>
            <div class="field">
                {is_new.then(|| view! { <Segments name="kind" label=tr!(skills.kind.label) options value=kind /> })}
                <p class="help">{meaning}</p>
            </div>
            <Labelled label=tr!(common.name)><TextInput value=bind(skill, |it| &mut it.name) autofocus=true /></Labelled>
            <Show when=move || kind.get() != Instructions>
                <Labelled label=tr!(problem.field.description)><TextInput value=bind(skill, |it| &mut it.description) /></Labelled>
            </Show>
            <Labelled label=tr!(skills.text)><TextArea value=bind(skill, |it| &mut it.text) rows=10 /></Labelled>
        </SaveForm>
    }
}
