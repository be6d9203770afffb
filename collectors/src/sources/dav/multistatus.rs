//! WebDAV's reply: properties for each resource.

use std::collections::BTreeMap;

use hub::Result;
use reqwest::Url;
use roxmltree::Node;

use net::fault;

const DAV: &str = "DAV:";

pub struct Multistatus {
    pub resources: Vec<Resource>,
    pub token: Option<String>,
}

pub struct Resource {
    pub url: Url,
    /// Its own status. A missing property does not show here.
    pub status: u16,
    /// The properties that it has, by name: their text, their link, or the names of their children.
    properties: BTreeMap<String, String>,
}

/// One spelling of a resource's path, since servers escape it differently from reply to reply.
pub fn path(url: &Url) -> String {
    percent_encoding::percent_decode_str(url.path())
        .decode_utf8_lossy()
        .trim_end_matches('/')
        .to_owned()
}

impl Resource {
    pub fn get(&self, property: &str) -> Option<&str> {
        self.properties.get(property).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn has(&self, property: &str) -> bool {
        self.properties.contains_key(property)
    }

    pub fn link(&self, property: &str) -> Option<Url> {
        self.url.join(self.get(property)?).ok()
    }

    pub fn is(&self, resource_type: &str) -> bool {
        self.get("resourcetype")
            .is_some_and(|types| types.split(' ').any(|own| own == resource_type))
    }
}

fn children<'a, 'x>(node: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.has_tag_name((DAV, name)))
}

fn text(node: Node<'_, '_>) -> String {
    node.children().filter(Node::is_text).filter_map(|text| text.text()).collect()
}

fn status(node: Node<'_, '_>) -> u16 {
    children(node, "status")
        .find_map(|line| text(line).split_whitespace().nth(1)?.parse().ok())
        .unwrap_or(200)
}

/// `from` is who answered. Properties count in WebDAV's namespaces and the protocol's own.
pub fn parse(body: &[u8], from: &Url, namespace: &str) -> Result<Multistatus> {
    let body = String::from_utf8_lossy(body);
    let unreadable = |cause: &dyn std::fmt::Display| {
        fault(format!("the server's reply is cut short, or is no WebDAV ({cause})"))
    };
    let document = roxmltree::Document::parse(&body).map_err(|error| unreadable(&error))?;
    let root = Some(document.root_element()).filter(|root| root.has_tag_name((DAV, "multistatus")));
    let root = root.ok_or_else(|| unreadable(&"it has no multistatus"))?;
    let is_known = |node: &Node<'_, '_>| {
        node.tag_name()
            .namespace()
            .is_some_and(|own| [DAV, namespace, "http://calendarserver.org/ns/"].contains(&own))
    };
    let mut resources = Vec::new();
    for response in children(root, "response") {
        let found = children(response, "propstat")
            .filter(|group| status(*group) == 200)
            .flat_map(|group| children(group, "prop"));
        let property = |node: Node<'_, '_>| {
            let names = || {
                node.children()
                    .filter(is_known)
                    .map(|child| child.tag_name().name())
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let value = children(node, "href").next().map_or_else(
                || if node.tag_name().name() == "resourcetype" { names() } else { text(node) },
                text,
            );
            (node.tag_name().name().to_owned(), value)
        };
        let properties: BTreeMap<_, _> =
            found.flat_map(|group| group.children().filter(is_known)).map(property).collect();
        for href in children(response, "href") {
            // Careless servers leave these unescaped in names.
            let url = from
                .join(&text(href).trim().replace('#', "%23").replace('?', "%3F"))
                .map_err(|error| unreadable(&error))?;
            resources.push(Resource {
                url,
                status: status(response),
                properties: properties.clone(),
            });
        }
    }
    Ok(Multistatus {
        resources,
        token: children(root, "sync-token")
            .map(|token| text(token).trim().to_owned())
            .find(|token| !token.is_empty()),
    })
}
