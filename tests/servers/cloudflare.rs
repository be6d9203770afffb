//! A strict stand-in for Cloudflare: the API for Pages, Access and D1, and the site as strangers see it.
//! The hub reaches it by its real hostnames, through a proxy that ends TLS.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use super::http_reply;
use super::web::{Request, Web};
use crate::harness::{Hub, OWNER, Running, project, skip};

/// The name asked for is taken, so Cloudflare adds to it.
pub const HOST: &str = "mira-x7.pages.dev";
pub const LOGIN: &str = "team.cloudflareaccess.com";
pub const TOKEN: &str = "the-api-token";
pub const ACCOUNT: &str = "0123456789abcdef0123456789abcdef";

#[derive(Clone, Default)]
pub struct Deployment {
    pub id: String,
    pub manifest: BTreeMap<String, String>,
    pub files: BTreeMap<String, Vec<u8>>,
    /// The other parts of its form, with the bundle's among them.
    pub parts: BTreeMap<String, String>,
}

/// Takes a request's place in the API: gives the reply to send instead, and whether it is carried out all the same.
type Fault = Box<dyn FnMut(&Request) -> Option<(Vec<u8>, bool)> + Send>;

pub struct State {
    pub project: Value,
    /// By path, such as `access/apps`.
    pub collections: BTreeMap<String, Vec<Value>>,
    pub assets: BTreeMap<String, Vec<u8>>,
    pub deployments: Vec<Deployment>,
    /// How many there have ever been.
    pub deployed: usize,
    pub database: rusqlite::Connection,
    pub has_team: bool,
    /// Hostnames on which Access does nothing, whatever the API says.
    pub unguarded: fn(&str) -> bool,
    pub runs_worker: bool,
    pub login: &'static str,
    pub stage: &'static str,
    pub upload_token: usize,
    pub fault: Fault,
    made: usize,
}

pub struct Cloudflare {
    pub web: Web,
    state: Arc<Mutex<State>>,
    _proxy: Running,
}

type Answer = Result<Value, (u16, u32)>;

fn need(holds: bool) -> Result<(), (u16, u32)> {
    holds.then_some(()).ok_or((400, 8_000_006))
}

fn multipart(body: &str) -> BTreeMap<String, String> {
    let boundary = format!("\r\n{}", body.lines().next().unwrap_or_default());
    let part = |part: &str| {
        let (head, content) = part.split_once("\r\n\r\n")?;
        Some((head.split('"').nth(1)?.to_owned(), content.to_owned()))
    };
    body.split(&boundary).filter_map(part).collect()
}

fn merge(base: &mut Value, patch: &Value) {
    match patch.as_object() {
        Some(fields) => fields.iter().for_each(|(name, value)| merge(&mut base[name], value)),
        None => *base = patch.clone(),
    }
}

impl State {
    pub fn live(&self) -> &Deployment {
        self.deployments.last().unwrap()
    }

    pub fn variable(&self, name: &str) -> String {
        self.project["deployment_configs"]["production"]["env_vars"][name]["value"]
            .as_str()
            .unwrap()
            .into()
    }

    /// The first of a collection.
    pub fn first(&mut self, collection: &str) -> &mut Value {
        &mut self.collections.get_mut(collection).unwrap()[0]
    }

    /// Does what the worker does with a form that it accepts.
    pub fn receive(&self, id: &str, received: &str, body: &str) {
        let (keys, received) = (
            self.variable("FORM_KEYS"),
            received.parse::<jiff::Timestamp>().unwrap().as_second().to_string(),
        );
        let (key_id, key) = keys.split(',').next().unwrap().split_once(':').unwrap();
        let mut mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap();
        ["receipt", id, &received, body]
            .iter()
            .for_each(|part| mac.update(format!("{}:{part}", part.len()).as_bytes()));
        let signature = format!("{key_id}.{}", hex::encode(mac.finalize().into_bytes()));
        let sql = "INSERT INTO inbox (id, received, body, signature) VALUES (?, ?, ?, ?) ON \
                   CONFLICT DO NOTHING";
        self.database.execute(sql, [id, &received, body, &signature]).unwrap();
    }

    pub fn waiting(&self) -> u32 {
        self.database.query_row("SELECT count(*) FROM inbox", [], |row| row.get(0)).unwrap()
    }

    fn describe(&self, deployment: &Deployment) -> Value {
        json!({
            "id": deployment.id, "url": format!("https://{}.{HOST}", deployment.id), "environment": "production",
            "latest_stage": { "name": "deploy", "status": self.stage },
            "deployment_trigger": { "metadata": { "commit_message": deployment.parts.get("commit_message") } },
        })
    }

    fn visit(&self, host: &str, request: &Request) -> Vec<u8> {
        let pattern =
            if host.ends_with(&format!(".{HOST}")) { format!("*.{HOST}") } else { host.to_owned() };
        let apps = self.collections.get("access/apps").into_iter().flatten();
        let is_guarded = !(self.unguarded)(host)
            && apps
                .flat_map(|app| app["destinations"].as_array().unwrap())
                .any(|one| one["uri"] == pattern);
        let token = self.collections.get("access/service_tokens").and_then(|tokens| tokens.first());
        let is_service = token.is_some_and(|token| {
            request.header("CF-Access-Client-Id") == token["client_id"].as_str()
                && request.header("CF-Access-Client-Secret") == token["client_secret"].as_str()
        });
        let deployment = self
            .deployments
            .iter()
            .rfind(|one| pattern == host || host.starts_with(&format!("{}.", one.id)));
        match deployment {
            _ if is_guarded && !is_service => http_reply(
                "302 Found",
                &format!("Location: https://{}/cdn-cgi/access/login/{host}\r\n", self.login),
                "",
            ),
            Some(one) if one.parts.contains_key("worker.js") && self.runs_worker && !is_guarded => {
                http_reply("403 Forbidden", "", "")
            }
            Some(one) => {
                http_reply("200 OK", "", &String::from_utf8_lossy(&one.files[&request.path[1..]]))
            }
            None => http_reply("404 Not Found", "", ""),
        }
    }

    fn assets(&mut self, step: &str, body: &Value) -> Answer {
        if step == "upload" {
            for file in body.as_array().filter(|files| !files.is_empty()).ok_or((400, 8_000_006))? {
                need(file["base64"] == true && file["metadata"]["contentType"].is_string())?;
                self.assets.insert(
                    file["key"].as_str().unwrap().into(),
                    STANDARD.decode(file["value"].as_str().unwrap()).unwrap(),
                );
            }
            return Ok(Value::Null);
        }
        Ok(body["hashes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|hash| !self.assets.contains_key(hash.as_str().unwrap()))
            .cloned()
            .collect())
    }

    fn deploy(&mut self, body: &str) -> Answer {
        let mut parts = multipart(body);
        let manifest: BTreeMap<String, String> = serde_json::from_str(&parts["manifest"]).unwrap();
        parts.extend(
            parts.get("_worker.bundle").map(|bundle| multipart(bundle)).unwrap_or_default(),
        );
        let mut files = BTreeMap::new();
        for (path, hash) in &manifest {
            let bytes = self.assets.get(hash).ok_or((400, 8_000_006))?;
            let hashed = STANDARD.encode(bytes) + path.rsplit('.').next().unwrap();
            need(
                path.starts_with('/')
                    && !path.starts_with("/_")
                    && blake3::hash(hashed.as_bytes()).to_hex()[..32] == **hash,
            )?;
            files.insert(path[1..].to_owned(), bytes.clone());
        }
        self.deployed += 1;
        self.deployments.push(Deployment {
            id: format!("d{}", self.deployed),
            manifest,
            files,
            parts,
        });
        self.project["canonical_deployment"] = self.describe(self.live());
        Ok(json!({
            "id": self.live().id,
            "url": self.project["canonical_deployment"]["url"],
            "latest_stage": { "name": "queued", "status": "active" },
        }))
    }

    fn pages(&mut self, method: &str, path: &[&str], request: &Request, body: &Value) -> Answer {
        if (method, path.len()) == ("POST", 0) {
            need(self.project.is_null() && body["production_branch"].is_string())?;
            self.made += 1;
            self.project = json!({
                "id": format!("project{}", self.made),
                "subdomain": HOST,
                "domains": [HOST],
                "deployment_configs": { "production": { "fail_open": true }, "preview": { "fail_open": true } },
            });
        } else if self.project["name"] != path[0] {
            return Err((404, 8_000_007));
        }
        match (method, path.get(1..).unwrap_or_default()) {
            ("POST" | "PATCH", []) => merge(&mut self.project, body),
            ("GET", []) => {}
            ("DELETE", []) => (self.project, self.deployments) = Default::default(),
            ("GET", ["upload-token"]) => {
                let claims = base64::engine::general_purpose::URL_SAFE_NO_PAD
                    .encode(r#"{"exp":9999999999}"#);
                return Ok(json!({ "jwt": format!("e30.{claims}.{}", self.upload_token) }));
            }
            ("POST", ["deployments"]) => return self.deploy(&request.body),
            ("GET", ["deployments"]) => {
                return page(
                    self.deployments.iter().rev().map(|one| self.describe(one)).collect(),
                    request,
                );
            }
            ("GET", ["deployments", id]) => {
                return Ok(self.describe(
                    self.deployments.iter().find(|one| one.id == *id).ok_or((404, 8_000_009))?,
                ));
            }
            ("GET", ["deployments", _, "history", "logs"]) => {
                return Ok(json!({ "data": [{ "line": "the worker is too large" }] }));
            }
            ("DELETE", ["deployments", id]) => {
                need(self.live().id != *id)?;
                self.deployments.retain(|one| one.id != *id);
            }
            _ => return Err((404, 7003)),
        }
        Ok(self.project.clone())
    }

    fn query(&self, body: &Value) -> Answer {
        let params: Vec<&str> = body["params"]
            .as_array()
            .unwrap()
            .iter()
            .map(|value| value.as_str().unwrap())
            .collect();
        need(params.len() <= 100)?;
        let mut statement =
            self.database.prepare(body["sql"].as_str().unwrap()).map_err(|_| (400, 7500))?;
        let names: Vec<String> = statement.column_names().map(Into::into).collect();
        let row = |row: &rusqlite::Row<'_>| {
            let value = |at: usize| {
                row.get::<_, i64>(at)
                    .map(Value::from)
                    .or_else(|_| row.get::<_, String>(at).map(Value::from))
                    .unwrap()
            };
            Ok(names
                .iter()
                .enumerate()
                .map(|(at, name)| (name.clone(), value(at)))
                .collect::<Value>())
        };
        let rows: Value = statement
            .query_map(rusqlite::params_from_iter(params), row)
            .unwrap()
            .map(Result::unwrap)
            .collect();
        Ok(json!([{ "success": true, "results": rows }]))
    }

    /// Access's applications, policies, tokens and logins, and D1's databases.
    fn collection(
        &mut self,
        method: &str,
        name: &str,
        rest: &[&str],
        request: &Request,
        body: &Value,
    ) -> Answer {
        self.made += 1;
        let (policies, made) =
            (self.collections.get("access/policies").cloned().unwrap_or_default(), self.made);
        let items = self.collections.entry(name.into()).or_default();
        let at = rest
            .first()
            .map(|id| items.iter().position(|item| item["id"] == *id).ok_or((404, 12_002)))
            .transpose()?;
        match (method, at, rest.get(1).copied()) {
            ("GET", None, _) => {
                let mut shown = items.clone();
                for item in &mut shown {
                    item["client_secret"].take();
                    let named = item["policies"].as_array().cloned().unwrap_or_default();
                    item["policies"] = policies
                        .iter()
                        .filter(|policy| named.contains(&policy["id"]))
                        .cloned()
                        .collect();
                }
                return page(shown, request);
            }
            ("POST", None, _) => {
                let id = format!("id{made}");
                items.push(json!({
                    "id": id,
                    "aud": format!("aud{made}"),
                    "client_id": format!("{made}.access"),
                    "client_secret": format!("service-secret-{made}"),
                }));
                merge(items.last_mut().unwrap(), body);
                if name == "d1/database" {
                    items.last_mut().unwrap()["uuid"] = id.into();
                }
            }
            ("PUT", Some(at), None) => merge(&mut items[at], body),
            ("POST", Some(at), Some("rotate")) => {
                items[at]["client_secret"] = format!("service-secret-{made}").into()
            }
            ("POST", Some(_), Some("refresh")) => {}
            ("POST", Some(_), Some("query")) => return self.query(body),
            ("DELETE", Some(at), None) => return Ok(items.remove(at)),
            _ => return Err((404, 7003)),
        }
        Ok(items[at.unwrap_or(items.len() - 1)].clone())
    }

    fn api(&mut self, request: &Request) -> Vec<u8> {
        let path: Vec<&str> = request.path.trim_start_matches("/client/v4/").split('/').collect();
        let (bearer, body) = (
            request.header("authorization").unwrap_or_default(),
            serde_json::from_str(&request.body).unwrap_or_default(),
        );
        let answer = match (request.method.as_str(), &path[..]) {
            (_, ["pages", "assets", ..])
                if !bearer.ends_with(&format!(".{}", self.upload_token)) =>
            {
                return http_reply("403 Forbidden", "", "Expired JWT");
            }
            ("POST", ["pages", "assets", step]) => self.assets(step, &body),
            _ if bearer != format!("Bearer {TOKEN}") => Err((403, 10_000)),
            ("GET", ["accounts"]) => page(vec![json!({ "id": ACCOUNT })], request),
            ("GET", ["accounts", ACCOUNT, "access", "organizations"]) => {
                self.has_team.then(|| json!({ "auth_domain": LOGIN })).ok_or((403, 9999))
            }
            (method, ["accounts", ACCOUNT, "pages", "projects", rest @ ..]) => {
                self.pages(method, rest, request, &body)
            }
            (method, ["accounts", ACCOUNT, product, name, rest @ ..]) => {
                self.collection(method, &format!("{product}/{name}"), rest, request, &body)
            }
            _ => Err((404, 7003)),
        };
        let (status, envelope) = match answer {
            Ok(result) => {
                (200, json!({ "success": true, "errors": [], "messages": [], "result": result }))
            }
            Err((status, code)) => (
                status,
                json!({ "success": false, "errors": [{ "code": code, "message": format!("error {code}") }] }),
            ),
        };
        http_reply(
            &format!("{status} -"),
            "Content-Type: application/json\r\n",
            &envelope.to_string(),
        )
    }
}

fn page(items: Vec<Value>, request: &Request) -> Answer {
    let number = |name: &str, usual: usize| {
        request.fields().get(name).map_or(usual, |value| value.parse().unwrap())
    };
    let size = number("per_page", 20);
    need(size <= 25)?;
    Ok(items.into_iter().skip(size * (number("page", 1) - 1)).take(size).collect())
}

impl Cloudflare {
    /// A new account, to which `hub` now goes for every HTTPS address. `None` if it cannot run here.
    pub fn start(hub: &mut Hub) -> Option<Self> {
        let state = Arc::new(Mutex::new(State {
            project: Value::Null,
            collections: BTreeMap::new(),
            assets: BTreeMap::new(),
            deployments: Vec::new(),
            deployed: 0,
            database: rusqlite::Connection::open_in_memory().unwrap(),
            has_team: true,
            unguarded: |_| false,
            runs_worker: true,
            login: LOGIN,
            stage: "success",
            upload_token: 0,
            fault: Box::new(|_| None),
            made: 0,
        }));
        let shared = Arc::clone(&state);
        let web = Web::new(move |request| {
            let mut state = shared.lock().unwrap();
            match (state.fault)(request) {
                Some((reply, is_carried_out)) => {
                    is_carried_out.then(|| state.api(request));
                    reply
                }
                None if request.path.starts_with("/client/v4/") => state.api(request),
                None => state.visit(request.header("host").unwrap(), request),
            }
        });
        let has_certificate = hub.certify(&format!(
            "DNS:api.cloudflare.com,DNS:{HOST},DNS:*.{HOST},DNS:hub.example.org"
        ));
        let mut node = Command::new("node");
        node.arg(project().join("tests/servers/https-proxy.mjs"))
            .arg(web.url.rsplit(':').next().unwrap());
        let (true, Ok(mut proxy)) = (
            has_certificate,
            node.current_dir(hub.path("")).stdout(Stdio::piped()).spawn().map(Running),
        ) else {
            skip("openssl and node");
            return None;
        };
        let port = BufReader::new(proxy.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        hub.variables.insert("HTTPS_PROXY", format!("http://127.0.0.1:{port}"));
        hub.variables.insert("SSL_CERT_FILE", hub.path("cert.pem").display().to_string());
        hub.variables.insert("CF_TOKEN", TOKEN.into());
        Some(Self { web, state, _proxy: proxy })
    }

    pub fn set_up(hub: &Hub, code: i32) -> Value {
        hub.exits(
            code,
            &["site", "setup", "--email", OWNER, "--name", "mira", "--secret-env", "CF_TOKEN"],
        )
    }

    /// A hub whose site is set up and published.
    pub fn published() -> Option<(Hub, Self)> {
        let mut hub = Hub::in_zone("UTC");
        let cloudflare = Self::start(&mut hub)?;
        Self::set_up(&hub, 0);
        hub.json(&["publish"]);
        Some((hub, cloudflare))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn page(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.state().live().files[name]).into_owned()
    }

    /// Whether `text` is in any file that was ever uploaded.
    pub fn has_seen(&self, text: &str) -> bool {
        self.state().assets.values().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    }
}

/// The token of a form, as a page has it.
pub fn token(page: &str, form: &str) -> String {
    let start = page.find(&format!("&quot;{form}.")).unwrap() + "&quot;".len();
    page[start..].split('&').next().unwrap().to_owned()
}
