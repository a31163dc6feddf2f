use serde_json::{Value, json};

use crate::chat::Chat;

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "old_text": old, "new_text": new})
}

#[tokio::test]
async fn any_name_and_text_is_written_and_read_back() {
    let mut chat = Chat::new().await;
    let path = "-n ü/a 'b' \"c\" $(touch oops) `x`\n*.txt";
    let content = "$HOME \\n %s 'ы'\n";
    chat.tool("write", json!({"path": path, "content": content}))
        .await;
    assert_eq!(
        chat.tool("read", json!({"path": path})).await,
        format!("1\t{content}")
    );
    chat.tool("write", json!({"path": "nul", "content": "a\0b"}))
        .await;
    assert_eq!(
        chat.bot.sh("ls; cat nul").await,
        "-n ü\nnul\na\0b".as_bytes()
    );
    assert_eq!(chat.wire.requests().len(), 2, "only the writes ask");
}

#[tokio::test]
async fn an_edit_keeps_every_other_byte_the_mode_and_links() {
    let mut chat = Chat::new().await;
    chat.bot.sh(r"printf '\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9\nlast' >real; chmod 751 real; ln -s real link
        printf 'a\r\n' >first; ln first second").await;
    let told = chat
        .tool("edit", edit("link", "one\ntwo\n", "one\nnew\n2\n"))
        .await;
    assert_eq!(told, "Edited link at line 1.");
    chat.tool("edit", edit("link", "last", "last\nline")).await;
    chat.tool("write", json!({"path": "first", "content": "b\nc\n"}))
        .await;
    assert_eq!(
        chat.bot.sh("cat real; stat -c ' %a' real; readlink link; cat second; ls -A").await,
        b"\xef\xbb\xbfone\r\nnew\r\n2\r\ncaf\xe9\nlast\nline 751\nreal\nb\r\nc\r\nfirst\nlink\nreal\nsecond\n"
    );
}

#[tokio::test]
async fn a_miss_says_what_is_there() {
    let mut chat = Chat::new().await;
    chat.bot
        .sh(r"printf 'fn main() {\n\tlet x = 1;\n\tlet y = 1;\n}\n' >a.rs")
        .await;
    let spaced = chat.tool("edit", edit("a.rs", "    let y = 1;", "")).await;
    assert!(
        spaced.ends_with("exact spacing:\n3\t\tlet y = 1;"),
        "{spaced}"
    );
    let alike = chat.tool("edit", edit("a.rs", "fn main(args) {", "")).await;
    assert!(alike.ends_with("1\tfn main() {"), "{alike}");
    let twice = chat.tool("edit", edit("a.rs", "= 1", "= 2")).await;
    assert!(twice.contains("more than once, from lines 2, 3"), "{twice}");
    assert!(chat.wire.requests().is_empty());
    let all = json!({"file_path": "a.rs", "old_string": "= 1", "new_string": "= 2", "replace_all": "true"});
    assert_eq!(chat.tool("edit", all).await, "Edited a.rs at lines 2, 3.");
}

#[tokio::test]
async fn what_changes_during_approval_is_not_overwritten() {
    for change in ["echo theirs >>a", "ln -sf b link"] {
        let mut chat = Chat::new().await;
        chat.bot.sh("echo old | tee a >b; ln -s a link").await;
        chat.wire.ask_first();
        chat.ask("Go")
            .await
            .call("edit", edit("./x/../link", "old", "new"));
        let request = chat.wire.next_request().await;
        let call = &request["params"]["toolCall"];
        assert_eq!(call["locations"], json!([{"path": "/workspace/link"}]));
        let diff = json!({"type": "diff", "path": "/workspace/link", "oldText": "old\n", "newText": "new\n"});
        assert_eq!(call["content"], json!([diff]));
        chat.bot.sh(change).await;
        chat.wire.choose(&request, "allow_once");
        assert!(chat.model.next().await.last().contains("changed while"));
        assert_eq!(chat.bot.sh("head -qn1 a b").await, b"old\nold\n");
    }
}

#[tokio::test]
async fn long_files_and_lines_come_in_parts() {
    let mut chat = Chat::new().await;
    chat.change_model(|model| model.context_size = 40_000);
    chat.bot
        .sh("seq 100000 >long; { printf a; printf 'я%.0s' {1..12000}; echo end; } >wide")
        .await;
    let part = chat
        .tool(
            "read",
            json!({"path": "long", "offset": "50000", "limit": 2}),
        )
        .await;
    assert_eq!(
        part,
        "50000\t50000\n50001\t50001\n[The file goes on: read with offset=50002.]"
    );
    assert!(
        chat.tool("read", json!({"path": "long"}))
            .await
            .ends_with("offset=2001.]")
    );
    let start = chat.tool("read", json!({"path": "wide"})).await;
    assert!(start.ends_with("я\n[The line goes on: read with offset=1, column=20000.]"));
    let rest = chat
        .tool("read", json!({"path": "wide", "column": 20000}))
        .await;
    assert_eq!(rest, format!("1\t{}end\n", "я".repeat(2001)));
}

#[tokio::test]
async fn what_is_not_a_text_file_is_refused_at_once() {
    let mut chat = Chat::new().await;
    chat.bot
        .sh(r"mkfifo pipe; mkdir folder; printf 'a\0' >binary")
        .await;
    for (path, why) in [
        ("pipe", "It is not a regular file."),
        ("/dev/zero", "It is not a regular file."),
        ("folder", "It is a folder."),
        ("binary", "It is a binary file, or text in UTF-16."),
        ("absent", "There is no such file."),
        ("a\0b", "A NUL character cannot be used here."),
    ] {
        assert_eq!(
            chat.tool("read", json!({"path": path})).await,
            format!("Error: {why}")
        );
    }
    let written = chat
        .tool("write", json!({"path": "pipe", "content": "x"}))
        .await;
    assert_eq!(written, "Error: It is not a regular file.");
    let refused = chat
        .tool("write", json!({"path": "/usr/x", "content": "x"}))
        .await;
    assert!(refused.contains("Read-only file system"), "{refused}");
    assert_eq!(
        chat.tool("search", json!({"pattern": "x"})).await,
        "Nothing found."
    );
}

#[tokio::test]
async fn an_image_reaches_only_a_model_that_takes_them() {
    let mut chat = Chat::new().await;
    chat.bot.sh(r"printf '\x89PNG\r\n' >shot").await;
    chat.ask("Look")
        .await
        .call_all(&[("read", json!({"path": "shot"})), ("list", json!({}))]);
    let request = chat.model.next().await;
    let image = &request.messages()[6]["content"][1]["image_url"]["url"];
    assert_eq!(image, "data:image/png;base64,iVBORw0K");
    chat.change_model(|model| model.takes_images = false);
    request.call("list", json!({}));
    assert!(!chat.model.next().await.body.to_string().contains("base64"));
}

#[tokio::test]
async fn search_and_list_skip_ignored_files_and_run_nothing_of_the_repository() {
    let mut chat = Chat::new().await;
    chat.bot
        .sh(r"git init -q; mkdir -p src/deep out; echo out >.gitignore
        printf 'x\nlet Needle1;\n' >src/deep/a.rs; echo needle2 >src/b.ts; echo needle3 >out/c.rs
        git add src/b.ts; git config core.fsmonitor 'touch /workspace/ran'")
        .await;
    for (tool, arguments, told) in [
        (
            "search",
            json!({"pattern": r"needle\d"}),
            "src/b.ts:1:needle2\n",
        ),
        (
            "search",
            json!({"pattern": "needle", "ignore_case": true, "glob": "*.rs", "path": "src", "context": 1}),
            "src/deep/a.rs-1-x\nsrc/deep/a.rs:2:let Needle1;\n",
        ),
        (
            "search",
            json!({"pattern": "needle", "path": "out"}),
            "out/c.rs:1:needle3\n",
        ),
        (
            "search",
            json!({"pattern": "-?x", "path": "src/deep/a.rs"}),
            "1:x\n",
        ),
        (
            "list",
            json!({"glob": "src/**/*.{rs,ts}"}),
            "src/b.ts\nsrc/deep/a.rs\n",
        ),
        ("list", json!({"glob": "[!a].?s"}), "src/b.ts\n"),
        ("list", json!({}), ".git/\n.gitignore\nout/\nsrc/\n"),
    ] {
        assert_eq!(chat.tool(tool, arguments).await, told);
    }
    assert!(
        chat.tool("search", json!({"pattern": "("}))
            .await
            .starts_with("Error: grep: ")
    );
    assert!(chat.wire.requests().is_empty());
}
