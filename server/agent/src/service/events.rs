//! Server-sent events. The crates for them fail a whole answer on an unknown field or a bad byte,
//! or read a long line again with each piece of it.

use std::io;

use bytes::BytesMut;
use tokio_util::codec::Decoder;

const STREAM_BYTES: usize = 64 << 20;
const LINE_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Event {
    pub name: String,
    pub data: String,
}

#[derive(Default)]
pub struct Events {
    open: Event,
    /// How much of the buffer holds no line end.
    searched: usize,
    taken: usize,
    after_return: bool,
}

impl Events {
    fn take_line(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        match line.trim_start_matches('\u{feff}').split_once(':') {
            Some(("event", name)) => self.open.name = name.trim().to_owned(),
            Some(("data", data)) => self.open.data.extend([data, "\n"]),
            _ => {}
        }
    }
}

impl Decoder for Events {
    type Item = Event;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Event>> {
        loop {
            let found = memchr::memchr2(b'\n', b'\r', &buffer[self.searched..]);
            let length = found.map_or(buffer.len(), |at| self.searched + at);
            if length > LINE_BYTES || self.taken > STREAM_BYTES {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            if found.is_none() {
                self.searched = length;
                return Ok(None);
            }
            let line = buffer.split_to(length + 1);
            (self.searched, self.taken) = (0, self.taken + line.len());
            let after_return = std::mem::replace(&mut self.after_return, line[length] == b'\r');
            match &line[..] {
                b"\n" if after_return => {}
                [_] => return Ok(Some(std::mem::take(&mut self.open))),
                _ => self.take_line(&line[..length]),
            }
        }
    }

    /// Completes an event that the server left open.
    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Event>> {
        if let Some(event) = self.decode(buffer)? {
            return Ok(Some(event));
        }
        self.take_line(&buffer.split());
        self.searched = 0;
        Ok(Some(std::mem::take(&mut self.open)).filter(|event| !event.data.is_empty()))
    }
}
