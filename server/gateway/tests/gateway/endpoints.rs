use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use berth_gateway::{Admission, CONNECTION_LIMIT, Credential, Gateway, Policy, Route};
use secrecy::SecretString;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use crate::harness::*;

/// Hands every question to the test.
struct Asking<T>(mpsc::UnboundedSender<oneshot::Sender<T>>);

impl<T> Asking<T> {
    fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<oneshot::Sender<T>>) {
        let (sender, questions) = mpsc::unbounded_channel();
        (Arc::new(Self(sender)), questions)
    }

    async fn ask(&self) -> T {
        let (question, answer) = oneshot::channel();
        assert!(self.0.send(question).is_ok());
        answer.await.unwrap()
    }
}

#[async_trait]
impl Policy for Asking<Admission> {
    async fn admit(&self, _: &str, _: u16) -> Admission {
        self.ask().await
    }
}

#[async_trait]
impl Credential for Asking<Option<SecretString>> {
    async fn secret(&self) -> Option<SecretString> {
        Some(SECRET.into())
    }

    async fn renew(&self, _: &SecretString) -> Option<SecretString> {
        self.ask().await
    }
}

#[tokio::test]
async fn a_question_is_withdrawn_when_the_client_leaves() {
    let (policy, mut questions) = Asking::<Admission>::new();
    let endpoint = Gateway::new().unwrap().open(vec![], policy).unwrap();
    let body = "a".repeat(100_000);
    for request in [
        "CONNECT docs.invalid:443 HTTP/1.1\r\n\r\n",
        &format!("POST http://docs.invalid/ HTTP/1.1\r\ncontent-length: 200000\r\n\r\n{body}"),
    ] {
        let client = send(&endpoint, request).await;
        let mut question = questions.recv().await.unwrap();
        drop(client);
        question.closed().await;
        assert!(question.send(Admission::Refused).is_err());
    }
}

#[tokio::test]
async fn a_request_that_waited_for_a_person_goes_on_whole() {
    let upstream = Upstream::ok().await;
    let (policy, mut questions) = Asking::<Admission>::new();
    let endpoint = Gateway::new().unwrap().open(vec![], policy).unwrap();
    let head = format!(
        "POST http://{}/ HTTP/1.1\r\ncontent-length: 4\r\n\r\n",
        upstream.address
    );

    let mut client = send(&endpoint, &head).await;
    let question = questions.recv().await.unwrap();
    client.write_all(b"late").await.unwrap();
    question.send(Admission::Private).unwrap();

    read_until(&mut client, "\r\n\r\nok").await;
    assert_eq!(upstream.seen()[0].body(), "late");
}

#[tokio::test]
async fn closing_the_endpoint_does_not_cut_a_renewal_short() {
    let upstream = Upstream::answering(|_| http::StatusCode::UNAUTHORIZED).await;
    let (credential, mut renewals) = Asking::<Option<SecretString>>::new();
    let route = Route {
        credential,
        ..upstream.route(&Key::new())
    };
    let endpoint = Gateway::new()
        .unwrap()
        .open(vec![route], refusing())
        .unwrap();
    let mut client = send(
        &endpoint,
        &format!("GET /model/a HTTP/1.1\r\n{BEARER}\r\n\r\n"),
    )
    .await;
    let renewal = renewals.recv().await.unwrap();

    drop(endpoint);
    assert_eq!(client.read(&mut [0]).await.unwrap(), 0);
    assert!(!renewal.is_closed());
}

#[tokio::test]
async fn closing_the_endpoint_ends_its_tunnels_and_removes_its_folder() {
    let remote = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let workspace = Workspace::new(vec![], Admission::Private).await;
    let request = format!(
        "CONNECT {} HTTP/1.1\r\n\r\nearly",
        remote.local_addr().unwrap()
    );
    let mut client = send(&workspace.endpoint, &request).await;
    assert!(
        read_until(&mut client, "\r\n\r\n")
            .await
            .starts_with("HTTP/1.1 200")
    );
    let (mut remote, _) = remote.accept().await.unwrap();
    let mut early = [0; 5];
    remote.read_exact(&mut early).await.unwrap();
    assert_eq!(&early, b"early");

    let folder = workspace.endpoint.folder().to_owned();
    drop(workspace.endpoint);
    assert_eq!(client.read(&mut [0]).await.unwrap(), 0);
    assert_eq!(remote.read(&mut [0]).await.unwrap(), 0);
    assert!(!folder.exists());
}

#[tokio::test]
async fn a_full_endpoint_turns_clients_away_and_leaves_other_endpoints_alone() {
    let gateway = Gateway::new().unwrap();
    let [full, other] = [(); 2].map(|()| gateway.open(vec![], refusing()).unwrap());
    let request = "GET / HTTP/1.1\r\n\r\n";
    let mut held = Vec::new();
    for _ in 0..CONNECTION_LIMIT {
        let mut client = send(&full, request).await;
        assert_eq!(read_until(&mut client, "4 ").await, "HTTP/1.1 404 ");
        held.push(client);
    }

    assert!(
        read_until(&mut send(&full, "").await, "\r\n")
            .await
            .contains("503")
    );
    assert!(
        read_until(&mut send(&other, request).await, "\r\n")
            .await
            .contains("404")
    );
}

#[tokio::test]
async fn only_the_parent_folder_keeps_other_users_out() {
    let endpoint = Gateway::new().unwrap().open(vec![], refusing()).unwrap();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;

    let paths = [
        endpoint.folder().parent().unwrap(),
        endpoint.folder(),
        &socket(&endpoint),
    ];
    assert_eq!(paths.map(mode), [0o700, 0o755, 0o666]);
}

#[tokio::test]
async fn a_start_removes_what_a_killed_server_left() {
    let live = Gateway::new().unwrap().open(vec![], refusing()).unwrap();
    let parent = live.folder().parent().unwrap();
    // A copy is what a killed server leaves: the same files, and no lock.
    let leftover = parent.with_extension("killed");
    let staged = tempfile::tempdir_in(parent.parent().unwrap()).unwrap();
    let copy = staged.path().join("copy");
    let copied = std::process::Command::new("cp")
        .arg("-a")
        .args([parent, &copy])
        .status();
    assert!(copied.unwrap().success());
    std::fs::rename(copy, &leftover).unwrap();

    Gateway::new().unwrap();
    // Another test's gateway may have begun the removal first.
    let removal = async {
        while leftover.exists() {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), removal)
        .await
        .unwrap();
    assert!(socket(&live).exists());
}
