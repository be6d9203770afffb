//! The index's fields, and a signal as a document.

use std::sync::LazyLock;

use hub::mail::Person;
use hub::store::Places;
use hub::{Details, Kind, Signal, text};
use tantivy::TantivyDocument;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions,
};

pub const SPLITTER: &str = "words";
pub const KEY: &str = "key";
pub const SEQ: &str = "seq";
pub const DATE: &str = "date";
/// On what a search leaves out unless it asks: Spam, Trash, and whatever else but mail was deleted.
pub const SET_ASIDE: &str = "set-aside";

pub struct Fields {
    pub schema: Schema,
    pub key: Field,
    pub seq: Field,
    pub date: Field,
    pub size: Field,
    /// Exact facts, such as `kind:mail` and `label:\inbox`.
    pub tag: Field,
    pub title: Field,
    pub body: Field,
    pub from: Field,
    pub to: Field,
    pub cc: Field,
    pub filename: Field,
}

pub static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    let options = |indexing| TextOptions::default().set_indexing_options(indexing);
    let words = options(
        TextFieldIndexing::default()
            .set_tokenizer(SPLITTER)
            .set_index_option(IndexRecordOption::WithFreqsAndPositions),
    );
    let mut builder = Schema::builder();
    Fields {
        key: builder.add_i64_field(KEY, INDEXED | FAST),
        seq: builder.add_i64_field(SEQ, FAST),
        date: builder.add_i64_field(DATE, FAST),
        size: builder.add_i64_field("size", FAST),
        tag: builder.add_text_field(
            "tag",
            options(TextFieldIndexing::default().set_tokenizer("raw").set_fieldnorms(false)),
        ),
        title: builder.add_text_field("title", words.clone()),
        body: builder.add_text_field("body", words.clone()),
        from: builder.add_text_field("from", words.clone()),
        to: builder.add_text_field("to", words.clone()),
        cc: builder.add_text_field("cc", words.clone()),
        filename: builder.add_text_field("filename", words),
        schema: builder.build(),
    }
});

/// Gmail searches the label "Home/Big repairs" as `label:home-big-repairs`.
pub fn label_tag(label: &str) -> String {
    if label.starts_with('\\') {
        format!("label:{label}")
    } else {
        format!("label:{}", text::slug(label, 200))
    }
}

pub fn source_tag(source: &str) -> String {
    format!("source:{}", text::fold(source))
}

pub fn document(signal: &Signal, body: &str, attached: &str, places: &Places) -> TantivyDocument {
    let fields = &*FIELDS;
    let mut document = TantivyDocument::with_capacity(body.len() + 512);
    document.add_i64(fields.key, signal.key);
    document.add_i64(fields.seq, signal.seq);
    document.add_i64(fields.size, signal.size);
    if let Some(date) = signal.instant() {
        document.add_i64(fields.date, date.as_second());
    }
    document.add_text(fields.title, &signal.title);
    document.add_text(fields.body, body);
    if !attached.is_empty() {
        document.add_text(fields.body, attached);
    }

    let mut tags = vec![format!("kind:{}", signal.kind().name())];
    tags.extend(places.labels().map(label_tag));
    // An import goes by its file's name as well as by its path.
    let sources = places.0.iter().flat_map(|place| {
        [Some(place.source.as_str()), place.source.rsplit_once('/').map(|(_, name)| name)]
    });
    tags.extend(sources.flatten().map(source_tag));
    tags.extend(signal.removed.then(|| "is:removed".to_owned()));
    tags.extend(
        (places.discarded() || (signal.removed && signal.kind() != Kind::Mail))
            .then(|| SET_ASIDE.to_owned()),
    );
    match &signal.details {
        Details::Mail(mail) => {
            let people: [(Field, &[Person]); 3] =
                [(fields.from, mail.from.as_slice()), (fields.to, &mail.to), (fields.cc, &mail.cc)];
            for (field, people) in people {
                people.iter().for_each(|person| document.add_text(field, person.to_string()));
            }
            mail.attachments
                .iter()
                .for_each(|attachment| document.add_text(fields.filename, &attachment.name));
            tags.extend((!mail.attachments.is_empty()).then(|| "has:attachment".to_owned()));
        }
        Details::Task(task) => {
            tags.push(if task.done { "is:done" } else { "is:open" }.to_owned());
            tags.extend(task.tags.iter().chain(&task.project).map(|tag| label_tag(tag)));
            for name in
                task.tags.iter().chain(&task.project).filter(|name| !signal.title.contains(*name))
            {
                document.add_text(fields.body, name);
            }
        }
        Details::Feed(article) => {
            article
                .author
                .iter()
                .chain([&article.feed])
                .for_each(|name| document.add_text(fields.from, name));
        }
        _ => {}
    }
    tags.iter().for_each(|tag| document.add_text(fields.tag, tag));
    document
}
