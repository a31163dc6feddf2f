use std::{path::PathBuf, process::Stdio};

use axum::{
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, Method, Response, Uri},
};
use berth_model::review::{ReviewProblem::*, *};
use berth_review::Folder;
use berth_workspace::Launch;
use tokio::{io::AsyncWriteExt, net::UnixListener, process::Command};

use crate::fixture::*;

/// Stands where the gateway does, and hands each request to `git http-backend`.
async fn forge(
    State(root): State<PathBuf>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response<Body> {
    if uri.path().starts_with("/private") {
        return Response::builder()
            .status(401)
            .header("www-authenticate", "Basic")
            .body(Body::empty())
            .unwrap();
    }
    let header = |name: &str| {
        headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    };
    let mut backend = Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "test"),
            ("REQUEST_METHOD", method.as_str()),
            ("PATH_INFO", uri.path()),
            ("QUERY_STRING", uri.query().unwrap_or_default()),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ("GIT_PROTOCOL", header("git-protocol")),
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    backend
        .stdin
        .take()
        .unwrap()
        .write_all(&body)
        .await
        .unwrap();
    let output = backend.wait_with_output().await.unwrap().stdout;
    let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
    let mut response = Response::builder();
    for line in str::from_utf8(&output[..end]).unwrap().lines() {
        response = match line.split_once(": ").unwrap() {
            ("Status", status) => response.status(&status[..3]),
            (name, value) => response.header(name, value),
        };
    }
    response.body(output[end + 4..].to_vec().into()).unwrap()
}

async fn connected() -> (Project, Launch) {
    let project = Project::new(&format!(
        "{REPOSITORY}; git remote add origin http://127.0.0.1/r.git"
    ))
    .await;
    let root = project.dir.path().join("forge");
    let created = Command::new("git")
        .args(["init", "-q", "--bare", "-b", "main"])
        .arg(root.join("r.git"))
        .status();
    assert!(created.await.unwrap().success());
    let gateway = project.dir.path().join("gateway");
    std::fs::create_dir(&gateway).unwrap();
    let listener = UnixListener::bind(gateway.join("proxy.sock")).unwrap();
    tokio::spawn(
        axum::serve(
            listener,
            axum::Router::new().fallback(forge).with_state(root),
        )
        .into_future(),
    );
    let launch = Launch {
        gateway: Some(gateway),
        ..project.launch()
    };
    (project, launch)
}

async fn push_from_elsewhere(project: &Project, launch: &Launch, edit: &str) {
    let script = format!(
        "export no_proxy= NO_PROXY= GIT_CONFIG_GLOBAL=/dev/null; cd /tmp; git clone -q http://127.0.0.1/r.git; cd r; {edit}; git add .; git commit -qm theirs; git push -q"
    );
    project.sh_in(launch.clone(), &script).await;
}

#[tokio::test]
async fn push_and_pull_run_nothing_of_the_repository() {
    let (project, launch) = connected().await;
    let folder = Folder::new(&project.backend, launch.clone());
    project
        .sh(&format!(
            "{TRAPS}git config url.ext::trap.insteadOf http://"
        ))
        .await;
    assert_eq!(folder.pull(&identity()).await, Err(NoUpstream));
    folder.push().await.unwrap();
    assert_eq!(folder.pull(&identity()).await, Ok(Pulled::UpToDate));
    push_from_elsewhere(&project, &launch, "echo c >c").await;
    assert_eq!(folder.pull(&identity()).await, Ok(Pulled::FastForwarded));
    push_from_elsewhere(
        &project,
        &launch,
        "echo 'd filter=x' >.gitattributes; echo d >d",
    )
    .await;
    assert_eq!(folder.pull(&identity()).await, Err(NeedsFilter));
    project
        .sh("git config remote.origin.url http://127.0.0.1/private.git")
        .await;
    assert_eq!(folder.push().await, Err(Authentication));
    project.assert_nothing_ran().await;
}

#[tokio::test]
async fn diverged_branches_merge_whole_or_not_at_all() {
    let (project, launch) = connected().await;
    let folder = Folder::new(&project.backend, launch.clone());
    let upstream = |ahead, behind| {
        Some(Upstream {
            name: "origin/main".into(),
            ahead,
            behind,
        })
    };
    folder.push().await.unwrap();
    push_from_elsewhere(&project, &launch, "echo 21 >>a").await;
    project
        .sh("echo ours >b; git commit -qam ours; echo dirty >a")
        .await;
    assert_eq!(folder.push().await, Err(NotFastForward));
    assert!(matches!(
        folder.pull(&identity()).await,
        Err(LocalChangesInTheWay { .. })
    ));
    assert_eq!(folder.status().await.unwrap().upstream, upstream(1, 1));
    project.sh("git checkout -q a").await;
    assert_eq!(folder.pull(&identity()).await, Ok(Pulled::Merged));
    folder.push().await.unwrap();
    assert_eq!(folder.status().await.unwrap().upstream, upstream(0, 0));

    push_from_elsewhere(&project, &launch, "echo theirs >b").await;
    project.sh("echo again >b; git commit -qam ours").await;
    assert_eq!(
        folder.pull(&identity()).await,
        Err(Conflicts {
            paths: vec![path("b")]
        })
    );
    assert_eq!(
        project
            .sh("test ! -e .git/MERGE_HEAD; git status -s; cat b")
            .await,
        "again\n"
    );
}

#[tokio::test]
async fn a_missing_or_unusable_remote_is_named() {
    let (project, launch) = connected().await;
    let folder = Folder::new(&project.backend, launch);
    for (change, problem) in [
        (
            "git remote set-url origin http://127.0.0.1/none.git",
            RemoteNotFound,
        ),
        (
            "git remote set-url origin /workspace/other",
            UnsupportedRemote,
        ),
        ("git remote remove origin", NoRemote),
        ("git switch -qd", DetachedHead),
        ("rm -rf .git", NoRepository),
    ] {
        project.sh(change).await;
        assert_eq!(folder.push().await, Err(problem));
    }
}
