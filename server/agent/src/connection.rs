//! The ACP connection: one session, and one task that takes its requests in order.

use std::{io, sync::Arc};

use agent_client_protocol::{
    self as sdk, Error, Lines, UntypedMessage,
    v1::{ConnectionTo, Responder, schema::PromptRequest},
};
use berth_model::{Stop, StopReason};
use futures::{SinkExt, TryStreamExt, future::OptionFuture};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::mpsc,
    task::JoinHandle,
};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use uuid::Uuid;

use crate::{
    Config,
    client::Client,
    conversation::Conversation,
    inbox::Item,
    journal::Journal,
    prompt,
    session::{Session, Tasks, locked, models},
    text, turn,
};

/// Room for a message with the most images that Berth lets one have.
const FRAME_BYTES: usize = 192 << 20;
/// A buffer's first capacity. It is small, since every chat has two buffers.
const BUFFER_BYTES: usize = 1024;
const TITLE_CHARS: usize = 60;

enum Incoming {
    Request(UntypedMessage, Box<Responder>),
    Cancel,
}

struct Connection {
    client: ConnectionTo<sdk::Client>,
    life: Tasks,
    /// Held here until a session is opened and takes it.
    config: Option<Config>,
    session: Option<Arc<Session>>,
    turn: Option<JoinHandle<Option<Result<(), Stop>>>>,
    /// Prompts that the running turn answers. It has none if background work started it.
    prompts: Vec<Responder>,
    needs_title: bool,
}

/// Speaks ACP v1 until `input` ends. By then, or when dropped, all its tasks and containers end.
pub async fn serve(
    config: Config,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> anyhow::Result<()> {
    let life = Tasks::default();
    let _ends_on_drop = life.token.clone().drop_guard();
    let output = FramedWrite::with_capacity(output, LinesCodec::new(), BUFFER_BYTES);
    let lines = LinesCodec::new_with_max_length(FRAME_BYTES);
    let transport = Lines::new(
        SinkExt::<String>::sink_map_err(output, io::Error::other),
        FramedRead::with_capacity(input, lines, BUFFER_BYTES).map_err(io::Error::other),
    );
    let (requests, incoming) = mpsc::unbounded_channel();
    let cancels = requests.clone();
    let mut running = None;
    let served = sdk::Agent
        .v1()
        .on_receive_request(
            async move |request: UntypedMessage, responder, _| {
                let _ = requests.send(Incoming::Request(request, Box::new(responder)));
                Ok(())
            },
            sdk::on_receive_request!(),
        )
        .on_receive_notification(
            async move |_: sdk::v1::schema::CancelNotification, _| {
                let _ = cancels.send(Incoming::Cancel);
                Ok(())
            },
            sdk::on_receive_notification!(),
        )
        .connect_with(transport, async |client| {
            let connection = Connection {
                client: client.clone(),
                life: life.clone(),
                config: Some(config),
                session: None,
                turn: None,
                prompts: Vec::new(),
                needs_title: false,
            };
            running = Some(life.spawn(connection.run(incoming)));
            client.incoming_closed().await;
            Ok(())
        })
        .await;
    // The handlers are gone and their channel is closed, so the task ends its containers.
    if let Some(running) = running {
        running.await?;
    }
    life.end().await;
    Ok(served?)
}

impl Connection {
    async fn run(mut self, mut incoming: mpsc::UnboundedReceiver<Incoming>) {
        loop {
            let idle = self.session.clone().filter(|_| self.turn.is_none());
            let filled = idle.as_ref().map(|session| session.inbox.filled());
            tokio::select! {
                biased;
                incoming = incoming.recv() => match incoming {
                    Some(Incoming::Request(request, responder)) => self.handle(request, *responder).await,
                    Some(Incoming::Cancel) => self.cancel().await,
                    None => break,
                },
                Some(ended) = OptionFuture::from(self.turn.as_mut()) => {
                    let ended = ended.ok().flatten();
                    self.turn_ended(ended.unwrap_or(Err(StopReason::Crashed.into()))).await;
                }
                Some(()) = OptionFuture::from(filled) => self.turn = idle.clone().map(turn::start),
            }
        }
        if let Some(session) = &self.session {
            session.end().await;
        }
    }

    async fn handle(&mut self, request: UntypedMessage, responder: Responder) {
        let UntypedMessage { method, params } = request;
        let result = match method.as_str() {
            "initialize" => Ok(capabilities()),
            "session/new" => self.open(None).await,
            "session/resume" => match params["sessionId"].as_str() {
                Some(id) => self.open(Some(id)).await,
                None => Err(Error::invalid_params()),
            },
            "session/set_config_option" => self.set_option(&params).await,
            "session/prompt" => match self.post(params) {
                Ok(()) => return self.prompts.push(responder),
                Err(error) => Err(error),
            },
            "_session/steering" if self.prompts.is_empty() => {
                Ok(json!({"outcome": "promptRequired"}))
            }
            "_session/steering" => self.post(params).map(|()| json!({"outcome": "injected"})),
            _ => Err(Error::method_not_found()),
        };
        let opened = result.is_ok() && matches!(&*method, "session/new" | "session/resume");
        let _ = responder.respond_with_result(result);
        if let Some(session) = self.session.as_ref().filter(|_| opened) {
            let commands = json!({"availableCommands": [{
                "name": "compact",
                "description": "Replace the conversation so far with a summary",
                "input": {"hint": "what to keep"},
            }]});
            session.client.update("available_commands_update", commands);
        }
    }

    async fn open(&mut self, resumed: Option<&str>) -> Result<Value, Error> {
        let taken = || Error::invalid_request().data("This agent has a session already.");
        let host = self.config.as_ref().ok_or_else(taken)?.host.clone();
        let models = models(&*host).await.map_err(failure)?;
        let (journal, writer) = Journal::new(host.clone());
        let conversation = match resumed {
            Some(_) => {
                let messages = Journal::load(&*host).await;
                Conversation::resume(journal, messages.map_err(unreadable)?)
            }
            None => Conversation::new(journal),
        };
        let config = self.config.take().ok_or_else(taken)?;
        self.life.spawn(writer);
        self.needs_title = resumed.is_none() && !config.group;
        let client = Client {
            connection: self.client.clone(),
            session: resumed.map_or_else(|| Uuid::new_v4().to_string(), Into::into),
        };
        let session = Session::new(config, client, conversation, self.life.clone());
        let mut response = locked(&session.options).announce(&models);
        if resumed.is_none() {
            response["sessionId"] = session.client.session.as_str().into();
        }
        self.session = Some(Arc::new(session));
        Ok(response)
    }

    fn session(&self, params: &Value) -> Result<Arc<Session>, Error> {
        let session = self.session.clone();
        session
            .filter(|session| params["sessionId"] == session.client.session)
            .ok_or_else(|| Error::invalid_params().data("There is no such session."))
    }

    async fn set_option(&mut self, params: &Value) -> Result<Value, Error> {
        let session = self.session(params)?;
        let (option, value) = (params["configId"].as_str())
            .zip(params["value"].as_str())
            .ok_or_else(Error::invalid_params)?;
        let models = models(&*session.config.host).await.map_err(failure)?;
        let mut options = locked(&session.options);
        options.set(option, value, &models).map_err(failure)?;
        Ok(options.announce(&models))
    }

    /// What is posted during a turn reaches that turn's next model request.
    fn post(&mut self, params: Value) -> Result<(), Error> {
        let session = self.session(&params)?;
        let request: PromptRequest = serde_json::from_value(params)
            .map_err(|error| Error::invalid_params().data(error.to_string()))?;
        let item = prompt::read(request.prompt)?;
        if let Item::Message(input) = &item
            && !input.text.trim().is_empty()
            && std::mem::take(&mut self.needs_title)
        {
            let title = json!({"title": text::first_line(&input.text, TITLE_CHARS)});
            session.client.update("session_info_update", title);
        }
        locked(&session.counters).unprompted = None;
        session.inbox.post(item);
        Ok(())
    }

    async fn cancel(&mut self) {
        if let Some(session) = &self.session {
            session.cancel().await;
            self.turn_ended(Err(StopReason::ByUser.into())).await;
        }
    }

    async fn turn_ended(&mut self, mut ended: Result<(), Stop>) {
        self.turn = None;
        let Some(session) = &self.session else { return };
        match &ended {
            // Something arrived in the turn's last moment, so it goes on.
            Ok(()) if !session.inbox.is_empty() => return,
            Ok(()) => {}
            Err(stop) => ended = session.settle(stop.reason).await.and(ended),
        }
        locked(&session.counters).unprompted.get_or_insert(0);
        if let Err(stop) = &ended
            && stop.reason.is_warning()
            && self.prompts.is_empty()
        {
            let warning = format!("Work after a background task ended early. {}", stop.detail);
            session.client.warn(warning.trim_end());
        }
        for prompt in self.prompts.drain(..) {
            let _ = prompt.respond_with_result(response(ended.clone()));
        }
    }
}

fn capabilities() -> Value {
    json!({
        "protocolVersion": 1,
        "agentInfo": {"name": "berth", "title": "Berth", "version": env!("CARGO_PKG_VERSION")},
        "agentCapabilities": {
            "promptCapabilities": {"image": true, "embeddedContext": true},
            "sessionCapabilities": {"resume": {}},
        },
        "authMethods": [],
        "_meta": {"steering": {"supported": true}},
    })
}

fn response(ended: Result<(), Stop>) -> Result<Value, Error> {
    let reason = match ended {
        Ok(()) => "end_turn",
        Err(stop) => match stop.reason {
            StopReason::ByUser | StopReason::Denied => "cancelled",
            StopReason::OutputLimit => "max_tokens",
            StopReason::Refusal => "refusal",
            _ => return Err(failure(stop)),
        },
    };
    Ok(json!({"stopReason": reason}))
}

/// Records that cannot be read are a lost session, which the client can replace. A database that
/// fails now may work later.
fn unreadable(error: anyhow::Error) -> Error {
    tracing::error!("could not load the built-in agent's history: {error:#}");
    if error.is::<serde_json::Error>() {
        return Error::new(-32002, "Session not found");
    }
    failure(StopReason::Storage.into())
}

fn failure(stop: Stop) -> Error {
    let mut error = Error::internal_error().data(json!({"berth": {"stop": stop}}));
    if !stop.detail.is_empty() {
        error.message = stop.detail;
    }
    error
}
