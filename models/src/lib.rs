//! Language models at named seams. What a model says is data: it is checked here, and acts on nothing.

pub mod ask;
mod backends;
pub mod bookings;
pub mod converse;
pub mod page;
pub mod pass;
mod passage;
pub mod reflect;
pub mod score;
mod settings;
pub mod speech;
mod support;

use std::path::PathBuf;

pub use backends::{Fault, Request, Wire};
use hub::store::{Spending, Store, Usage};
use hub::{Clock, Error, Result};
use secrecy::SecretString;
use serde_json::Value;
pub use settings::{Backend, Job, Kind, Settings};

pub struct Models<'a> {
    pub settings: &'a Settings,
    /// Where spending is entered.
    pub store: &'a Store,
    pub clock: &'a Clock,
    /// The folder of the keys that are kept in files.
    pub secrets: PathBuf,
    pub locks: PathBuf,
}

/// A backend with its name.
pub type Named<'a> = (&'a str, &'a Backend);

impl Models<'_> {
    /// The first backend for a job.
    pub fn require(&self, job: Job) -> Result<Named<'_>> {
        let none = "no model is set up, so nothing is sent anywhere; `hub model add --help` lists \
                    the kinds";
        self.settings.chain(job).into_iter().next().ok_or_else(|| Error::Refused(none.into()))
    }

    pub fn key_file(&self, name: &str) -> PathBuf {
        self.secrets.join(name)
    }

    /// One call, within the budget. The outer error is the hub's, and the inner the model's.
    pub fn call(
        &self,
        job: Job,
        backend: Named<'_>,
        request: &Request,
    ) -> Result<Result<Value, Fault>> {
        let key = backend.1.key.as_ref().map(|key| key.read(&self.key_file(backend.0))).transpose();
        match key {
            Ok(key) => self.call_with(job, backend, key.as_ref(), request),
            Err(error) => Ok(Err(Fault::Unavailable(error.to_string()))),
        }
    }

    pub fn call_with(
        &self,
        job: Job,
        (name, backend): Named<'_>,
        key: Option<&SecretString>,
        request: &Request,
    ) -> Result<Result<Value, Fault>> {
        let most = backend.most_for(request);
        let entry = Spending {
            job: job.name().into(),
            backend: name.into(),
            model: backend.model.clone(),
            metered: backend.is_metered(),
            ..Spending::default()
        };
        let admit = |today: &[Spending]| {
            if entry.metered { self.settings.admit(today, most) } else { Ok(()) }
        };
        let call = match self.store.begin_call(self.clock.today(), &entry, most, admit) {
            Err(Error::Refused(reason)) => return Ok(Err(Fault::Unavailable(reason))),
            call => call?,
        };
        let (answer, used) = backends::send(backend, key, request, self);
        // What timed out may have been worked on to the end.
        let unreported =
            if matches!(answer, Err(Fault::Unavailable(_))) { Usage::default() } else { most };
        let used = used.map_or(unreported, |used| {
            backend.priced(used.input_tokens, used.output_tokens, used.dollars)
        });
        self.store.end_call(call, used, answer.is_err())?;
        Ok(answer)
    }

    /// From the first backend of the job's chain that gives one.
    fn first_answer(
        &self,
        job: Job,
        mut request: impl FnMut(&Backend) -> Request,
    ) -> Result<Value> {
        let mut problems = Vec::new();
        for (name, backend) in self.settings.chain(job) {
            match self.call(job, (name, backend), &request(backend))? {
                Ok(answer) => return Ok(answer),
                Err(fault) => problems.push(format!("{name}: {fault}")),
            }
        }
        Err(net::fault(format!("no model answered: {}", problems.join("; "))))
    }

    /// Checks that a backend answers, and keeps to a schema.
    pub fn test(&self, backend: Named<'_>, key: Option<&SecretString>) -> Result<()> {
        let request = Request {
            system: "You answer in JSON.".into(),
            prompt: r#"Answer with the object {"ok": true}."#.into(),
            schema: backends::object(&[("ok", serde_json::json!({ "type": "boolean" }))]),
            most_output: 200,
        };
        let answer = match key {
            Some(_) => self.call_with(Job::Test, backend, key, &request)?,
            None => self.call(Job::Test, backend, &request)?,
        };
        match answer {
            Ok(answer) if answer["ok"].is_boolean() => Ok(()),
            Ok(_) => Err(net::fault("it does not keep to a JSON schema; choose another model")),
            Err(fault) => Err(net::fault(fault)),
        }
    }
}
