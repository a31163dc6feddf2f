//! Random names, through the real git and back.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::review::*;
use berth_seeded::samples;
use proptest::{
    collection::{btree_set, vec},
    prelude::*,
    sample::select,
};

use crate::fixture::*;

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
        for (group, number) in paths.chunks(5).zip(0..) {
            let [added, edited, deleted, from, to] = group else {
                unreachable!()
            };
            for (path, kind) in group.iter().zip(0..) {
                setup += &format!("mkdir -p {}\n", quoted(&path.parent()));
                if path != added && path != to {
                    setup += &format!("echo {number}.{kind} >{}\n", quoted(path));
                }
            }
            let [a, e, d, f, t] = [added, edited, deleted, from, to].map(quoted);
            script += &format!("printf '\\0.{number}' >{a}; seq 2 >>{e}; rm {d}; mv {f} {t}\n");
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
            version: None,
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
            let mut changes = folder.changes(&scope).await.unwrap();
            changes.iter_mut().for_each(|it| it.version = None);
            assert_eq!(changes, expected);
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

        folder
            .commit_whole(&paths, "Second", &identity())
            .await
            .unwrap();
        assert_eq!(folder.status().await.unwrap().uncommitted, []);
        let turns = [Span {
            snapshots: turn,
            doubt: None,
        }];
        let files = folder.preview_rewind(&turns).await.unwrap();
        folder.rewind(project.chat, &turns, &files).await.unwrap();
        project
            .sh("git add -A; git diff --cached --exit-code HEAD~")
            .await;
    }
}
