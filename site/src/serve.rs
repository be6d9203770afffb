//! The site on loopback. Other users and web pages can reach loopback too, so every request needs
//! the token. It is in the path, because browsers send a cookie to every port of a host.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::header::{ACCEPT, CONTENT_TYPE, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, Method, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use subtle::ConstantTimeEq;

use crate::Site;

/// More than any form may be, so that the hub is the one to refuse it.
const LARGEST_REQUEST: usize = 1 << 20;

/// The hub behind the server.
pub trait Host: Send + Sync + 'static {
    /// The site as it is now, or why there is none. It is asked for at each request, so pages are never old.
    fn site(&self) -> Result<Site, String>;

    /// Applies a form, or gives the status and the words with which it is refused.
    fn submit(&self, body: &str) -> Result<(), (u16, String)>;
}

pub struct Server {
    listener: TcpListener,
    door: Door,
}

struct Door {
    port: u16,
    token: String,
    host: Box<dyn Host>,
}

impl Server {
    /// Port 0 takes any free one.
    pub fn bind(port: u16, host: impl Host) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let door = Door {
            port: listener.local_addr()?.port(),
            token: hub::Digest::random_hex(32).map_err(io::Error::other)?,
            host: Box::new(host),
        };
        Ok(Self { listener, door })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.door.port, self.door.token)
    }

    /// Serves until the process ends.
    pub fn run(self) -> io::Result<()> {
        self.listener.set_nonblocking(true)?;
        let door = Arc::new(self.door);
        let answer = move |request: Request| {
            let (door, (head, body)) = (Arc::clone(&door), request.into_parts());
            async move {
                let Ok(body) = axum::body::to_bytes(body, LARGEST_REQUEST).await else {
                    return (
                        StatusCode::PAYLOAD_TOO_LARGE,
                        "This is too long to send. Shorten it.",
                    )
                        .into_response();
                };
                let request =
                    Request::from_parts(head, String::from_utf8_lossy(&body).into_owned());
                let answer = tokio::task::spawn_blocking(move || door.answer(&request)).await;
                answer.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(4)
            .build()?;
        runtime.block_on(async {
            axum::serve(
                tokio::net::TcpListener::from_std(self.listener)?,
                Router::new().fallback(answer),
            )
            .await
        })
    }
}

impl Door {
    fn answer(&self, request: &Request<String>) -> Response {
        let header = |name: HeaderName| {
            request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
        };
        let is_here = |host: &str| {
            ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", self.port))
        };
        // A foreign Host is a page whose name was made to point here. A foreign Origin is a page calling in.
        let is_local = header(HOST).is_some_and(is_here)
            && header(ORIGIN)
                .is_none_or(|origin| origin.strip_prefix("http://").is_some_and(is_here));
        let path = request.uri().path().trim_start_matches('/');
        let (token, page) =
            path.split_once('/').map_or((path, None), |(token, page)| (token, Some(page)));
        if !is_local || !bool::from(token.as_bytes().ct_eq(self.token.as_bytes())) {
            return (StatusCode::FORBIDDEN, "Open the address that `hub serve` printed.\n")
                .into_response();
        }
        if request.method() == Method::POST && page == Some("submit") {
            let is_page = header(ACCEPT).is_some_and(|accepted| accepted.contains("text/html"));
            return match self.host.submit(request.body()) {
                Ok(()) if is_page => Redirect::to("sent.html").into_response(),
                Ok(()) => (StatusCode::ACCEPTED, "Sent.").into_response(),
                Err((status, reason)) => (
                    StatusCode::from_u16(status).unwrap_or_default(),
                    [(X_CONTENT_TYPE_OPTIONS, "nosniff")],
                    reason,
                )
                    .into_response(),
            };
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return StatusCode::METHOD_NOT_ALLOWED.into_response();
        }
        let Some(page) = page else { return Redirect::to(&format!("/{token}/")).into_response() };
        let site = match self.host.site() {
            Ok(site) => site,
            Err(reason) => return (StatusCode::INTERNAL_SERVER_ERROR, reason).into_response(),
        };
        let name = if page.is_empty() { "index.html" } else { page };
        let (status, kind, bytes) = match site.files.get(name) {
            _ if name == "heartbeat" => {
                (StatusCode::OK, "application/json", site.heartbeat.as_bytes())
            }
            Some(file) => (StatusCode::OK, crate::content_type(name), &file.bytes[..]),
            None => (
                StatusCode::NOT_FOUND,
                crate::content_type("404.html"),
                &site.files["404.html"].bytes[..],
            ),
        };
        (status, [(CONTENT_TYPE, kind)], AppendHeaders(site.headers()), bytes.to_vec())
            .into_response()
    }
}
