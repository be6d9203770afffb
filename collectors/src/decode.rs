use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// The text of a file that does not say how it is encoded.
pub fn text(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0.into_owned()
}

/// A stream that is too large to hold, as UTF-8. It is UTF-8 unless a byte order mark says otherwise.
pub fn stream(input: impl std::io::Read) -> impl std::io::Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(input)
}
