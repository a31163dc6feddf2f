use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use tokio::net::UnixStream;

/// Connects to the socket in a launch's gateway folder.
pub(crate) async fn connect(folder: &Path) -> io::Result<UnixStream> {
    if !cfg!(target_os = "linux") {
        return UnixStream::connect(folder.join("proxy.sock")).await;
    }
    // A socket's path may be only 107 bytes long; this way the folder's does not count.
    let folder = File::open(folder)?;
    UnixStream::connect(format!("/proc/self/fd/{}/proxy.sock", folder.as_raw_fd())).await
}
