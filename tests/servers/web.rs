//! A web server whose every answer a test writes.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::{Arc, Mutex};

use super::http_reply;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    headers: Vec<String>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter().filter_map(|line| line.split_once(':'));
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// The fields of its query and its form.
    pub fn fields(&self) -> std::collections::BTreeMap<String, String> {
        form_urlencoded::parse(format!("{}&{}", self.query, self.body).as_bytes())
            .into_owned()
            .collect()
    }
}

type Handler = Arc<dyn Fn(&Request) -> Vec<u8> + Send + Sync>;

pub struct Web {
    pub url: String,
    state: Arc<Mutex<(Handler, Vec<Request>)>>,
}

pub fn ok(body: &str) -> Vec<u8> {
    http_reply("200 OK", "", body)
}

impl Web {
    pub fn new(handler: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let state = Arc::new(Mutex::new((Arc::new(handler) as Handler, Vec::new())));
        let shared = Arc::clone(&state);
        let port = super::listen(move |stream| {
            let mut input = BufReader::new(&stream);
            while let Some(request) = read(&mut input) {
                let handler = Arc::clone(&shared.lock().unwrap().0);
                shared.lock().unwrap().1.push(request.clone());
                let reply = handler(&request);
                if reply.is_empty() || (&stream).write_all(&reply).is_err() {
                    break;
                }
            }
        });
        Self { url: format!("http://127.0.0.1:{port}"), state }
    }

    pub fn serving(reply: Vec<u8>) -> Self {
        Self::new(move |_| reply.clone())
    }

    /// From now on, gives this to everyone. With nothing to give, it hangs up.
    pub fn serve(&self, reply: Vec<u8>) {
        self.handle(move |_| reply.clone());
    }

    pub fn handle(&self, handler: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) {
        self.state.lock().unwrap().0 = Arc::new(handler);
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().1)
    }
}

fn read(input: &mut impl BufRead) -> Option<Request> {
    let headers: Vec<String> =
        input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = headers.first()?.split(' ');
    let (method, target) = (words.next()?.to_owned(), words.next()?);
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut request =
        Request { method, path: path.into(), query: query.into(), body: String::new(), headers };
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    input.take(length).read_to_string(&mut request.body).ok()?;
    Some(request)
}
