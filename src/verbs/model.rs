use anyhow::{Context as _, Result, bail};
use models::{Backend, Job, Kind};
use net::secret::{self, Secret};
use serde::Serialize;

use crate::config::{self, Config};
use crate::registry::{Class, Outcome, Usage, Verb, register};
use crate::screen::{Screen, dim, verdict};
use crate::{Context, prompt};

const PROFILE: &str = include_str!("../profile.default.md");

/// Add a model, at the end of the chain of those that are tried
///
/// From then on it is shown parts of your mail: `hub score --dry-run` prints which.
#[derive(clap::Args)]
pub struct ModelAdd {
    /// What runs it
    kind: KindName,
    /// Your name for it [default: the kind]
    #[arg(value_parser = super::source_add::name)]
    name: Option<String>,
    /// The model, as its service names it
    #[arg(long)]
    model: Option<String>,
    /// The server, such as http://127.0.0.1:8080/v1 for llama.cpp
    #[arg(long)]
    url: Option<String>,
    /// For claude: the program, if it is not on the PATH
    #[arg(long, value_name = "PATH")]
    program: Option<std::path::PathBuf>,
    /// Dollars for a million tokens in and out, such as 1,5
    #[arg(long, value_name = "IN,OUT", value_delimiter = ',')]
    price: Vec<f64>,
    /// Read the key from this variable at each run, instead of asking for it
    #[arg(long, value_name = "VAR")]
    secret_env: Option<String>,
    /// Add it without trying it
    #[arg(long)]
    no_test: bool,
}
register!(ModelAdd);

#[derive(Clone, Copy, clap::ValueEnum)]
enum KindName {
    /// Your installed and logged-in `claude` program
    Claude,
    /// Anthropic's API, with a key
    Anthropic,
    /// OpenAI or, with --url, llama.cpp and any other server that speaks its protocol
    Openai,
    /// OpenRouter, limited to providers that keep no data
    Openrouter,
    /// Ollama
    Ollama,
}

#[derive(Serialize)]
pub struct Changed {
    name: String,
    #[serde(skip)]
    message: String,
}

impl ModelAdd {
    fn backend(&self) -> Result<(String, Backend)> {
        let (kind, name, usual) = match self.kind {
            KindName::Claude => (Kind::Claude, "claude", Some("haiku")),
            KindName::Anthropic => (Kind::Anthropic, "anthropic", Some("claude-haiku-4-5")),
            // llama.cpp serves the one model that it was started with.
            KindName::Openai => (Kind::Openai, "openai", self.url.as_ref().map(|_| "default")),
            KindName::Openrouter => (Kind::Openrouter, "openrouter", None),
            KindName::Ollama => (Kind::Ollama, "ollama", None),
        };
        let price = match self.price[..] {
            [] => (kind == Kind::Anthropic && self.model.is_none()).then_some([1.0, 5.0]),
            [input, output] => Some([input, output]),
            _ => return Err(Usage("give two prices, in and out, like --price 1,5".into()).into()),
        };
        let url = self
            .url
            .as_deref()
            .map(net::parse_url)
            .transpose()
            .map_err(|error| Usage(error.to_string()))?;
        let url = url.map(|url| {
            if kind == Kind::Openai && url.path() == "/" { format!("{url}v1") } else { url.into() }
        });
        let model = self
            .model
            .as_deref()
            .or(usual)
            .ok_or_else(|| Usage("name the model with --model".into()))?;
        let program = self
            .program
            .as_deref()
            .map(std::path::absolute)
            .transpose()?
            .map(|path| path.display().to_string());
        let mut backend = Backend {
            kind,
            model: model.into(),
            url,
            program,
            key: None,
            price,
            context: None,
            deadline_seconds: None,
        };
        let needs_key = kind == Kind::Anthropic || (kind != Kind::Claude && !backend.is_local());
        backend.key =
            self.secret_env.clone().map(Secret::Env).or(needs_key.then_some(Secret::File));
        Ok((self.name.clone().unwrap_or(name.into()), backend))
    }
}

impl Verb for ModelAdd {
    const NAME: &'static str = "model add";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        let (name, backend) = self.backend()?;
        let ask = || prompt::secret("API key", "key", prompt::OR_VARIABLE);
        let key = (backend.key == Some(Secret::File)).then(ask).transpose()?;
        crate::intake::catch_up(context)?;
        let models = context.models()?;
        if !self.no_test {
            models
                .test((&name, &backend), key.as_ref())
                .with_context(|| format!("{name} was not added"))?;
        }
        key.map_or(Ok(()), |key| secret::save(&models.key_file(&name), &key))?;
        let mut chain = if models.settings.chain.is_empty() {
            Vec::from_iter(models.settings.backends.keys())
        } else {
            Vec::from_iter(&models.settings.chain)
        };
        chain.extend((!chain.contains(&&name)).then_some(&name));
        Config::edit(&context.home, |document| {
            config::table(document, &["models"])["chain"] =
                toml_edit::value(toml_edit::Array::from_iter(chain));
            config::put(document, &["models", "backends"], &name, &backend)
        })?;
        let profile = context.home.profile();
        if !profile.exists() {
            hub::files::replace_durably(&profile, PROFILE.as_bytes())?;
        }
        let message = format!(
            "Added {name}. Say what matters to you in {}, then see what it would be sent with \
             `hub score --dry-run`.",
            profile.display()
        );
        Ok(Changed { name, message })
    }
}

/// Remove a model and its key
#[derive(clap::Args)]
pub struct ModelRemove {
    /// Your name for it
    name: String,
}
register!(ModelRemove);

impl Verb for ModelRemove {
    const NAME: &'static str = "model remove";
    const CLASS: Class = Class::Local;
    type Output = Changed;

    fn run(self, context: &Context) -> Result<Changed> {
        let (Self { name }, models) = (self, context.models()?);
        if !models.settings.backends.contains_key(&name) {
            bail!("there is no model called {name}; `hub model list` lists them");
        }
        Config::edit(&context.home, |document| {
            let table = config::table(document, &["models"]);
            let leave = |chain: &mut toml_edit::Item| {
                chain
                    .as_array_mut()
                    .into_iter()
                    .for_each(|chain| chain.retain(|one| one.as_str() != Some(&name)))
            };
            leave(&mut table["chain"]);
            table["jobs"]
                .as_table_like_mut()
                .into_iter()
                .flat_map(|jobs| jobs.iter_mut())
                .for_each(|(_, chain)| leave(chain));
            table["backends"].as_table_like_mut().map(|backends| backends.remove(&name));
            Ok(())
        })?;
        hub::files::remove(&models.key_file(&name))?;
        Ok(Changed { message: format!("Removed {name}."), name })
    }
}

impl Outcome for Changed {
    fn show(&self, screen: &mut Screen<'_>) {
        screen.line(&self.message);
    }
}

/// List your models, and the jobs that each is tried for
#[derive(clap::Args)]
pub struct ModelList {
    /// Try each with one small call
    #[arg(long)]
    pub test: bool,
}
register!(ModelList);

#[derive(Serialize)]
pub struct Listed {
    pub models: Vec<Model>,
}

#[derive(Serialize)]
pub struct Model {
    pub name: String,
    kind: Kind,
    model: String,
    url: String,
    jobs: Vec<&'static str>,
    /// With --test.
    ok: Option<bool>,
    pub error: Option<String>,
}

impl Verb for ModelList {
    const NAME: &'static str = "model list";
    const CLASS: Class = Class::Local;
    type Output = Listed;

    fn run(self, context: &Context) -> Result<Listed> {
        let models = context.models()?;
        let list = models.settings.backends.iter().map(|(name, backend)| {
            let is_in =
                |job: &Job| models.settings.chain(*job).iter().any(|(other, _)| other == name);
            let error = self
                .test
                .then(|| models.test((name, backend), None).err().map(|error| error.to_string()));
            Model {
                name: name.clone(),
                kind: backend.kind,
                model: backend.model.clone(),
                url: backend.url().into(),
                jobs: [Job::Score, Job::Ask, Job::Chat]
                    .into_iter()
                    .filter(is_in)
                    .map(Job::name)
                    .collect(),
                ok: error.as_ref().map(Option::is_none),
                error: error.flatten(),
            }
        });
        Ok(Listed { models: list.collect() })
    }
}

impl Outcome for Listed {
    fn show(&self, screen: &mut Screen<'_>) {
        let row = |one: &Model| {
            [
                one.name.clone(),
                one.model.clone(),
                dim(&one.url),
                one.jobs.join(", "),
                one.ok.map(verdict).unwrap_or_default(),
                one.error.clone().unwrap_or_default(),
            ]
        };
        screen.table("", self.models.iter().map(row), &[]);
        if self.models.is_empty() {
            screen.hint(
                "No model is set up, so nothing is sent anywhere. `hub model add --help` lists \
                 the kinds.",
            );
        }
    }

    fn succeeded(&self) -> bool {
        self.models.iter().all(|model| model.error.is_none())
    }
}
