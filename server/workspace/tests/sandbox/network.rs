use berth_workspace::Launch;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, UnixListener};

use crate::fixture::*;

#[tokio::test]
async fn tools_reach_the_gateway_from_the_first_moment() {
    let server = Server::new().await;
    // Too long for a socket's path.
    let folder = server.path(&"gateway-".repeat(20));
    std::fs::create_dir(&folder).unwrap();
    let listener = UnixListener::bind(server.path("proxy.sock")).unwrap();
    std::fs::rename(server.path("proxy.sock"), folder.join("proxy.sock")).unwrap();
    let (sender, mut requests) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            sender
                .send(read_until(&mut client, "\r\n\r\n").await)
                .unwrap();
            let refusal = b"HTTP/1.1 403 Forbidden\r\nconnection: close\r\ncontent-length: 9\r\n\r\nunlisted\n";
            client.write_all(refusal).await.unwrap();
        }
    });

    let tools = script(
        r#"curl -s http://curl.test/
        node -e 'fetch("https://fetch.test/").catch(() => {})'
        git ls-remote https://git.test/repository 2>/dev/null || true
        npm view any --registry https://npm.test/ --fetch-retries 0 2>/dev/null || true
        curl -s http://localhost:8080/ || echo direct"#,
    );
    assert_eq!(
        server
            .output(Launch {
                gateway: Some(folder),
                ..tools
            })
            .await,
        "unlisted\ndirect\n"
    );
    let mut targets = Vec::new();
    while let Ok(request) = requests.try_recv() {
        targets.push(request.split(' ').nth(1).unwrap().to_owned());
    }
    targets.dedup();
    assert_eq!(
        targets,
        [
            "http://curl.test/",
            "fetch.test:443",
            "git.test:443",
            "npm.test:443"
        ]
    );
}

#[tokio::test]
async fn many_large_connections_pass_intact_with_their_ends() {
    let server = Server::new().await;
    let listener = UnixListener::bind(server.path("proxy.sock")).unwrap();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(async move {
                let (mut from, mut to) = client.into_split();
                tokio::io::copy(&mut from, &mut to).await.unwrap();
            });
        }
    });
    // More than are relayed at a time.
    let echoes = script(
        r#"node -e '
        const echo = async (size) => {
            const sent = require("crypto").randomBytes(size), socket = net.connect(3128, "127.0.0.1").end(sent);
            return sent.equals(Buffer.concat(await socket.toArray()));
        };
        const sizes = [3e6, 3e6, ...Array(300).fill(1000)];
        Promise.all(sizes.map(echo)).then((intact) => console.log(intact.filter(Boolean).length))'"#,
    );
    let launch = Launch {
        gateway: Some(server.path("")),
        ..echoes
    };
    assert_eq!(server.output(launch).await, "302\n");
}

#[tokio::test]
async fn without_a_gateway_there_is_no_network() {
    let on_host = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let attempt = format!(
        "curl -sm 5 http://{}/ || echo $?; grep -c : /proc/net/tcp || true",
        on_host.local_addr().unwrap()
    );
    // 7 is curl's code for a refused connection.
    assert_eq!(Server::new().await.output(script(&attempt)).await, "7\n0\n");
}
