use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// The text of a file that does not say how it is encoded.
pub fn text(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0.into_owned()
}
