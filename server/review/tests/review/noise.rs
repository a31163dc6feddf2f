//! Random names and texts, through the real git and back.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::review::*;
use berth_seeded::{cases, samples};
use proptest::{
    collection::{btree_set, vec},
    prelude::*,
    sample::select,
};

use crate::{
    editing::{for_editor, in_the_manner_of},
    fixture::*,
    sections::sections,
};

const TEXT: &str = "\u{feff}?(a|b c|я| |\n|\n|\r\n|\r){0,30}";

/// Made of what git's and find's output is split at or begins with.
fn name() -> impl Strategy<Value = Vec<u8>> {
    let pieces: Vec<&[u8]> = vec![
        b" ",
        b"\t",
        b"\n",
        b"\r",
        b":",
        b"#",
        b"-",
        b"?",
        b"!",
        b"*",
        b"\"",
        b"\\",
        b"1",
        b"u",
        b"R",
        b".",
        b"\xff",
        b"\xd1\x8f",
        b" => ",
        b"{",
        b"[",
    ];
    let part = vec(select(pieces), 1..4).prop_map(|pieces| pieces.concat());
    // The last letter keeps a file from having a folder's name.
    vec(part, 1..3).prop_map(|parts| [parts.join(&b"d/"[..]), b"f".into()].concat())
}

fn quoted(path: &FilePath) -> String {
    let bytes = path.as_bytes().iter().map(|byte| format!("\\x{byte:02x}"));
    format!("$'./{}'", bytes.collect::<String>())
}

#[tokio::test]
async fn any_name_is_listed_compared_rewound_and_committed() {
    for names in samples(2, btree_set(name(), 25)) {
        let paths: Vec<_> = names
            .into_iter()
            .map(|name| FilePath::new(name).unwrap())
            .collect();
        let (mut setup, mut script) = (String::from("git init -qb main\n"), String::new());
        let (mut expected, lines) = (BTreeMap::new(), |added, removed| Extent::Lines {
            added,
            removed,
        });
        for (group, place) in paths.chunks(5).zip(0..) {
            let [added, edited, deleted, from, to] = group else {
                unreachable!()
            };
            for (path, kind) in group.iter().zip(0..) {
                setup += &format!("mkdir -p {}\n", quoted(&path.parent()));
                if path != added && path != to {
                    setup += &format!("echo {place}.{kind} >{}\n", quoted(path));
                }
            }
            let [a, e, d, f, t] = [added, edited, deleted, from, to].map(quoted);
            script += &format!("printf '\\0.{place}' >{a}; seq 2 >>{e}; rm {d}; mv {f} {t}\n");
            expected.extend([
                (added, (ChangeStatus::Added, Extent::Binary)),
                (edited, (ChangeStatus::Modified, lines(2, 0))),
                (deleted, (ChangeStatus::Deleted, lines(0, 1))),
                (
                    to,
                    (ChangeStatus::Renamed { from: from.clone() }, lines(0, 0)),
                ),
            ]);
        }
        let change = |(path, (status, extent)): (&FilePath, _)| Change {
            path: path.clone(),
            status,
            extent,
        };
        let expected: Vec<_> = expected.into_iter().map(change).collect();

        let project = Project::new(&format!("{setup}git add .; git commit -qm first")).await;
        let folder = project.folder();
        let tops = paths
            .iter()
            .map(|path| path.folders().next().unwrap_or(path.clone()));
        let (turn, _) = project.turn(&script).await;
        for scope in [Scope::Turns(vec![turn.clone()]), Scope::Uncommitted] {
            assert_eq!(folder.changes(&scope).await.unwrap(), expected);
        }
        assert_eq!(folder.status().await.unwrap().uncommitted, paths);
        let listed = folder.list(&FilePath::default()).await.unwrap().entries;
        let listed: BTreeSet<_> = listed.into_iter().map(|entry| entry.path).collect();
        let gone = [2, 3].map(|kind| paths.iter().skip(kind).step_by(5));
        let gone: BTreeSet<_> = gone.into_iter().flatten().collect();
        assert_eq!(
            listed,
            tops.filter(|top| !gone.contains(top))
                .chain([path(".git")])
                .collect()
        );

        folder.commit(&paths, "Second", &identity()).await.unwrap();
        assert_eq!(folder.status().await.unwrap().uncommitted, []);
        let turns = [RewindTurn {
            snapshots: turn,
            shared: false,
        }];
        let files = folder.preview_rewind(&turns).await.unwrap();
        folder.rewind(project.chat, &turns, &files).await.unwrap();
        project
            .sh("git add -A; git diff --cached --exit-code HEAD~")
            .await;
    }
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn saving_what_was_opened_changes_no_byte(file in TEXT) {
        prop_assert_eq!(in_the_manner_of(&file, &for_editor(&file)), file);
    }

    #[test]
    fn what_was_saved_is_opened_again(file in "\u{feff}?(a|b|\n|\r\n){0,20}", typed in "(a|b|я|\n){0,20}") {
        let saved = in_the_manner_of(&file, &typed);
        prop_assert_eq!(for_editor(&saved), typed);
        prop_assert_eq!(saved.starts_with('\u{feff}'), file.starts_with('\u{feff}'));
    }

    #[test]
    fn a_diff_leads_from_the_old_text_to_the_new(old in TEXT, new in TEXT) {
        let old_lines: Vec<_> = old.split_inclusive('\n').collect();
        let (mut patched, mut copied) = (Vec::new(), 0);
        for line in sections(&old, &new).into_iter().flat_map(|section| section.lines) {
            prop_assert!(line.words.iter().all(|word| line.text.get(word.clone()).is_some()));
            let text = line.text + if line.missing_newline { "" } else { "\n" };
            if let Some(number) = line.old.map(|number| number as usize) {
                prop_assert_eq!(&text, old_lines[number - 1]);
                patched.extend(old_lines[copied..number - 1].iter().map(ToString::to_string));
                copied = number;
            }
            if let Some(number) = line.new {
                patched.push(text);
                prop_assert_eq!(patched.len(), number as usize);
            }
        }
        prop_assert_eq!(patched.concat() + &old_lines[copied..].concat(), new);
    }
}
