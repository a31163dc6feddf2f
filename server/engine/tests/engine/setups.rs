use berth_model::{review::GitToken, *};

use crate::harness::*;

fn custom_agent(credentials: Vec<CustomCredential>) -> CustomAgent {
    CustomAgent {
        name: "Own".into(),
        program: Program::Command("own".into()),
        arguments: String::new(),
        variables: Vec::new(),
        credentials,
    }
}

#[tokio::test]
async fn pasted_hosts_are_tidied() {
    let world = World::new().await;
    let hosts = vec!["\u{feff}HTTPS://Docs.Example/a/b\r\n*.cdn.example, пример.рф;docs.example.  git.example:8443".into()];
    world
        .admin
        .save_bot_settings(
            world.bot,
            BotSettings {
                hosts,
                ..BotSettings::default()
            },
            None,
        )
        .await
        .unwrap();
    let saved = world.admin.bots().await.unwrap().remove(0).settings.hosts;
    assert_eq!(
        saved,
        [
            "docs.example",
            "*.cdn.example",
            "xn--e1afmkfd.xn--p1ai",
            "git.example:8443"
        ]
    );

    let settings = BotSettings {
        hosts: vec!["*".into()],
        ..BotSettings::default()
    };
    assert_eq!(
        world
            .admin
            .save_bot_settings(world.bot, settings, None)
            .await,
        Err(Problem::Malformed(Field::Host))
    );
}

#[tokio::test]
async fn a_base_url_works_however_much_of_it_is_given() {
    let world = World::new().await;
    for ending in ["", "/", "/v1", "/V1/", "/v1/chat/completions"] {
        let model = connected_model(&format!(" \"{}{ending}\"\n", world.model_url));
        assert_eq!(
            world.admin.test_connected_model(model).await,
            Ok(berth_model::Protocol::ChatCompletions),
            "{ending}"
        );
    }
}

#[tokio::test]
async fn a_model_has_at_most_twenty_reasoning_levels() {
    let world = World::new().await;
    for (count, problem) in [(20, None), (21, Some(Problem::Malformed(Field::Effort)))] {
        let model = ConnectedModel {
            name: format!("With {count} levels"),
            efforts: (0..count).map(|level| format!("level{level}")).collect(),
            ..connected_model(&world.model_url)
        };
        assert_eq!(
            world.admin.save_connected_model(model, None).await.err(),
            problem
        );
    }
}

#[tokio::test]
async fn a_saved_key_never_follows_an_address_and_private_ones_are_for_administrators() {
    let world = World::new().await;
    let saved = world.admin.connected_models().await.unwrap().remove(0);
    assert_eq!((&saved.api_key, saved.has_api_key), (&None, true));
    let moved = ConnectedModel {
        base_url: "https://elsewhere.example".into(),
        ..saved.clone()
    };
    assert_eq!(
        world.admin.save_connected_model(moved, None).await,
        Err(Problem::SecretNeededForNewAddress)
    );

    let member = world.user("member").await;
    assert_eq!(
        member.test_connected_model(saved).await,
        Err(Problem::AdminOnly)
    );
    assert_eq!(
        member
            .save_connected_model(connected_model(&world.model_url), None)
            .await,
        Err(Problem::PrivateAddress)
    );
}

#[tokio::test]
async fn no_secret_is_stored_in_the_clear_and_a_deleted_bot_leaves_nothing() {
    let world = World::new().await;
    let (admin, bot) = (&world.admin, world.bot);
    admin
        .save_git_token(
            bot,
            GitToken {
                host: "git@forge.example:team/app.git".into(),
                user: String::new(),
                token: "dummy-git-token".into(),
            },
        )
        .await
        .unwrap();
    assert_eq!(
        admin.git_tokens(bot).await.unwrap()[0].host,
        "https://forge.example"
    );
    let transport = McpTransport::Http {
        url: "https://mcp.example/mcp".into(),
        header: SecretHeader::Bearer,
        secret: Some("dummy-mcp-secret".into()),
        has_secret: false,
        oauth: None,
    };
    admin
        .save_mcp_server(
            bot,
            McpServer {
                id: McpServerId::random(),
                name: "docs".into(),
                enabled: false,
                transport,
            },
            None,
        )
        .await
        .unwrap();
    let credential = CustomCredential {
        variable: "KEY".into(),
        address: "api.example".into(),
        secret: "dummy-agent-key".into(),
        ..CustomCredential::default()
    };
    let custom = custom_agent(vec![credential]);
    admin
        .save_custom_agent(bot, None, custom, None)
        .await
        .unwrap();

    let shown = serde_json::to_string(&(
        admin.git_tokens(bot).await,
        admin.mcp_servers(bot).await,
        admin.agents(bot).await,
    ))
    .unwrap();
    let files = std::fs::read_dir(&world.settings.data_dir)
        .unwrap()
        .filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    for text in files
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .chain([shown])
    {
        assert!(!text.contains("dummy-") && !text.contains(PASSWORD));
    }

    world
        .settled(
            world
                .chat(Access::Ask, serde_json::json!([{"read": "missing"}]))
                .await,
        )
        .await;
    admin.delete_bot(bot, None).await.unwrap();
    for folder in ["bots", "attachments"] {
        assert!(
            !world
                .settings
                .data_dir
                .join(folder)
                .join(bot.to_string())
                .exists(),
            "{folder}"
        );
    }
}

#[tokio::test]
async fn a_model_connected_later_works_in_a_chat_that_is_already_open() {
    let world = World::new().await;
    let chat = world
        .chat(Access::Ask, serde_json::json!([{"say": "One."}]))
        .await;
    world.settled(chat).await;
    let second = ConnectedModel {
        name: "Second".into(),
        ..connected_model(&world.model_url)
    };
    world
        .admin
        .save_connected_model(second.clone(), None)
        .await
        .unwrap();
    world
        .admin
        .set_model(chat, second.id.to_string())
        .await
        .unwrap();
    world.admin.send(chat, draft("Again")).await.unwrap();
    assert_eq!(
        outline(&world.settled(chat).await.feed)[3..],
        ["user: Again", "This is the scripted model.", "Completed"]
    );
}

#[tokio::test]
async fn removing_a_custom_agent_is_audited_like_saving_it() {
    let world = World::new().await;
    let custom = CustomAgent {
        name: "Own".into(),
        program: Program::Command("true".into()),
        arguments: String::new(),
        variables: Vec::new(),
        credentials: Vec::new(),
    };
    let agent = world
        .admin
        .save_custom_agent(world.bot, None, custom, None)
        .await
        .unwrap();
    world
        .admin
        .remove_custom_agent(world.bot, agent)
        .await
        .unwrap();
    let records = world.admin.audit_log(None, None).await.unwrap();
    for action in [AuditAction::CredentialSaved, AuditAction::CredentialRemoved] {
        assert!(
            records
                .iter()
                .any(|record| record.action == action && record.subject == "Own"),
            "{action:?}"
        );
    }
}

#[tokio::test]
async fn a_name_is_taken_whatever_its_case() {
    let world = World::new().await;
    let admin = &world.admin;
    let taken = Some(Problem::NameTaken);
    assert_eq!(admin.create_bot("BOT".into()).await.err(), taken);
    let other = admin.create_bot("Other".into()).await.unwrap();
    assert_eq!(admin.rename_bot(other.id, "bot".into()).await.err(), taken);

    let project = NewProject {
        name: "Sample".into(),
        source: ProjectSource::Empty,
    };
    assert_eq!(admin.add_project(world.bot, project).await.err(), taken);

    let save_server = async |name: &str| {
        let server = McpServer {
            id: McpServerId::random(),
            name: name.into(),
            enabled: false,
            transport: McpTransport::Http {
                url: "https://mcp.example/mcp".into(),
                header: SecretHeader::Bearer,
                secret: None,
                has_secret: false,
                oauth: None,
            },
        };
        admin.save_mcp_server(world.bot, server, None).await.err()
    };
    assert_eq!(save_server("docs").await, None);
    assert_eq!(save_server("Docs").await, taken);
}

#[tokio::test]
async fn renaming_a_credential_never_loses_its_secret() {
    let world = World::new().await;
    let save = async |id: Option<&AgentId>, variables: [&str; 2], secret: &str| {
        let credential = |variable: &str| CustomCredential {
            variable: variable.into(),
            address: "api.example".into(),
            secret: secret.into(),
            saved: secret.is_empty(),
            ..CustomCredential::default()
        };
        let custom = custom_agent(variables.map(credential).into());
        (world
            .admin
            .save_custom_agent(world.bot, id.cloned(), custom, None))
        .await
    };
    let id = save(None, ["MY_KYE", "OTHER"], "dummy").await.unwrap();
    save(Some(&id), ["MY_KEY", "OTHER"], "").await.unwrap();
    let both = save(Some(&id), ["FIRST", "SECOND"], "").await;
    assert_eq!(both, Err(Problem::Empty(Field::ApiKey)));
    let agents = world.admin.agents(world.bot).await.unwrap();
    assert!(agents.iter().any(|it| it.id == id && it.is_ready()));
}
