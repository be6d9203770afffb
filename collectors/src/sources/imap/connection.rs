//! An IMAP session, with commands sent ahead of their answers. It sends nothing that changes mail.

use std::sync::Arc;
use std::time::Duration;

use async_imap::error::Error as ImapError;
use async_imap::imap_proto::{Capability, Response, Status};
use async_imap::{Authenticator, Client, Session};
use hub::{Error, Result};
use reqwest::Url;
use rustls_platform_verifier::ConfigVerifierExt;
use secrecy::{ExposeSecret, SecretString};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;

use net::{CONNECT_PATIENCE, PATIENCE, fault};

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + std::fmt::Debug {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + std::fmt::Debug> Stream for T {}

pub enum Login {
    Password(SecretString),
    AccessToken(SecretString),
}

/// How a command ended. The error is the server's own words, and the session goes on.
pub type Verdict = std::result::Result<(), String>;

pub struct Connection {
    session: Session<Box<dyn Stream>>,
    runtime: Runtime,
    capabilities: Vec<String>,
    /// How long one response may take.
    pub patience: Duration,
}

impl Connection {
    pub fn open(url: &Url, user: &str, login: &Login) -> Result<Self> {
        let runtime = net::runtime()?;
        let session = runtime.block_on(async {
            let client = timeout(CONNECT_PATIENCE, connect(url)).await.map_err(|_| silent())??;
            timeout(PATIENCE, log_in(client, user, login)).await.map_err(|_| silent())?
        })?;
        let mut connection =
            Self { session, runtime, capabilities: Vec::new(), patience: PATIENCE };
        let mut capabilities = Vec::new();
        connection.send("CAPABILITY")?;
        connection
            .receive(|response| {
                if let Response::Capabilities(listed) = response {
                    capabilities.extend(listed.iter().filter_map(|one| {
                        if let Capability::Atom(name) = one {
                            Some(name.to_uppercase())
                        } else {
                            None
                        }
                    }));
                }
                Ok(())
            })?
            .map_err(fault)?;
        Ok(Self { capabilities, ..connection })
    }

    pub fn has(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|name| name == capability)
    }

    pub fn send(&mut self, command: &str) -> Result<()> {
        let sent = self
            .runtime
            .block_on(async { timeout(PATIENCE, self.session.run_command(command)).await });
        sent.map_err(|_| silent())?.map(drop).map_err(broken)
    }

    /// Shows `visit` each response until a command ends.
    pub fn receive(
        &mut self,
        mut visit: impl FnMut(&Response<'_>) -> Result<()>,
    ) -> Result<Verdict> {
        loop {
            let read = self
                .runtime
                .block_on(async { timeout(self.patience, self.session.read_response()).await });
            let response = read
                .map_err(|_| silent())?
                .map_err(|error| broken(error.into()))?
                .ok_or_else(|| broken(ImapError::ConnectionLost))?;
            match response.parsed() {
                Response::Done { status: Status::Ok, .. } => return Ok(Ok(())),
                Response::Done { outcome, .. } => {
                    return Ok(Err(outcome
                        .information
                        .as_deref()
                        .unwrap_or("the server refused")
                        .to_owned()));
                }
                Response::Data { status: Status::Bye, outcome } => {
                    return Err(fault(format!(
                        "the server ended the session: {}",
                        outcome.information.as_deref().unwrap_or_default()
                    )));
                }
                other => visit(other)?,
            }
        }
    }
}

async fn connect(url: &Url) -> Result<Client<Box<dyn Stream>>> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let implicit_tls = match url.scheme() {
        "imaps" => true,
        "imap" => false,
        _ => return Err(fault("an IMAP URL starts with imaps:// or, for STARTTLS, imap://")),
    };
    let port = url.port().unwrap_or(if implicit_tls { 993 } else { 143 });
    let socket = TcpStream::connect((host, port))
        .await
        .map_err(|error| fault(format!("{host}:{port} cannot be reached: {error}")))?;
    socket.set_nodelay(true).map_err(fault)?;
    // The IMAP library reads 4 KB at a time.
    let plain: Box<dyn Stream> = Box::new(BufReader::with_capacity(1 << 18, socket));
    let mut client = Client::new(if implicit_tls { encrypt(plain, host).await? } else { plain });
    client
        .read_response()
        .await
        .map_err(|error| broken(error.into()))?
        .ok_or_else(|| broken(ImapError::ConnectionLost))?;
    if implicit_tls {
        return Ok(client);
    }
    match client.run_command_and_check_ok("STARTTLS", None).await {
        Ok(()) => Ok(Client::new(encrypt(client.into_inner(), host).await?)),
        Err(ImapError::No(_) | ImapError::Bad(_)) if net::is_loopback(url) => Ok(client),
        Err(ImapError::No(_) | ImapError::Bad(_)) => Err(fault(format!(
            "{host} offers no STARTTLS, so no password was sent; use imaps://{host}"
        ))),
        Err(error) => Err(broken(error)),
    }
}

async fn encrypt(plain: Box<dyn Stream>, host: &str) -> Result<Box<dyn Stream>> {
    let connector =
        TlsConnector::from(Arc::new(ClientConfig::with_platform_verifier().map_err(fault)?));
    let secured =
        connector.connect(ServerName::try_from(host.to_owned()).map_err(fault)?, plain).await;
    Ok(Box::new(secured.map_err(|error| {
        fault(format!("TLS with {host} failed, so no password was sent: {error}"))
    })?))
}

async fn log_in(
    client: Client<Box<dyn Stream>>,
    user: &str,
    login: &Login,
) -> Result<Session<Box<dyn Stream>>> {
    let session = match login {
        Login::Password(password) => client.login(user, password.expose_secret()).await,
        Login::AccessToken(token) => {
            client
                .authenticate(
                    "XOAUTH2",
                    Xoauth2(format!(
                        "user={user}\x01auth=Bearer {}\x01\x01",
                        token.expose_secret()
                    )),
                )
                .await
        }
    };
    session.map_err(|(error, _)| match error {
        // A server may repeat the command in its answer, so only its code is shown.
        ImapError::No(answer) | ImapError::Bad(answer) => {
            let answer = answer.to_uppercase();
            let advice = match ["UNAVAILABLE", "LIMIT", "OVERQUOTA", "ALERT"]
                .into_iter()
                .find(|code| answer.contains(code))
            {
                Some("ALERT") => "it wants something done first, such as making an app password; \
                                  sign in to its web site"
                    .into(),
                Some(code) => format!("it is busy or over a limit ({code}), so try again later"),
                None => "check the user, and the password or token".into(),
            };
            fault(format!("the server refused the login of {user}; {advice}"))
        }
        other => broken(other),
    })
}

struct Xoauth2(String);

impl Authenticator for Xoauth2 {
    type Response = String;

    /// A second challenge is an error report, which is answered with nothing.
    fn process(&mut self, _challenge: &[u8]) -> String {
        std::mem::take(&mut self.0)
    }
}

fn silent() -> Error {
    fault("the server did not answer in time")
}

fn broken(error: ImapError) -> Error {
    fault(match error {
        // The library's message for this quotes the response, which may be mail.
        ImapError::Io(error) if error.kind() == std::io::ErrorKind::Other => {
            "the server sent something that is not IMAP".to_owned()
        }
        ImapError::Io(error) => {
            format!("the connection was lost ({}); the next sync goes on from here", error.kind())
        }
        ImapError::ConnectionLost => {
            "the connection was lost; the next sync goes on from here".to_owned()
        }
        _ => "a command could not be sent".to_owned(),
    })
}
