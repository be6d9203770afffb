//! JMAP calls. jmap-client types the session, requests and responses. They travel over our own
//! pooled client, because its client reconnects for each call and cannot take relative URLs.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use hub::{Result, label};
use jmap_client::core::RequestParams;
use jmap_client::core::changes::{ChangesRequest, ChangesResponse};
use jmap_client::core::get::{GetRequest, GetResponse};
use jmap_client::core::query::{QueryRequest, QueryResponse};
use jmap_client::core::session::Session;
use jmap_client::email::{self, Email};
use jmap_client::mailbox::{self, Mailbox, Role};
use jmap_client::{Get, Method, Set, URI};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, RequestBuilder, Url};
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use net::{fault, http};

const LARGEST_REPLY: usize = 64 << 20;
const PAGE: usize = 1000;

pub struct Api {
    pub runtime: Runtime,
    pub account: String,
    pub round_trip: Duration,
    client: Client,
    authorization: HeaderValue,
    api_url: Url,
    session_url: Url,
    download_template: String,
    most_per_get: usize,
}

/// A method's answer, or the type of its error.
type Answer<T> = std::result::Result<T, String>;

impl Api {
    /// With a user the secret is a password; without one it is a token.
    pub fn connect(url: &str, user: Option<&str>, secret: &SecretString) -> Result<Self> {
        let mut url = net::parse_url(url)?;
        if url.path() == "/" {
            url.set_path("/.well-known/jmap");
        }
        let authorization = http::authorization(user, secret)?;
        let (runtime, client) = (net::runtime()?, http::client(&url)?);
        let (session_url, session) = runtime.block_on(discover(&client, url, &authorization))?;
        let account =
            session.primary_accounts().find(|(capability, _)| *capability == URI::Mail.as_ref());
        let api_url = session_url
            .join(session.api_url())
            .map_err(|_| fault("the session has no valid apiUrl"))?;
        http::require_encryption(&api_url)?;
        Ok(Self {
            account: account
                .ok_or_else(|| fault("this credential has no access to mail; make one that has"))?
                .1
                .clone(),
            most_per_get: session
                .core_capabilities()
                .map_or(500, |core| core.max_objects_in_get())
                .clamp(1, PAGE),
            download_template: session.download_url().to_owned(),
            round_trip: Duration::MAX,
            runtime,
            client,
            authorization,
            api_url,
            session_url,
        })
    }

    fn params(&self, method: Method) -> RequestParams {
        RequestParams::new(&self.account, method, 0)
    }

    fn try_call<T: DeserializeOwned>(
        &mut self,
        method: Method,
        arguments: &impl Serialize,
    ) -> Result<Answer<T>> {
        // Fastmail refuses a request that names capabilities which the token lacks.
        let body =
            json!({ "using": [URI::Core, URI::Mail], "methodCalls": [[method, arguments, "0"]] })
                .to_string();
        let request = self
            .client
            .post(self.api_url.clone())
            .header(AUTHORIZATION, &self.authorization)
            .header(CONTENT_TYPE, "application/json");
        let start = Instant::now();
        let reply =
            successful(self.runtime.block_on(http::fetch(request.body(body), LARGEST_REPLY))?)?;
        self.round_trip = self.round_trip.min(start.elapsed());
        let unreadable = |_| fault(format!("the server's answer to {} is not JMAP", json!(method)));
        let mut reply: Value = serde_json::from_slice(&reply).map_err(unreadable)?;
        let response = reply.pointer_mut("/methodResponses/0").map(Value::take).unwrap_or_default();
        let (name, answer, _): (String, Value, String) =
            serde_json::from_value(response).map_err(unreadable)?;
        if name == "error" {
            return Ok(Err(answer["type"].as_str().unwrap_or("unknown").to_owned()));
        }
        // jmap-client's types borrow their strings while they are read.
        T::deserialize(&answer).map(Ok).map_err(unreadable)
    }

    fn call<T: DeserializeOwned>(
        &mut self,
        method: Method,
        arguments: &impl Serialize,
    ) -> Result<T> {
        self.try_call(method, arguments)?.map_err(|kind| refused(method, &kind))
    }

    /// Each mailbox's label, by its id.
    pub fn labels(&mut self) -> Result<BTreeMap<String, String>> {
        use mailbox::Property::{Id, Name, ParentId};
        let mut request = GetRequest::<Mailbox<Set>>::new(self.params(Method::GetMailbox));
        request.properties([Id, Name, ParentId, mailbox::Property::Role]);
        let mailboxes =
            self.call::<GetResponse<Mailbox<Get>>>(Method::GetMailbox, &request)?.take_list();
        let by_id: HashMap<&str, &Mailbox<Get>> =
            mailboxes.iter().filter_map(|mailbox| Some((mailbox.id()?, mailbox))).collect();
        let label = |mailbox: &Mailbox<Get>| match mailbox.role() {
            Role::Inbox => label::INBOX.into(),
            Role::Sent => label::SENT.into(),
            Role::Drafts => label::DRAFTS.into(),
            Role::Junk => label::SPAM.into(),
            Role::Trash => label::TRASH.into(),
            _ => {
                let line = std::iter::successors(Some(mailbox), |child| {
                    by_id.get(child.parent_id()?).copied()
                })
                .take(32);
                let mut names: Vec<_> = line.filter_map(|one| one.name()).collect();
                names.reverse();
                label::named(&names.join("/"))
            }
        };
        Ok(by_id.iter().map(|(id, mailbox)| ((*id).to_owned(), label(mailbox))).collect())
    }

    fn get(&mut self, ids: &[String]) -> Result<GetResponse<Email<Get>>> {
        use email::Property::{BlobId, Id, Keywords, MailboxIds, ReceivedAt, Size};
        let mut request = GetRequest::<Email<Set>>::new(self.params(Method::GetEmail));
        request
            .ids(ids.iter().cloned())
            .properties([Id, BlobId, MailboxIds, Keywords, Size, ReceivedAt]);
        self.call(Method::GetEmail, &request)
    }

    pub fn state(&mut self) -> Result<String> {
        Ok(self.get(&[])?.take_state())
    }

    /// Those of these mails that still exist, without their content.
    pub fn emails(&mut self, ids: &[String]) -> Result<Vec<Email<Get>>> {
        let pages: Result<Vec<_>> =
            ids.chunks(self.most_per_get).map(|ids| Ok(self.get(ids)?.take_list())).collect();
        Ok(pages?.into_iter().flatten().collect())
    }

    /// `None` if the server no longer knows `state`. Cyrus calls that an invalid argument.
    pub fn changes(&mut self, state: &str) -> Result<Option<ChangesResponse<Email<Get>>>> {
        let mut request = ChangesRequest::new(self.params(Method::ChangesEmail), state.to_owned());
        match self.try_call(Method::ChangesEmail, request.max_changes(PAGE))? {
            Ok(changes) => Ok(Some(changes)),
            Err(kind)
                if ["cannotCalculateChanges", "invalidArguments", "tooManyChanges"]
                    .contains(&kind.as_str()) =>
            {
                Ok(None)
            }
            Err(kind) => Err(refused(Method::ChangesEmail, &kind)),
        }
    }

    fn query(&self) -> QueryRequest<Email<Set>> {
        let mut request = QueryRequest::new(self.params(Method::QueryEmail));
        request.sort([email::query::Comparator::received_at().descending()]).calculate_total(true);
        request
    }

    pub fn total(&mut self) -> Result<Option<usize>> {
        let mut request = self.query();
        Ok(self.call::<QueryResponse>(Method::QueryEmail, request.limit(1))?.total())
    }

    /// The ids that follow `listed`, newest first. Only an empty page is the end. Paging goes by
    /// the last id and not by position, which would skip mail when earlier mail is deleted.
    pub fn page_after(&mut self, listed: &[String]) -> Result<Vec<String>> {
        let first_page = listed.is_empty().then_some(None);
        for anchor in first_page
            .into_iter()
            .chain((0..20).filter_map(|step| listed.iter().nth_back((1 << step) - 1)).map(Some))
        {
            let mut request = self.query();
            request.calculate_total(false).limit(PAGE);
            if let Some(anchor) = anchor {
                request.anchor(anchor).anchor_offset(1);
            }
            match self.try_call::<QueryResponse>(Method::QueryEmail, &request)? {
                Ok(mut page) => return Ok(page.take_ids()),
                Err(kind) if kind == "anchorNotFound" => {}
                Err(kind) => return Err(refused(Method::QueryEmail, &kind)),
            }
        }
        Err(fault(
            "mail was deleted faster than it could be listed; the next sync goes on from here",
        ))
    }

    pub fn download(&self, blob: &str) -> Result<RequestBuilder> {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let encode = |value: &str| utf8_percent_encode(value, RESERVED).to_string();
        let values = [
            ("{accountId}", self.account.as_str()),
            ("{blobId}", blob),
            ("{type}", "application/octet-stream"),
            ("{name}", "mail.eml"),
        ];
        let filled = values.iter().fold(self.download_template.clone(), |url, (name, value)| {
            url.replace(name, &encode(value))
        });
        let url = self
            .session_url
            .join(&filled)
            .map_err(|_| fault("the session has no valid downloadUrl"))?;
        http::require_encryption(&url)?;
        Ok(self.client.get(url).header(AUTHORIZATION, &self.authorization))
    }
}

/// Follows redirects with the credential, but only within the configured host's domain.
async fn discover(
    client: &Client,
    url: Url,
    authorization: &HeaderValue,
) -> Result<(Url, Session)> {
    let start = url.clone();
    let request = |url: &Url| {
        http::require_trusted(&start, url)?;
        Ok(client.get(url.clone()).header(AUTHORIZATION, authorization))
    };
    let (url, reply) = http::follow(url, LARGEST_REPLY, request).await?;
    let session = serde_json::from_slice(&successful(reply)?);
    Ok((
        url,
        session.map_err(|_| {
            fault("that URL gives no JMAP session; give the server's origin or its session URL")
        })?,
    ))
}

pub fn successful(reply: http::Reply) -> Result<Vec<u8>> {
    reply.into_body("check the password, or leave out --user for a token")
}

fn refused(method: Method, kind: &str) -> hub::Error {
    fault(format!("the server refused {} with {kind}", json!(method)))
}
