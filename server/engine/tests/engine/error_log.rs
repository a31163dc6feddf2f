//! Fails a test during which the engine logs an error.

use std::{
    cell::RefCell,
    io,
    sync::{Mutex, Once},
};

thread_local! {
    /// A test's tasks run on the test's own thread, so its errors are told apart by thread.
    static OWN: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// Errors from threads of no test, such as blocking ones. They fail whichever test ends next.
static STRAY: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub struct ErrorLog(());

impl ErrorLog {
    pub fn capture() -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            tracing_subscriber::fmt()
                .with_max_level(tracing::Level::ERROR)
                .with_ansi(false)
                .with_writer(|| Recorder)
                .init();
        });
        OWN.set(Some(take_own()));
        Self(())
    }

    /// Requires that an error with this text has been logged, and excuses it.
    #[track_caller]
    pub fn expect(&self, text: &str) {
        let mut errors = take_own();
        let found = errors.extract_if(.., |error| error.contains(text)).count();
        assert!(found > 0, "{text:?} is not among the errors: {errors:#?}");
        OWN.set(Some(errors));
    }
}

impl Drop for ErrorLog {
    fn drop(&mut self) {
        let mut errors = take_own();
        errors.append(&mut STRAY.lock().unwrap());
        if std::thread::panicking() {
            eprintln!("{}", errors.concat());
        } else {
            assert!(errors.is_empty(), "the engine logged: {errors:#?}");
        }
    }
}

fn take_own() -> Vec<String> {
    OWN.replace(Some(Vec::new())).unwrap_or_default()
}

struct Recorder;

impl io::Write for Recorder {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let error = String::from_utf8_lossy(line).into_owned();
        OWN.with_borrow_mut(|own| match own {
            Some(own) => own.push(error),
            None => STRAY.lock().unwrap().push(error),
        });
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
#[should_panic(expected = "nobody expects this")]
fn only_the_expected_error_is_excused() {
    let log = ErrorLog::capture();
    tracing::error!("foreseen");
    tracing::error!("nobody expects this");
    log.expect("foreseen");
}
