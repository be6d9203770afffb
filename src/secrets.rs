//! Every secret that the hub holds, so that a check can see that none has got out.

use anyhow::Result;
use net::secret::Secret;
use secrecy::ExposeSecret;

use crate::Context;

/// A shorter one would be found in any page.
const SHORTEST: usize = 8;

/// Each with what it belongs to. Those that a command gives are left out, since it may ask the owner.
pub fn all(context: &Context) -> Result<Vec<(String, String)>> {
    let (config, home) = (context.config()?, &context.home);
    let sources = config.sources.iter().filter_map(|(name, source)| {
        Some((name.as_str(), source.collector().secret()?, home.secret(name)))
    });
    let models = config.models.backends.iter().filter_map(|(name, model)| {
        Some((name.as_str(), model.key.as_ref()?, home.model_keys().join(name)))
    });
    let site = [home.site_token(), home.site_service_secret()]
        .map(|file| ("Cloudflare", &Secret::File, file));
    let mut all = Vec::new();
    for (name, secret, file) in sources
        .chain(models)
        .chain(site)
        .filter(|(_, secret, _)| !matches!(secret, Secret::Command(_)))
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
