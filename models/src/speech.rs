//! A voice note's words, by whisper.cpp or by a service that speaks OpenAI's protocol.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hub::{AtPath, Result, text};
use net::secret::Secret;
use net::{child, fault, http};
use reqwest::multipart::{Form, Part};
use serde::Deserialize;

const DEADLINE: Duration = Duration::from_secs(300);
/// Of a longer recording, the start is heard.
const LONGEST_SECONDS: &str = "600";

/// `[voice]` in the configuration.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Voice {
    /// whisper.cpp's model file or, with `url`, the service's name for its model.
    pub model: String,
    pub program: Option<PathBuf>,
    pub url: Option<String>,
    pub key: Option<Secret>,
    pub language: Option<String>,
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().to_string_lossy().into_owned();
    child::run(child::seal(command, ["PATH"]), &[], DEADLINE, 1 << 20)
        .map_err(|failure| fault(format!("{name} {failure} {}", failure.complaint)))
}

/// whisper.cpp reads no Opus, which is what phones record.
fn to_wav(audio: &[u8], folder: &Path) -> Result<PathBuf> {
    let (original, wav) = (folder.join("voice"), folder.join("voice.wav"));
    std::fs::write(&original, audio).at(&original)?;
    // Only formats that name no other file or address.
    let input = "-nostdin -v error -protocol_whitelist file -format_whitelist \
                 ogg,mp3,mov,wav,matroska,flac,aac -i";
    run(Command::new("ffmpeg")
        .args(input.split(' '))
        .arg(&original)
        .args(["-t", LONGEST_SECONDS, "-ar", "16000", "-ac", "1", "-c:a", "pcm_s16le"])
        .arg(&wav))?;
    Ok(wav)
}

impl Voice {
    /// Fails unless all that it needs is installed.
    pub fn check(&self) -> Result<()> {
        let starts = |program: &Path| {
            child::run(Command::new(program).arg("-h"), &[], net::PATIENCE, 1 << 20).is_ok()
        };
        match self.url {
            _ if !starts("ffmpeg".as_ref()) => Err(fault("ffmpeg is not installed")),
            None if !starts(self.program()) => Err(fault("whisper.cpp's program is not there")),
            None if !Path::new(&self.model).exists() => Err(fault("its model file is not there")),
            _ => Ok(()),
        }
    }

    fn program(&self) -> &Path {
        self.program.as_deref().unwrap_or("whisper-cli".as_ref())
    }

    pub fn transcribe(&self, audio: &[u8], key_file: &Path) -> Result<String> {
        let folder = tempfile::tempdir().map_err(fault)?;
        let wav = to_wav(audio, folder.path())?;
        let heard = match &self.url {
            Some(url) => self.ask_service(url, std::fs::read(&wav).at(&wav)?, key_file)?,
            None => {
                let language = self.language.as_deref().unwrap_or("auto");
                String::from_utf8_lossy(&run(Command::new(self.program())
                    .args(["-nt", "-np", "-l", language, "-m", &self.model, "-f"])
                    .arg(wav))?)
                .into_owned()
            }
        };
        // Whisper names sounds in brackets, and says nothing if it cannot read the file.
        let words = text::one_line(&heard.replace("[BLANK_AUDIO]", ""));
        Some(words)
            .filter(|words| !words.is_empty())
            .ok_or_else(|| fault("no words could be made out"))
    }

    fn ask_service(&self, url: &str, wav: Vec<u8>, key_file: &Path) -> Result<String> {
        let url = net::parse_url(&format!(
            "{}/audio/transcriptions",
            url.trim_end_matches('/').trim_end_matches("/audio/transcriptions")
        ))?;
        if self.key.is_some() || !net::web::is_private(&url) {
            http::require_encryption(&url)?;
        }
        let file = Part::bytes(wav)
            .file_name("voice.wav")
            .mime_str("audio/wav")
            .map_err(http::describe)?;
        let form = Form::new()
            .part("file", file)
            .text("model", self.model.clone())
            .text("response_format", "json");
        let form = self
            .language
            .iter()
            .fold(form, |form, language| form.text("language", language.clone()));
        let mut request =
            http::patient_client(&url, DEADLINE)?.post(url).timeout(DEADLINE).multipart(form);
        if let Some(key) = &self.key {
            request = request.header(
                reqwest::header::AUTHORIZATION,
                http::authorization(None, &key.read(key_file)?)?,
            );
        }
        let body = net::runtime()?
            .block_on(http::fetch_once(request, 1 << 20))?
            .into_body("check `key` under [voice]")?;
        Ok(serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default()["text"]
            .as_str()
            .unwrap_or_default()
            .into())
    }
}
