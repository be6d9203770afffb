use std::collections::BTreeSet;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::mail::Mail;
use crate::mirror::Mirror;
use crate::{Body, Content, Dated, Details, Digest, Draft, Format};

fn source() -> Source {
    Source { name: "test".into(), kind: "test".into(), standing: false }
}

fn mail(number: usize, message_id: u8, references: &[u8], subject: &str) -> Change {
    let raw = number.to_string().into_bytes();
    let mail = Mail {
        message_id: Some(message_id.to_string()),
        references: references.iter().map(u8::to_string).collect(),
        ..Mail::default()
    };
    let date =
        Some(Dated::utc(Timestamp::from_second(1_700_000_000 + 900_000 * number as i64).unwrap()));
    let body = Body { text: format!("Mail {number}"), links: Vec::new() };
    let content = Content { title: subject.into(), date, details: Details::Mail(mail), body };
    let draft = Draft::unchanging(Digest::of(&raw), Format::Mime, raw, content);
    Change::Put(Box::new(Sighting {
        locator: None,
        labels: Vec::new(),
        signal: Packed::new(draft, 1).unwrap(),
    }))
}

/// Applies each batch and updates the mirror after it. Returns the mirror's files.
fn mirrored(batches: Vec<Vec<Change>>) -> BTreeSet<(PathBuf, Vec<u8>)> {
    let home = tempfile::tempdir().unwrap();
    let store = Store::create(&home.path().join("hub.db")).unwrap();
    let mirror = Mirror {
        folder: home.path().join("mirror"),
        since: None,
        state: home.path().join("state"),
    };
    for batch in batches {
        store.apply(vec![(source(), batch)], Timestamp::UNIX_EPOCH, &mut Tally::default()).unwrap();
        mirror.update(&store).unwrap();
    }
    assert_eq!(mirror.check(&store).unwrap().faults, Vec::<String>::new());
    let files = walkdir::WalkDir::new(&mirror.folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            (
                file.path().strip_prefix(home.path()).unwrap().to_owned(),
                std::fs::read(file.path()).unwrap(),
            )
        })
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_mirror_is_the_same_in_any_order_of_arrival(
        mails in prop::collection::vec((0..14u8, prop::collection::vec(0..20u8, 0..3), "[ab]"), 12),
        order in Just((0..12usize).collect::<Vec<_>>()).prop_shuffle(),
        batch in 1..5usize,
    ) {
        let put = |&number: &usize| mail(number, mails[number].0, &mails[number].1, &mails[number].2);
        let at_once = mirrored(vec![(0..12).map(|number| put(&number)).collect()]);
        prop_assert_eq!(mirrored(order.chunks(batch).map(|numbers| numbers.iter().map(put).collect()).collect()), at_once);
    }
}

#[test]
fn a_shared_message_id_joins_only_mails_on_one_topic() {
    assert_eq!(mirrored(vec![vec![mail(0, 1, &[], "Order"), mail(1, 1, &[], "Refund")]]).len(), 2);
    assert_eq!(
        mirrored(vec![vec![mail(0, 1, &[], "Order"), mail(1, 1, &[], "[list] Order")]]).len(),
        1
    );
}

#[test]
fn two_identities_with_one_short_id_stay_two_signals() {
    let home = tempfile::tempdir().unwrap();
    let store = Store::create(&home.path().join("hub.db")).unwrap();
    let twin = |last: u8| {
        let Change::Put(mut sighting) = mail(0, last, &[], "Twin") else { unreachable!() };
        sighting.signal.identity.0[31] = last;
        sighting.locator = Some(last.to_string());
        Change::Put(sighting)
    };
    let mut tally = Tally::default();
    store
        .apply(vec![(source(), vec![twin(1), twin(2), twin(2)])], Timestamp::UNIX_EPOCH, &mut tally)
        .unwrap();
    assert_eq!((tally.added, tally.unchanged), (2, 1));
}

#[test]
fn a_newer_store_is_refused_untouched() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("hub.db");
    let store = Store::create(&path).unwrap();
    store.sql.pragma_update(None, "user_version", 99).unwrap();
    store.settle().unwrap();
    drop(store);
    let before = std::fs::read(&path).unwrap();
    assert!(matches!(Store::open(&path), Err(Error::Newer(_))));
    assert_eq!(std::fs::read(&path).unwrap(), before);
}
