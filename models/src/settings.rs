//! `[models]` in the configuration.

use std::collections::BTreeMap;
use std::time::Duration;

use hub::store::{Spending, Usage};
use hub::{Error, Result};
use net::secret::Secret;
use serde::{Deserialize, Serialize};

use crate::{Named, Request};

/// Hosted models may think before they answer, and that counts as output.
const THINKING_TOKENS: u32 = 2000;

/// Where no price is known, the budget takes a high one.
fn at_most(input_tokens: i64, output_tokens: i64) -> f64 {
    (5 * input_tokens + 25 * output_tokens) as f64 / 1e6
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub daily_dollars: f64,
    pub daily_tokens: u32,
    /// The sources of which no model sees anything.
    pub exclude: Vec<String>,
    /// The backends to try, in order.
    pub chain: Vec<String>,
    /// Chains of their own for single jobs.
    pub jobs: BTreeMap<Job, Vec<String>>,
    pub backends: BTreeMap<String, Backend>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            daily_dollars: 0.5,
            daily_tokens: 300_000,
            exclude: Vec::new(),
            chain: Vec::new(),
            jobs: BTreeMap::new(),
            backends: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Job {
    Score,
    Ask,
    Chat,
    #[serde(skip)]
    Test,
}

impl Job {
    pub fn name(self) -> &'static str {
        match self {
            Self::Score => "score",
            Self::Ask => "ask",
            Self::Chat => "chat",
            Self::Test => "test",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The owner's installed `claude` program.
    Claude,
    Anthropic,
    /// OpenAI, or any server that speaks its protocol.
    Openai,
    Openrouter,
    Ollama,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Backend {
    pub kind: Kind,
    pub model: String,
    pub url: Option<String>,
    /// For `claude`: the program, if it is not on the PATH by that name.
    pub program: Option<String>,
    pub key: Option<Secret>,
    /// Dollars for a million tokens in, and out.
    pub price: Option<[f64; 2]>,
    /// How many tokens it can hold, the answer included.
    pub context: Option<u32>,
    pub deadline_seconds: Option<u16>,
}

impl Settings {
    /// What is wrong with it, if anything is.
    pub fn mistake(&self) -> Option<String> {
        let mut named = self.jobs.values().flatten().chain(&self.chain);
        let is_sum = |dollars: &f64| dollars.is_finite() && *dollars >= 0.0;
        let mut sums = self
            .backends
            .values()
            .flat_map(|backend| backend.price.iter().flatten())
            .chain([&self.daily_dollars]);
        if let Some(unknown) = named.find(|name| !self.backends.contains_key(*name)) {
            return Some(format!("there is no [models.backends.{unknown}]"));
        }
        if self.backends.values().any(|backend| backend.context() < 2048) {
            return Some("a context must be at least 2048 tokens".into());
        }
        (!sums.all(is_sum)).then(|| "a price or a budget must be a number from 0 up".into())
    }

    /// The backends to try for a job, in order.
    pub fn chain(&self, job: Job) -> Vec<Named<'_>> {
        let named = self.jobs.get(&job).or(Some(&self.chain).filter(|chain| !chain.is_empty()));
        let names: Vec<&String> =
            named.map_or_else(|| self.backends.keys().collect(), |names| names.iter().collect());
        names
            .into_iter()
            .filter_map(|name| Some((name.as_str(), self.backends.get(name)?)))
            .collect()
    }

    /// The dollars and tokens that count against the budget.
    pub fn spent(calls: &[Spending]) -> (f64, i64) {
        calls.iter().filter(|calls| calls.metered).fold((0.0, 0), |(dollars, tokens), calls| {
            (
                dollars + calls.dollars.unwrap_or(at_most(calls.input_tokens, calls.output_tokens)),
                tokens + calls.input_tokens + calls.output_tokens,
            )
        })
    }

    pub(crate) fn admit(&self, today: &[Spending], most: Usage) -> Result<()> {
        let (dollars, tokens) = Self::spent(today);
        let is_over = dollars >= self.daily_dollars
            || dollars
                + most
                    .dollars
                    .unwrap_or(at_most(most.input_tokens.into(), most.output_tokens.into()))
                > self.daily_dollars
            || tokens + i64::from(most.input_tokens + most.output_tokens)
                > self.daily_tokens.into();
        if is_over {
            return Err(Error::Refused(
                "today's budget is used up; `hub costs` shows it, and [models] in config.toml \
                 sets it"
                    .into(),
            ));
        }
        Ok(())
    }
}

impl Backend {
    pub fn url(&self) -> &str {
        let usual = match self.kind {
            Kind::Claude => self.program.as_deref().unwrap_or("claude"),
            Kind::Anthropic => "https://api.anthropic.com",
            Kind::Openai => "https://api.openai.com/v1",
            Kind::Openrouter => "https://openrouter.ai/api/v1",
            Kind::Ollama => "http://127.0.0.1:11434",
        };
        self.url.as_deref().unwrap_or(usual).trim_end_matches('/')
    }

    /// Whether it runs on the owner's own machine or network.
    pub fn is_local(&self) -> bool {
        self.kind != Kind::Claude
            && net::parse_url(self.url()).is_ok_and(|url| net::web::is_private(&url))
    }

    pub fn is_metered(&self) -> bool {
        !self.is_local() || self.price.is_some() || self.key.is_some()
    }

    pub fn context(&self) -> u32 {
        self.context.unwrap_or(if self.is_metered() { 16_000 } else { 4096 })
    }

    pub fn deadline(&self) -> Duration {
        Duration::from_secs(
            self.deadline_seconds.unwrap_or(if self.is_local() { 180 } else { 90 }).into(),
        )
    }

    /// The most that a request may use.
    pub(crate) fn most_for(&self, request: &Request) -> Usage {
        let output = request.most_output + if self.is_local() { 0 } else { THINKING_TOKENS };
        let most = self.priced(request.input_tokens(), output, None);
        // These report their cost, so a call with none would pass for free.
        let reports = matches!(self.kind, Kind::Claude | Kind::Openrouter);
        Usage {
            dollars: most
                .dollars
                .or(reports.then(|| at_most(most.input_tokens.into(), output.into()))),
            ..most
        }
    }

    /// `reported` is the cost that the backend itself gave.
    pub(crate) fn priced(
        &self,
        input_tokens: u32,
        output_tokens: u32,
        reported: Option<f64>,
    ) -> Usage {
        let listed = self.price.map(|[input, output]| {
            (input * f64::from(input_tokens) + output * f64::from(output_tokens)) / 1e6
        });
        let dollars = reported
            .filter(|dollars| *dollars >= 0.0)
            .or(listed)
            .or((!self.is_metered()).then_some(0.0));
        Usage { input_tokens, output_tokens, dollars }
    }
}
