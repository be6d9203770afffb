//! The child process: a document on stdin, its text on stdout.

use std::error::Error;
use std::io::{self, BufReader, Cursor, Read, Write};

use calamine::Reader as _;
use quick_xml::events::Event;

use super::{Document, LONGEST_TEXT, PATIENCE};

/// The first argument of a process that is to read a document. The second is its kind.
pub const FLAG: &str = "--read-attachment";
/// The allocator sets aside a gigabyte of address space at the start, which counts towards this.
const MEMORY: u64 = 1280 << 20;

type Text = Result<String, Box<dyn Error>>;

pub fn serve(kind: &str) -> Result<(), Box<dyn Error>> {
    limit_self()?;
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let text = match Document::NAMES
        .iter()
        .find(|(_, name)| *name == kind)
        .ok_or("no such kind of document")?
        .0
    {
        Document::Pdf => pdf_extract::extract_text_from_mem(&bytes)?,
        Document::Office => office(&bytes)?,
        Document::Spreadsheet => spreadsheet(&bytes)?,
    };
    Ok(io::stdout().write_all(&text.as_bytes()[..text.floor_char_boundary(LONGEST_TEXT)])?)
}

fn limit_self() -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    // The limit on processor time ends a hang even if the parent has been killed.
    let limits = [
        (Resource::Data, MEMORY),
        (Resource::Cpu, PATIENCE.as_secs()),
        (Resource::Fsize, 0),
        (Resource::Core, 0),
    ];
    for (resource, limit) in limits {
        let limit = Some(getrlimit(resource).maximum.map_or(limit, |most| most.min(limit)));
        let set = setrlimit(resource, Rlimit { current: limit, maximum: limit });
        // macOS takes no limit on memory.
        if cfg!(target_os = "linux") {
            set?;
        }
    }
    Ok(())
}

fn office(bytes: &[u8]) -> Text {
    const PARTS: [&str; 7] = [
        "word/document",
        "word/header",
        "word/footer",
        "word/footnotes",
        "ppt/slides/slide",
        "ppt/notesSlides/notes",
        "content.xml",
    ];
    let (mut zip, mut text) = (zip::ZipArchive::new(Cursor::new(bytes))?, String::new());
    for at in 0..zip.len() {
        let part = zip.by_index(at)?;
        if !PARTS.iter().any(|start| part.name_raw().starts_with(start.as_bytes())) {
            continue;
        }
        let (mut xml, mut buffer, mut is_shown) =
            (quick_xml::Reader::from_reader(BufReader::new(part)), Vec::new(), true);
        while text.len() < LONGEST_TEXT {
            buffer.clear();
            match xml.read_event_into(&mut buffer)? {
                Event::Eof => break,
                // Field codes, deleted text and positions are character data too.
                Event::Start(tag) => {
                    is_shown = !["instrText", "delText", "posOffset", "align"]
                        .contains(&tag.local_name().as_ref())
                }
                event @ (Event::Text(_) | Event::GeneralRef(_)) if is_shown => {
                    crate::formats::xml::push_text(&event, &mut text)
                }
                Event::Empty(tag)
                    if ["tab", "br", "s", "line-break"].contains(&tag.local_name().as_ref()) =>
                {
                    text.push(' ')
                }
                Event::End(tag) if ["p", "h"].contains(&tag.local_name().as_ref()) => {
                    text.push('\n')
                }
                _ => {}
            }
        }
    }
    Ok(text)
}

fn spreadsheet(bytes: &[u8]) -> Text {
    let (mut workbook, mut text) =
        (calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?, String::new());
    for name in workbook.sheet_names() {
        text.extend([name.as_str(), "\n"]);
        // A sheet that is only a chart has no range.
        for row in workbook.worksheet_range(&name).iter().flat_map(calamine::Range::rows) {
            let cells: Vec<String> =
                row.iter().map(ToString::to_string).filter(|cell| !cell.is_empty()).collect();
            text.extend(
                (!cells.is_empty() && text.len() < LONGEST_TEXT).then(|| cells.join("\t") + "\n"),
            );
        }
    }
    Ok(text)
}
