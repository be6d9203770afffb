//! Stands between hub and a server: it records what hub sends, and can cut the line or answer instead.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// May change a request, or give the reply in the server's place.
type Hook = Box<dyn FnMut(&mut String) -> Option<Vec<u8>> + Send>;

#[derive(Default)]
struct State {
    sent: String,
    /// How many more bytes the server may send, over all connections.
    allowance: Option<usize>,
    hook: Option<Hook>,
}

pub struct Relay {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Relay {
    pub fn to(port: u16) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let port = super::listen(move |client| {
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            server.set_nodelay(true).unwrap();
            thread::scope(|scope| {
                scope.spawn(|| {
                    pump(&server, &client, |bytes| {
                        let allowance = &mut shared.lock().unwrap().allowance;
                        *allowance = allowance.map(|left| left.saturating_sub(bytes.len()));
                        (*allowance != Some(0)).then(|| bytes.to_vec())
                    });
                });
                pump(&client, &server, |bytes| {
                    let (mut state, mut request) =
                        (shared.lock().unwrap(), String::from_utf8_lossy(bytes).into_owned());
                    state.sent.push_str(&request);
                    match state.hook.as_mut().and_then(|hook| hook(&mut request)) {
                        Some(reply) => (&client).write_all(&reply).ok().map(|()| Vec::new()),
                        None => Some(request.into_bytes()),
                    }
                });
            });
        });
        Self { port, state }
    }

    /// What hub has sent since the last call.
    pub fn sent(&self) -> String {
        std::mem::take(&mut self.state.lock().unwrap().sent)
    }

    pub fn cut_after(&self, bytes: Option<usize>) {
        self.state.lock().unwrap().allowance = bytes;
    }

    pub fn intercept(&self, hook: impl FnMut(&mut String) -> Option<Vec<u8>> + Send + 'static) {
        self.state.lock().unwrap().hook = Some(Box::new(hook));
    }
}

/// Copies until either end closes or `pass` gives `None`, then closes both.
fn pump(mut from: &TcpStream, mut to: &TcpStream, mut pass: impl FnMut(&[u8]) -> Option<Vec<u8>>) {
    let mut buffer = [0; 16 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer)
        && pass(&buffer[..length]).is_some_and(|bytes| to.write_all(&bytes).is_ok())
    {}
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
