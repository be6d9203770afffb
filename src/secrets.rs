//! Every secret that the hub holds, so that a check can see that none has got out.

use std::path::PathBuf;

use anyhow::Result;
use net::secret::Secret;
use secrecy::ExposeSecret;

use crate::Context;

/// A shorter one would be found in any page.
const SHORTEST: usize = 8;

/// Each with what it belongs to, and the file that it is in if it is in one.
fn known(context: &Context) -> Result<Vec<(&str, &Secret, PathBuf)>> {
    let (config, home) = (context.config()?, &context.home);
    let sources = config.sources.iter().filter_map(|(name, source)| {
        Some((name.as_str(), source.collector().secret()?, home.secret(name)))
    });
    let models = config.models.backends.iter().filter_map(|(name, model)| {
        Some((name.as_str(), model.key.as_ref()?, home.model_keys().join(name)))
    });
    let bots = config
        .chat
        .iter()
        .map(|(&service, settings)| (service.name(), &settings.token, home.chat_token(service)));
    let voice = config
        .voice
        .iter()
        .filter_map(|voice| Some(("voice", voice.key.as_ref()?, home.voice_key())));
    let files = [
        ("Cloudflare", home.site_token()),
        ("Cloudflare", home.site_service_secret()),
        ("the ping", home.ping_address()),
    ];
    Ok(sources
        .chain(models)
        .chain(bots)
        .chain(voice)
        .chain(config.backup.iter().filter_map(|backup| {
            Some(("the backups", backup.passphrase.as_ref()?, home.backup_passphrase()))
        }))
        .chain(config.agent.secret.iter().map(|secret| ("the agent", secret, home.agent_secret())))
        .chain(files.map(|(name, file)| (name, &Secret::File, file)))
        .collect())
}

/// The variables that secrets are read from.
pub fn variables(context: &Context) -> Result<Vec<&str>> {
    let named = known(context)?.into_iter().filter_map(|(_, secret, _)| {
        if let Secret::Env(name) = secret { Some(name.as_str()) } else { None }
    });
    Ok(named.collect())
}

/// Each after what it belongs to. Those that a command gives are left out, since it may ask the owner.
pub fn all(context: &Context) -> Result<Vec<(String, String)>> {
    let (home, mut all) = (&context.home, Vec::new());
    for (name, secret, file) in
        known(context)?.into_iter().filter(|(_, secret, _)| !matches!(secret, Secret::Command(_)))
    {
        all.extend(
            secret
                .read(&file)
                .ok()
                .map(|value| (name.to_owned(), value.expose_secret().trim().to_owned())),
        );
    }
    if home.form_keys().exists() {
        all.extend(
            forms::Keys::load(&home.form_keys())?
                .secrets()
                .map(|key| ("the forms".to_owned(), key.to_owned())),
        );
    }
    all.retain(|(_, secret)| secret.len() >= SHORTEST);
    Ok(all)
}
