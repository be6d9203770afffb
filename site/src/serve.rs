//! The site on loopback. Other users and web pages can reach loopback too, so every request needs
//! the token. It is in the path, because browsers send a cookie to every port of a host.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN};
use axum::http::{HeaderName, Method, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use subtle::ConstantTimeEq;

use crate::Site;

/// Makes the site as it is now, or says why it cannot.
type Render = dyn Fn() -> Result<Site, String> + Send + Sync;

pub struct Server {
    listener: TcpListener,
    door: Door,
}

struct Door {
    port: u16,
    token: String,
    render: Box<Render>,
}

impl Server {
    /// Port 0 takes any free one. `render` is called for each request, so pages are never old.
    pub fn bind(
        port: u16,
        render: impl Fn() -> Result<Site, String> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let door = Door {
            port: listener.local_addr()?.port(),
            token: hex::encode(secret),
            render: Box::new(render),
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
            let (door, request) = (Arc::clone(&door), request.map(drop));
            async move {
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
    fn answer(&self, request: &Request<()>) -> Response {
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
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return StatusCode::METHOD_NOT_ALLOWED.into_response();
        }
        let Some(page) = page else { return Redirect::to(&format!("/{token}/")).into_response() };
        let site = match (self.render)() {
            Ok(site) => site,
            Err(reason) => return (StatusCode::INTERNAL_SERVER_ERROR, reason).into_response(),
        };
        let (status, html) = match site.pages.get(if page.is_empty() { "index.html" } else { page })
        {
            Some(html) => (StatusCode::OK, Some(html)),
            None => (StatusCode::NOT_FOUND, site.pages.get("404.html")),
        };
        (
            status,
            [(CONTENT_TYPE, "text/html; charset=utf-8")],
            AppendHeaders(site.headers()),
            html.cloned().unwrap_or_default(),
        )
            .into_response()
    }
}
