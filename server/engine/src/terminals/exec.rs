//! One command in a workspace, with its stdio, for `berth exec`.

use std::{pin::pin, sync::Arc};

use berth_model::{Field, Problem};
use berth_workspace::{Container, Launch};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream::BoxStream};
use tokio::{io::AsyncWriteExt, sync::mpsc};
use tokio_util::io::ReaderStream;

use super::Terminals;
use crate::{Result, bots::ManagedBot};

pub enum ExecOutput {
    Stdout(Bytes),
    Stderr(Bytes),
    /// Always the last. `None` if it was killed.
    Exit(Option<i32>),
}

impl Terminals {
    /// The end of `input` closes its stdin. Dropping the output kills it.
    pub async fn exec(
        self: &Arc<Self>,
        bot: &ManagedBot,
        command: Vec<String>,
        input: impl Stream<Item = Bytes> + Send + 'static,
    ) -> Result<BoxStream<'static, ExecOutput>> {
        if command.is_empty() {
            return Err(Problem::Empty(Field::Command));
        }
        let terminal = self.review.use_terminal(bot.id);
        terminal.typed();
        let launch = self.launch(bot.id).await?;
        let (container, endpoint) = self
            .start(Launch { command, ..launch }, bot.user().id)
            .await?;
        terminal.runs_in(&container.process, 0);
        let Container {
            mut stdin,
            stdout,
            stderr,
            process,
        } = container;

        let (output, mut outputs) = mpsc::channel(8);
        let terminals = self.clone();
        let bot = bot.clone();
        self.tasks.spawn(async move {
            let feed = async move {
                let mut input = pin!(input);
                while let Some(chunk) = input.next().await {
                    let _ = stdin.write_all(&chunk).await;
                }
                let _ = stdin.shutdown().await;
                drop(stdin);
                std::future::pending().await
            };
            let relay = async {
                let stdout = ReaderStream::new(stdout).map(|chunk| chunk.map(ExecOutput::Stdout));
                let stderr = ReaderStream::new(stderr).map(|chunk| chunk.map(ExecOutput::Stderr));
                let mut printed = futures::stream::select(stdout, stderr);
                while let Some(Ok(chunk)) = printed.next().await {
                    let _ = output.send(chunk).await;
                }
                let code = process.exited().await;
                let refused = endpoint.explain("");
                if code != Some(0) && !refused.is_empty() {
                    let lines = format!("{}\n", refused.trim_start());
                    let _ = output.send(ExecOutput::Stderr(lines.into())).await;
                }
                let _ = terminals.agents.check_own_configurations(bot.id).await;
                let _ = output.send(ExecOutput::Exit(code)).await;
            };
            tokio::select! {
                () = feed => {}
                () = relay => {}
                () = output.closed() => {}
                () = terminals.clone().until_barred(bot.clone()) => {}
            }
            drop((endpoint, terminal));
        });
        Ok(futures::stream::poll_fn(move |context| outputs.poll_recv(context)).boxed())
    }
}
