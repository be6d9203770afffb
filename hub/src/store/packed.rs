//! Hashing and compression, done before the write lock is taken and on any thread.

use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};

use super::damaged;
use crate::{Attached, Body, Dated, Details, Digest, Draft, Format, Result};

/// A draft that is ready to be written.
#[derive(Debug)]
pub struct Packed {
    pub(super) identity: Digest,
    pub(super) version: Option<i64>,
    pub(super) format: Format,
    pub(super) size: i64,
    pub(super) sha256: Digest,
    pub(super) derivation: u32,
    pub(super) title: String,
    pub(super) date: Option<Dated>,
    pub(super) found: Option<Dated>,
    pub(super) details: Details,
    pub(super) details_json: String,
    pub(super) body: Vec<u8>,
    pub(super) original: Vec<u8>,
    pub(super) attached: Attached,
}

impl Packed {
    /// `derivation` is the version of the parsers that made the draft's content.
    pub fn new(draft: Draft, derivation: u32) -> Result<Self> {
        let content = draft.content;
        Ok(Self {
            identity: draft.identity,
            version: draft.version.map(|version| version.short()),
            format: draft.format,
            size: draft.raw.len() as i64,
            sha256: Digest::of(&draft.raw),
            derivation,
            title: content.title,
            date: content.date,
            found: draft.found,
            details_json: serde_json::to_string(&content.details).map_err(damaged)?,
            details: content.details,
            body: pack_body(content.body)?,
            original: compress(&draft.raw)?,
            attached: draft.attached,
        })
    }

    /// From when and until when, in seconds, the views of the present need it.
    pub(super) fn current(&self) -> (Option<i64>, Option<i64>) {
        let always = Some((i64::MIN, i64::MAX));
        match &self.details {
            Details::Event(series) => Some((series.not_before(), series.over_by())),
            Details::Task(task) if !task.done => always,
            Details::Person(contact) if contact.birthday.is_some() => always,
            _ => None,
        }
        .unzip()
    }
}

/// The links as one line of JSON, then the text.
fn pack_body(body: Body) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&body.links).map_err(damaged)?;
    bytes.push(b'\n');
    bytes.extend_from_slice(body.text.as_bytes());
    compress(&bytes)
}

pub(super) fn unpack_body(packed: &[u8]) -> Result<Body> {
    let mut text = String::from_utf8(decompress(packed)?).map_err(damaged)?;
    let end = text.find('\n').ok_or_else(|| damaged("a body is incomplete"))?;
    let links = serde_json::from_str(&text[..end]).map_err(damaged)?;
    text.drain(..=end);
    Ok(Body { text, links })
}

/// The fastest of the ordinary levels. Higher ones save little on a single mail.
const LEVEL: i32 = 1;

thread_local! {
    // Setting up a context costs more than compressing a small mail.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(LEVEL).unwrap_or_default());
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(super) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut packed =
        COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes)).map_err(damaged)?;
    packed.shrink_to_fit();
    Ok(packed)
}

pub(super) fn decompress(packed: &[u8]) -> Result<Vec<u8>> {
    /// SQLite's limit on a value; a larger size can only come from damage.
    const LARGEST: u64 = 1_000_000_000;
    let size = zstd::zstd_safe::get_frame_content_size(packed)
        .ok()
        .flatten()
        .filter(|&size| size <= LARGEST);
    let size = size.ok_or_else(|| damaged("compressed data is unreadable"))?;
    DECOMPRESSOR
        .with_borrow_mut(|decompressor| decompressor.decompress(packed, size as usize))
        .map_err(damaged)
}
