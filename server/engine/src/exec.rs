//! One command in a workspace, with its stdio, for `berth exec`.

use std::pin::pin;

use berth_model::{BotId, Field, Problem};
use berth_workspace::{Container, Launch};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream::BoxStream};
use tokio::{io::AsyncWriteExt, sync::mpsc};
use tokio_util::io::ReaderStream;

use crate::{Caller, Result, failure::internal};

pub enum ExecOutput {
    Stdout(Bytes),
    Stderr(Bytes),
    /// Always the last. `None` if it was killed.
    Exit(Option<i32>),
}

impl Caller {
    /// The end of `input` closes its stdin. Dropping the output kills it.
    pub async fn exec(
        &self,
        bot: BotId,
        command: Vec<String>,
        input: impl Stream<Item = Bytes> + Send + 'static,
    ) -> Result<BoxStream<'static, ExecOutput>> {
        self.manage(bot).await?;
        if command.is_empty() {
            return Err(Problem::Empty(Field::Command));
        }
        let mut launch = Launch {
            command,
            terminal: None,
            ..self.engine.terminal_launch(bot).await?
        };
        let door = self.engine.open_terminal_door(bot, &mut launch).await?;
        let Container {
            mut stdin,
            stdout,
            stderr,
            process,
        } = self
            .engine
            .start_container(launch)
            .await
            .map_err(internal)?;

        let ((output, mut outputs), caller) = (mpsc::channel(8), self.clone());
        self.engine.spawn(async move {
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
                let code = process.exited().await.code;
                let _ = caller.engine.check_own_configurations(bot).await;
                let _ = output.send(ExecOutput::Exit(code)).await;
            };
            tokio::select! {
                () = feed => {}
                () = relay => {}
                () = output.closed() => {}
                () = caller.until_barred(bot) => {}
            }
            drop(door);
        });
        Ok(futures::stream::poll_fn(move |context| outputs.poll_recv(context)).boxed())
    }
}
