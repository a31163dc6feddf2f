use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::*;
use berth_adapters::{Limits, Store};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub const PROGRAM: &str = "#!/usr/bin/env node\nconsole.log('running')\n";
/// Generous, so that a busy machine is not taken for a hanging registry.
pub const PATIENT: Limits = Limits {
    lookup: Duration::from_secs(120),
    stall: Duration::from_secs(120),
    install: Duration::from_secs(300),
};

#[derive(Clone, Copy)]
pub enum Fault {
    Broken,
    Hanging,
    /// Spreads the answer over this time.
    Slow(Duration),
}

pub struct Registry {
    pub dir: TempDir,
    url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    bodies: Mutex<HashMap<String, Vec<u8>>>,
    faults: Mutex<HashMap<String, Fault>>,
    /// Paths asked for, and `closed PATH` when a client leaves a hanging request.
    log: watch::Sender<Vec<String>>,
}

impl Registry {
    pub async fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<State>::default();
        let shared = state.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serve(client, shared.clone()));
            }
        });
        Self {
            dir: tempfile::tempdir().unwrap(),
            url,
            state,
        }
    }

    pub fn store_dir(&self) -> PathBuf {
        self.dir.path().join("store")
    }

    /// Each is like another server's, on the same folder.
    pub fn store(&self) -> Store {
        Store::new(self.store_dir())
            .with_limits(PATIENT)
            .with_npm_setting("registry", &self.url)
            .with_npm_setting("noproxy", "127.0.0.1")
            .with_npm_setting("userconfig", "/dev/null")
            .with_npm_setting("cache", self.dir.path().join("cache").to_str().unwrap())
    }

    /// Publishes 1.0.0 with a program, and with `fields` added to its manifest.
    pub fn publish(&self, name: &str, fields: Value) {
        self.publish_files(name, fields, &[("main.js", PROGRAM.as_bytes())]);
    }

    pub fn publish_files(&self, name: &str, fields: Value, files: &[(&str, &[u8])]) {
        let mut manifest =
            json!({ "name": name, "version": "1.0.0", "bin": { "agent": "main.js" } });
        manifest
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        let source = tempfile::tempdir().unwrap();
        let package = source.path().join("package");
        fs::create_dir_all(package.join("bin")).unwrap();
        fs::write(package.join("package.json"), manifest.to_string()).unwrap();
        for (file, content) in files {
            fs::write(package.join(file), content).unwrap();
        }
        let archive = Command::new("tar")
            .args(["-czf", "-", "package"])
            .current_dir(&source)
            .output()
            .unwrap()
            .stdout;
        manifest["dist"] = json!({
            "tarball": format!("{}/{name}.tgz", self.url),
            "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&archive))),
        });
        let listing = json!({
            "name": name, "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": manifest },
            "readme": "Long enough to arrive in pieces. ".repeat(4000),
        });
        let mut bodies = self.state.bodies.lock().unwrap();
        bodies.insert(format!("/{name}"), listing.to_string().into());
        bodies.insert(format!("/{name}.tgz"), archive);
    }

    pub fn set_fault(&self, path: &str, fault: Fault) {
        self.state.faults.lock().unwrap().insert(path.into(), fault);
    }

    pub fn mend(&self) {
        self.state.faults.lock().unwrap().clear();
    }

    pub fn count(&self, entry: &str) -> usize {
        self.state
            .log
            .borrow()
            .iter()
            .filter(|logged| *logged == entry)
            .count()
    }

    pub async fn until(&self, entry: &str) {
        let mut log = self.state.log.subscribe();
        let logged = log.wait_for(|log| log.iter().any(|logged| logged == entry));
        tokio::time::timeout(PATIENT.stall, logged)
            .await
            .unwrap()
            .unwrap();
    }

    pub fn leftovers(&self) -> usize {
        fs::read_dir(self.store_dir().join(".work"))
            .unwrap()
            .count()
    }
}

async fn serve(client: TcpStream, state: Arc<State>) -> std::io::Result<()> {
    let mut client = BufReader::new(client);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
    let path = head
        .split(' ')
        .nth(1)
        .unwrap_or_default()
        .replace("%2f", "/");
    state.log.send_modify(|log| log.push(path.clone()));
    let fault = state.faults.lock().unwrap().get(&path).copied();
    let body = state.bodies.lock().unwrap().get(&path).cloned();
    let (status, body) = match (fault, body) {
        (Some(Fault::Hanging), _) => {
            let _ = client.read_u8().await;
            state
                .log
                .send_modify(|log| log.push(format!("closed {path}")));
            return Ok(());
        }
        (Some(Fault::Broken), _) => (500, b"{}".to_vec()),
        (_, None) => (404, b"{}".to_vec()),
        (_, Some(body)) => (200, body),
    };
    let head = format!(
        "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    client.write_all(head.as_bytes()).await?;
    for piece in body.chunks(body.len().div_ceil(50)) {
        client.write_all(piece).await?;
        if let Some(Fault::Slow(time)) = fault {
            tokio::time::sleep(time / 50).await;
        }
    }
    Ok(())
}
