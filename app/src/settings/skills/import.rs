//! Brings skills from a folder on this device, or from a git repository.

use std::collections::BTreeMap;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use berth_model::{Problem, Skill, SkillFile, limits, skills::part_of};
use js_sys::{Reflect, Uint8Array};
use leptos::{html, prelude::*};
use web_sys::File;

use super::Skills;
use crate::{
    api::{self, ApiError},
    transfer::files_in,
    ui::{
        Button, Call, Form, Icon, Note, Progress, Section, SettingRow, Submit, TextInput, Tone,
        maybe, use_current_bot,
    },
    wording::{ProblemNote, tr},
};

pub fn section(loaded: Skills) -> AnyView {
    let call = Call::default();
    let taken = RwSignal::new(Vec::<Skill>::new());
    let input = NodeRef::<html::Input>::new();
    let chosen = move |_| {
        let Some(input) = input.get() else { return };
        let files = Vec::from_iter(input.files().iter().flat_map(files_in));
        input.set_value("");
        loaded.change(call, async move {
            taken.try_set(api::upload_skills(read_wanted(files).await?).await?);
            Ok(())
        });
    };
    let url = RwSignal::new(String::new());
    let current = use_current_bot();
    let clone = move || {
        let address = url.get_untracked();
        let current = current.get_untracked();
        loaded.change(call, async move {
            // The clone needs a workspace, and may need its git token.
            let managed = api::bots().await?.into_iter().filter(|bot| bot.managed);
            let bot = managed
                .min_by_key(|bot| Some(bot.id) != current)
                .ok_or(Problem::NeedsBot)?;
            taken.try_set(api::import_skills(bot.id, address).await?);
            url.try_set(String::new());
            Ok(())
        });
    };
    let names = move || Vec::from_iter(taken.get().into_iter().map(|it| it.name)).join(", ");
    let outcome = move || {
        call.succeeded.get().then(|| view! { <Note tone=Tone::Success><p role="status">{tr!(skills.taken, names = names())}</p></Note> })
    };
    view! {
        <Section title=tr!(skills.import) help=tr!(skills.import_help)>
            <div class="card">
                <SettingRow label=tr!(skills.folder) help=tr!(skills.folder_help)>
                    <Button icon=Icon::Upload label=tr!(skills.choose) disabled=call.pending on_press=move || _ = input.get().map(|it| it.click()) />
                    <input type="file" hidden node_ref=input prop:webkitdirectory=true on:change=chosen />
                </SettingRow>
                <Form call on_submit=clone class="skills-url">
                    <SettingRow label=tr!(bot.projects.git) help=tr!(skills.git_help)>
                        <TextInput value=url label=tr!(problem.field.git_url) placeholder="https://example.com/me/skills.git" />
                        <Submit call label=tr!(skills.fetch) />
                    </SettingRow>
                </Form>
            </div>
            <Progress call text=tr!(skills.importing) />
            <ProblemNote problem=call.problem />
            {maybe(outcome)}
        </Section>
    }
    .into_any()
}

/// Only these leave the device: an agent's home also holds its login and its chats.
async fn read_wanted(files: Vec<File>) -> Result<Vec<SkillFile>, ApiError> {
    let path = |file: &File| {
        Reflect::get(file, &"webkitRelativePath".into())
            .ok()?
            .as_string()
    };
    let files = BTreeMap::from_iter(
        files
            .into_iter()
            .filter_map(|file| Some((path(&file)?, file))),
    );
    let wanted = files
        .iter()
        .filter(|(path, _)| part_of(path, |it| files.contains_key(it)).is_some());
    let wanted = Vec::from_iter(wanted);
    let bytes: f64 = wanted.iter().map(|(_, file)| file.size()).sum();
    if bytes > limits::SKILLS_BYTES as f64 || wanted.len() > limits::SKILLS_FILES {
        return Err(Problem::SkillsTooLarge.into());
    }
    let mut read = Vec::new();
    for (path, file) in wanted {
        let content = file.array_buffer().await;
        let content = content.map_err(|_| Problem::SkillsUnreadable {
            detail: path.clone(),
        })?;
        let base64 = BASE64_STANDARD.encode(Uint8Array::new(&content).to_vec());
        read.push(SkillFile {
            path: path.clone(),
            base64,
        });
    }
    Ok(read)
}
