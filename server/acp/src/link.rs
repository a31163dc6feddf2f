//! The connection to one agent process.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use agent_client_protocol::v1::{self, ConnectionTo};
use agent_client_protocol::{
    self as acp, Channel, JsonRpcMessage, JsonRpcNotification, RawJsonRpcMessage, RawJsonRpcParams,
    TransportFrame, UntypedMessage,
};
use berth_model::{Stop, StopReason};
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender};
use futures::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Semaphore, SetOnce, mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::Report;
use crate::frames::{Frames, LastWords};
use crate::translator::Translator;

/// The SDK's queues are unbounded, so only this many messages are let in before one is handled.
const READ_AHEAD: usize = 4;
/// Nearly all that an agent sends. It passes the SDK's queues by where the order allows.
const UPDATE: &str = "session/update";
/// How long the other streams of an ending agent are given to say why it ends.
const GRACE: Duration = Duration::from_millis(500);

pub struct Stdio {
    pub stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub stderr: Box<dyn AsyncRead + Send + Unpin>,
}

pub struct Link {
    connection: ConnectionTo<acp::Agent>,
    shared: Arc<Shared>,
    /// For every request but a prompt.
    time_limit: Duration,
    _task: AbortOnDropHandle<()>,
}

/// Why a request has no result.
pub enum Unanswered {
    Refused(acp::Error),
    /// The agent is gone or silent.
    Lost(Stop),
}

struct Shared {
    translator: Mutex<Translator>,
    reports: mpsc::Sender<Report>,
    read_ahead: Semaphore,
    last_words: LastWords,
    ended: SetOnce<Stop>,
    closing: CancellationToken,
    reported_all: CancellationToken,
}

impl Link {
    pub async fn start(
        stdio: Stdio,
        translator: Translator,
        reports: mpsc::Sender<Report>,
        time_limit: Duration,
    ) -> Result<Self, Stop> {
        let shared = Arc::new(Shared {
            translator: Mutex::new(translator),
            reports,
            read_ahead: Semaphore::new(READ_AHEAD),
            last_words: LastWords::default(),
            ended: SetOnce::new(),
            closing: CancellationToken::new(),
            reported_all: CancellationToken::new(),
        });
        let (ready, connection) = oneshot::channel();
        let task = AbortOnDropHandle::new(tokio::spawn(run(shared.clone(), stdio, ready)));
        match connection.await {
            Ok(connection) => Ok(Self {
                connection,
                shared,
                time_limit,
                _task: task,
            }),
            Err(_) => Err(shared.ended.wait().await.clone()),
        }
    }

    pub fn translator(&self) -> MutexGuard<'_, Translator> {
        self.shared.translator()
    }

    /// From now on the connection's end is reported. Fails if it has ended already.
    pub fn establish(&self) -> Result<(), Stop> {
        let mut translator = self.translator();
        translator.established = true;
        self.shared.ended.get().cloned().map_or(Ok(()), Err)
    }

    pub fn explain(&self, stop: Stop) -> Stop {
        self.shared.last_words.explain(stop)
    }

    pub fn notify(&self, notification: impl JsonRpcNotification) {
        if let Err(error) = self.connection.send_notification(notification) {
            tracing::debug!(%error, "the agent is gone");
        }
    }

    /// Closes the agent's input. Ends once its output has ended too, and all of it is reported.
    pub async fn close(&self) {
        self.shared.closing.cancel();
        self.shared.reported_all.cancelled().await;
    }

    /// `receive` runs after all that the agent sent before its answer, and before all that follows.
    /// It does not run if the connection ends first.
    pub fn send(
        &self,
        request: impl JsonRpcMessage,
        receive: impl FnOnce(&mut Translator, Result<Value, acp::Error>) + Send + 'static,
    ) {
        let shared = self.shared.clone();
        // Untyped from here on, since answers are read leniently.
        let request = match request.to_untyped_message() {
            Ok(request) => self.connection.prepare_request(request),
            Err(error) => return receive(&mut self.translator(), Err(error)),
        };
        let sent = request.on_receiving_result(move |result| async move {
            let lost = |error| {
                acp::is_incoming_transport_closed(error) || acp::is_connection_terminated(error)
            };
            if !result.as_ref().is_err_and(lost) {
                shared
                    .translate(|translator| receive(translator, result))
                    .await;
            }
            Ok(())
        });
        if let Err(error) = sent {
            tracing::debug!(%error, "the agent is gone");
        }
    }

    pub async fn request(&self, request: impl JsonRpcMessage) -> Result<Value, Unanswered> {
        self.request_noting(request, |_, _| {}).await
    }

    /// `note` sees a successful result in its place among the agent's updates.
    pub async fn request_noting(
        &self,
        request: impl JsonRpcMessage,
        note: impl FnOnce(&mut Translator, &Value) + Send + 'static,
    ) -> Result<Value, Unanswered> {
        let (answer, answered) = oneshot::channel();
        let method = request.method().to_owned();
        self.send(request, move |translator, result| {
            if let Ok(value) = &result {
                note(translator, value);
            }
            answer.send(result).ok();
        });
        tokio::select! {
            biased;
            Ok(result) = answered => result.map_err(Unanswered::Refused),
            stop = self.shared.ended.wait() => Err(Unanswered::Lost(stop.clone())),
            () = sleep(self.time_limit) => {
                let silence = StopReason::Unresponsive.because(format!("It did not answer {method}."));
                Err(Unanswered::Lost(self.explain(silence)))
            }
        }
    }
}

impl Shared {
    fn translator(&self) -> MutexGuard<'_, Translator> {
        self.translator
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    async fn translate(&self, step: impl FnOnce(&mut Translator)) {
        let reports = {
            let mut translator = self.translator();
            step(&mut translator);
            translator.take_reports()
        };
        for report in reports {
            // With nobody listening, a request is dropped and so refused.
            self.reports.send(report).await.ok();
        }
    }

    async fn handle(&self, step: impl FnOnce(&mut Translator)) -> Result<(), acp::Error> {
        self.translate(step).await;
        self.read_ahead.add_permits(1);
        Ok(())
    }
}

async fn run(shared: Arc<Shared>, stdio: Stdio, ready: oneshot::Sender<ConnectionTo<acp::Agent>>) {
    let (ours, theirs) = Channel::duplex();
    let (mut outgoing, incoming) = ours.into_parts();
    let streams = async {
        tokio::select! {
            stop = read(&shared, stdio.stdout, &incoming) => stop,
            Some(stop) = shared.closing.run_until_cancelled(write(stdio.stdin, &mut outgoing)) => stop,
        }
    };
    let streams = streams.inspect(|_| incoming.close_channel());
    // In a task of its own, so that an update which passes it by does not poll it.
    let dispatching = AbortOnDropHandle::new(tokio::spawn(dispatch(shared.clone(), theirs, ready)));
    let mut conversation = pin!(async { tokio::join!(streams, dispatching).0 });
    let mut stderr = pin!(shared.last_words.listen(stdio.stderr));
    let stop = tokio::select! {
        stop = &mut conversation => {
            if stop.reason == StopReason::Crashed {
                timeout(GRACE, stderr).await.ok();
            }
            stop
        }
        () = &mut stderr => conversation.await,
    };
    let stop = shared.last_words.explain(stop);
    let end = |translator: &mut Translator| {
        shared.ended.set(stop.clone()).ok();
        translator.fail(stop);
    };
    shared.translate(end).await;
    shared.reported_all.cancel();
}

/// Returns once all that was read has been handled.
async fn dispatch(
    shared: Arc<Shared>,
    channel: Channel,
    ready: oneshot::Sender<ConnectionTo<acp::Agent>>,
) {
    let result = acp::Client
        .v1()
        .on_receive_request(
            async |request: UntypedMessage,
                   responder: v1::Responder,
                   _: ConnectionTo<acp::Agent>| {
                shared
                    .handle(|translator| translator.request(request, responder))
                    .await
            },
            acp::on_receive_request!(),
        )
        .on_receive_notification(
            async |message: UntypedMessage, _: ConnectionTo<acp::Agent>| {
                shared
                    .handle(|translator| translator.notification(&message.method, &message.params))
                    .await
            },
            acp::on_receive_notification!(),
        )
        .connect_with(channel, async |connection: ConnectionTo<acp::Agent>| {
            ready.send(connection.clone()).ok();
            connection.incoming_closed().await;
            Ok(())
        })
        .await;
    if let Err(error) = result {
        tracing::debug!(%error, "the connection to an agent ended");
    }
    shared.read_ahead.close();
}

async fn read(
    shared: &Shared,
    stdout: impl AsyncRead + Unpin,
    incoming: &UnboundedSender<TransportFrame>,
) -> Stop {
    let mut frames = Frames::new(stdout, &shared.last_words);
    let mut follows_an_answer = true;
    loop {
        // The SDK handles messages in order, so it is done with all once it is with the last.
        let is_caught_up = || {
            !follows_an_answer
                && !shared.read_ahead.is_closed()
                && shared.read_ahead.available_permits() == READ_AHEAD
        };
        let message = match frames.next().await {
            Ok(RawJsonRpcMessage::Notification(update))
                if &*update.method == UPDATE && is_caught_up() =>
            {
                let params = update.params.map(RawJsonRpcParams::into_value);
                let params = params.unwrap_or_default();
                shared
                    .translate(|translator| translator.notification(UPDATE, &params))
                    .await;
                continue;
            }
            Ok(message) => message,
            Err(stop) => return stop,
        };
        let Ok(permit) = shared.read_ahead.acquire().await else {
            return StopReason::Garbled.into();
        };
        // An answer reaches no handler that would give its permit back.
        follows_an_answer = matches!(message, RawJsonRpcMessage::Response(_));
        if !follows_an_answer {
            permit.forget();
        }
        if incoming
            .unbounded_send(TransportFrame::Single(message))
            .is_err()
        {
            return StopReason::Garbled.into();
        }
    }
}

async fn write(
    mut stdin: impl AsyncWrite + Unpin,
    outgoing: &mut UnboundedReceiver<TransportFrame>,
) -> Stop {
    while let Some(Ok(line)) = outgoing.next().await.map(|frame| frame.to_json()) {
        if stdin.write_all((line + "\n").as_bytes()).await.is_err() || stdin.flush().await.is_err()
        {
            break;
        }
    }
    sleep(GRACE).await;
    StopReason::Crashed.because("It stopped reading its input.")
}
