//! What the tests talk to, all on loopback: a real Cyrus, a relay that can break the line,
//! and stand-ins for what no local server does.

pub mod bot;
pub mod cloudflare;
pub mod cyrus;
pub mod discord;
pub mod gmail;
pub mod relay;
pub mod telegram;
pub mod todoist;
pub mod web;

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

/// Handles each connection on a thread of its own until the tests end. Returns the port.
pub fn listen(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = Arc::clone(&handle);
            stream.set_nodelay(true).unwrap();
            thread::spawn(move || handle(stream));
        }
    });
    port
}

pub fn http_reply(status: &str, headers: &str, body: &str) -> Vec<u8> {
    format!("HTTP/1.1 {status}\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len())
        .into_bytes()
}

pub fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}
