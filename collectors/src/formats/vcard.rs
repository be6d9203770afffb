//! vCard 2.1, 3 and 4: one person a card.

use std::collections::HashMap;

use calcard::vcard::{VCard, VCardEntry, VCardProperty as Property, VCardValue as Value};
use hub::people::{Birthday, Contact};
use hub::{Body, Content, Details, Digest, Draft, Format, text};
use jiff::civil::Date;

use super::Item;
use crate::decode;

/// Apple writes 1604 for "no year", and others 1900 or less.
const FIRST_REAL_YEAR: i16 = 1901;

/// An error means that the file is not a complete listing, so none of it may be used.
pub fn split(bytes: &[u8]) -> Result<Vec<Item>, String> {
    let (mut items, mut open) = (Vec::new(), None::<String>);
    let (mut seen, mut any) = (HashMap::<String, usize>::new(), false);
    for line in decode::text(bytes).replace("\r\n", "\n").split(['\r', '\n']) {
        let is = |wanted: &str| {
            line.trim_end().trim_start_matches('\u{feff}').eq_ignore_ascii_case(wanted)
        };
        // A missing END costs nothing: the next card closes the last.
        if let Some(card) = open.take_if(|_| is("BEGIN:VCARD") || is("END:VCARD")) {
            let text = format!("BEGIN:VCARD\r\n{card}END:VCARD\r\n");
            let card = parse(&text).ok();
            any = true;
            if !card.as_ref().is_some_and(is_group) {
                let name = card.as_ref().map(known_by).unwrap_or_default();
                let nth = seen.entry(name.clone()).and_modify(|nth| *nth += 1).or_insert(1);
                items.push(Item { locator: format!("{name} {nth}"), format: Format::Vcard, text });
            }
        }
        match &mut open {
            Some(card) => card.extend([line, "\r\n"]),
            None => open = is("BEGIN:VCARD").then(String::new),
        }
    }
    if open.is_some() || !any {
        return Err("it is cut short, as it does not end with END:VCARD; export it again".into());
    }
    Ok(items)
}

fn parse(card: &str) -> Result<VCard, String> {
    match calcard::Parser::new(card).entry() {
        calcard::Entry::VCard(card) => Ok(card),
        _ => Err("a card is no valid vCard".into()),
    }
}

fn is_group(card: &VCard) -> bool {
    let kinds = [Property::Kind, Property::Other("X-ADDRESSBOOKSERVER-KIND".into())];
    kinds.iter().any(|kind| all(card, kind).iter().any(|kind| kind.eq_ignore_ascii_case("group")))
}

/// Its UID. Google's exports have none, so there a person is their name and first address or number.
fn known_by(card: &VCard) -> String {
    all(card, &Property::Uid).pop().unwrap_or_else(|| {
        let reach = all(card, &Property::Email).into_iter().chain(all(card, &Property::Tel)).next();
        text::fold(&format!("{} {}", name(card), reach.unwrap_or_default()))
    })
}

fn parts(entry: &VCardEntry) -> Vec<String> {
    let part = |value: &Value| match value {
        Value::Component(parts) => parts.join(" "),
        other => other.as_text().unwrap_or_default().to_owned(),
    };
    entry.values.iter().map(|value| text::clean(part(value).trim())).collect()
}

fn all(card: &VCard, property: &Property) -> Vec<String> {
    let values = card.properties(property).map(|entry| text::listed(parts(entry), ", "));
    values.filter(|value| !value.is_empty()).collect()
}

fn name(card: &VCard) -> String {
    let structured = card.property(&Property::N).map(|entry| {
        let parts = parts(entry);
        text::listed([1, 2, 0].into_iter().filter_map(|at| parts.get(at)), " ")
    });
    let others = [Property::Nickname, Property::Org, Property::Email, Property::Tel]
        .map(|property| all(card, &property));
    let mut names =
        all(card, &Property::Fn).into_iter().chain(structured).chain(others.into_iter().flatten());
    text::shorten(&text::one_line(&names.find(|name| !name.is_empty()).unwrap_or_default()), 200)
}

/// From its line, because calcard drops a date that is spelled as in another version of vCard.
fn birthday(line: &str) -> Option<Birthday> {
    let (name, value) = line.split_once(':')?;
    name.split(';').next()?.rsplit('.').next().filter(|name| name.eq_ignore_ascii_case("BDAY"))?;
    let value = value.trim().split(['T', ' ']).next()?.replace("--", "1604-");
    let packed = || Date::strptime("%Y%m%d", value.replacen('-', "", 1)).ok();
    let day = hub::when::day(&value).or_else(packed).or_else(|| {
        Date::strptime("%d.%m.%Y", &value).ok().filter(|day| day.year() >= FIRST_REAL_YEAR)
    })?;
    Some(Birthday {
        year: Some(day.year()).filter(|year| *year >= FIRST_REAL_YEAR),
        month: day.month(),
        day: day.day(),
    })
}

pub(super) fn draft(item: Item) -> Result<Draft, String> {
    let identity = Digest::of_parts(&[b"person", item.locator.as_bytes()]);
    let content = read(&item.text)?;
    Ok(Draft::editable(identity, Format::Vcard, item.text.into(), content))
}

pub fn read(card: &str) -> Result<Content, String> {
    let (birthday, card) = (card.lines().find_map(birthday), parse(card)?);
    let lines =
        |property: &Property| all(&card, property).into_iter().map(|value| text::one_line(&value));
    let contact = Contact {
        emails: lines(&Property::Email).map(|address| address.to_lowercase()).collect(),
        phones: lines(&Property::Tel)
            .map(|number| number.trim_start_matches("tel:").to_owned())
            .collect(),
        birthday,
    };
    let labelled = [
        ("Nickname", lines(&Property::Nickname).collect()),
        ("Work", lines(&Property::Title).chain(lines(&Property::Org)).collect()),
        ("Email", contact.emails.clone()),
        ("Phone", contact.phones.clone()),
        ("Address", lines(&Property::Adr).collect()),
        ("Web", lines(&Property::Url).collect()),
        ("Birthday", contact.birthday.iter().map(ToString::to_string).collect()),
        ("Groups", lines(&Property::Categories).collect()),
    ];
    let facts = labelled
        .iter()
        .flat_map(|(label, values)| values.iter().map(move |value| format!("- {label}: {value}")));
    let text = text::listed(
        [text::listed(facts, "\n")].into_iter().chain(all(&card, &Property::Note)),
        "\n\n",
    );
    Ok(Content {
        title: name(&card),
        date: None,
        details: Details::Person(contact),
        body: Body::from(text),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn birthdays_are_read_in_every_spelling() {
        for (written, meant) in [
            (":1985-04-12", "12 April 1985"),
            (":19850412", "12 April 1985"),
            (":1985-04-12T00:00:00Z", "12 April 1985"),
            (":1985/04/12", "12 April 1985"),
            (":--0412", "12 April"),
            (":--04-12", "12 April"),
            (";X-APPLE-OMIT-YEAR=1604:1604-04-12", "12 April"),
            (";VALUE=text:circa 1800", ""),
            (":1985-02-31", ""),
        ] {
            for version in ["2.1", "3.0", "4.0"] {
                let card = format!(
                    "BEGIN:VCARD\r\nVERSION:{version}\r\nFN:Ada\r\nBDAY{written}\r\nEND:VCARD\r\n"
                );
                let Details::Person(contact) = read(&card).unwrap().details else { unreachable!() };
                assert_eq!(
                    contact.birthday.map(|day| day.to_string()).unwrap_or_default(),
                    meant,
                    "{card}"
                );
            }
        }
    }
}
