//! From whatever URL the owner gave to their collections (RFC 6764).

use hub::Result;
use reqwest::Url;

use super::client::{Client, refused};
use super::multistatus::{Resource, path};
use net::fault;

const DESCRIPTION: &str = "<d:resourcetype/><d:displayname/><d:sync-token/><s:getctag/>";

pub struct Collection {
    pub url: Url,
    pub path: String,
    pub name: String,
    /// It changes whenever anything in the collection does.
    pub mark: Option<String>,
}

impl Collection {
    fn new(resource: &Resource) -> Self {
        let path = path(&resource.url);
        let name = resource.get("displayname").or(path.rsplit('/').next()).unwrap_or_default();
        let mark = resource.get("sync-token").or(resource.get("getctag")).map(str::to_owned);
        Self {
            url: resource.url.clone(),
            name: hub::text::one_line(name).trim_start_matches('\\').to_owned(),
            path,
            mark,
        }
    }
}

/// The collection at the client's URL or, if that is none, all of the owner's. Never an empty list.
pub fn collections(client: &Client) -> Result<Vec<Collection>> {
    let (protocol, start) = (client.protocol, &client.start);
    let home_set = format!("{}-home-set", protocol.collection);
    let look = |url: &Url| {
        let found = client.properties(
            url,
            0,
            &format!("{DESCRIPTION}<d:current-user-principal/><p:{home_set}/>"),
        )?;
        Ok::<_, hub::Error>(found.map(|resources| resources.into_iter().next()))
    };
    let well_known = start.join(&format!("/.well-known/{}", protocol.name)).map_err(fault)?;
    // A URL with a path is never widened to the whole server: its calendar may have been deleted.
    let entries = if start.path() == "/" { vec![&well_known, start] } else { vec![start] };
    let mut answer = String::new();
    for entry in entries {
        let resource = match look(entry)? {
            Ok(Some(resource)) => resource,
            other => {
                answer = other.err().map(|status| format!(" ({status})")).unwrap_or_default();
                continue;
            }
        };
        if resource.is(protocol.collection) {
            return Ok(vec![Collection::new(&resource)]);
        }
        let home = match (resource.link(&home_set), resource.link("current-user-principal")) {
            (None, Some(principal)) => {
                look(&principal)?.map_err(refused)?.and_then(|principal| principal.link(&home_set))
            }
            (home, _) => home,
        };
        let members =
            client.properties(&home.unwrap_or(resource.url), 1, DESCRIPTION)?.map_err(refused)?;
        // One that the server cannot describe just now must not pass for deleted.
        if members.iter().any(|member| {
            member.status >= 500 || (member.status < 400 && !member.has("resourcetype"))
        }) {
            return Err(fault(format!("the server's list of {}s is not complete", protocol.noun)));
        }
        let found: Vec<_> = members
            .iter()
            .filter(|member| member.is(protocol.collection))
            .map(Collection::new)
            .collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Err(fault(format!(
        "that URL leads to no {0}{answer}; give the server's address, or that of one {0}",
        protocol.noun
    )))
}
