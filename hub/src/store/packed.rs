//! Hashing and compression, done before the write lock is taken and on any thread.

use std::cell::RefCell;

use zstd::bulk::Compressor;
use zstd::zstd_safe::{CCtx, DCtx};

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
            body: pack_body(content.body, &draft.raw)?,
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

/// No zstd frame starts with this.
const LEANS_ON_ORIGINAL: u8 = 1;

/// The links as one line of JSON, then the text. Most of that is in the original too, which as its
/// dictionary saves a fifth of the store. A large one would be slow to read for each snippet.
fn pack_body(body: Body, original: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&body.links).map_err(damaged)?;
    bytes.push(b'\n');
    bytes.extend_from_slice(body.text.as_bytes());
    // Bytes that start as a trained dictionary does would be taken for one.
    if !(256..64 << 10).contains(&original.len()) || original.starts_with(&[0x37, 0xa4, 0x30, 0xec])
    {
        return compress(&bytes);
    }
    let mut packed = Vec::with_capacity(zstd::zstd_safe::compress_bound(bytes.len()));
    LEANING
        .with_borrow_mut(|context| {
            context.compress_using_dict(&mut packed, &bytes, original, LEVEL)
        })
        .map_err(|code| damaged(zstd::zstd_safe::get_error_name(code)))?;
    Ok([&[LEANS_ON_ORIGINAL], &packed[..]].concat())
}

pub(super) fn unpack_body(
    packed: &[u8],
    original: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Body> {
    let bytes = match packed {
        [LEANS_ON_ORIGINAL, frame @ ..] => decompress_with(frame, &original()?),
        _ => decompress(packed),
    };
    let mut text = String::from_utf8(bytes?).map_err(damaged)?;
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
    static LEANING: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

pub(super) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut packed =
        COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes)).map_err(damaged)?;
    packed.shrink_to_fit();
    Ok(packed)
}

pub(super) fn decompress(packed: &[u8]) -> Result<Vec<u8>> {
    decompress_with(packed, &[])
}

fn decompress_with(packed: &[u8], dictionary: &[u8]) -> Result<Vec<u8>> {
    /// SQLite's limit on a value; a larger size can only come from damage.
    const LARGEST: u64 = 1_000_000_000;
    let size = zstd::zstd_safe::get_frame_content_size(packed)
        .ok()
        .flatten()
        .filter(|&size| size <= LARGEST);
    let size = size.ok_or_else(|| damaged("compressed data is unreadable"))?;
    let mut bytes = Vec::with_capacity(size as usize);
    let unpacked = DECOMPRESSOR
        .with_borrow_mut(|context| context.decompress_using_dict(&mut bytes, packed, dictionary));
    unpacked.map(|_| bytes).map_err(|code| damaged(zstd::zstd_safe::get_error_name(code)))
}
